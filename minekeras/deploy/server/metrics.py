"""Prometheus metrics. Labels take only the server's own names, so no client can make them grow."""

import collections
import re
import time
from collections.abc import Iterable
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from minekeras.contracts.result import Row
from minekeras.deploy.server.work import Workers

_BUCKETS = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
_MOST_CODES = 32


class RowCounts:
    """Counts each model's rows, and the untrusted ones by the code of their reason. Threads may share it."""

    def __init__(self, registry: CollectorRegistry, models: Iterable[str]) -> None:
        self._rows = Counter("minekeras_rows", "Rows answered: images and windows", ["model"], registry=registry)
        self._untrusted = Counter("minekeras_untrusted_rows", "Untrusted rows", ["model", "reason"], registry=registry)
        self._codes: set[str] = set()
        for model in models:
            self._rows.labels(model)

    def _code(self, reason: str) -> str:
        code = reason.partition(":")[0]
        if len(self._codes) < _MOST_CODES and re.fullmatch("[a-z_ -]{1,32}", code):
            self._codes.add(code)
        return code if code in self._codes else "other"

    def noted[T: (Row, list[Row])](self, model: str, answer: T) -> T:
        """Count an answer, and give it back."""
        rows = answer if isinstance(answer, list) else [answer]
        self._rows.labels(model).inc(len(rows))
        for reason, count in collections.Counter(row["reason"] for row in rows if not row["trusted"]).items():
            self._untrusted.labels(model, self._code(reason)).inc(count)
        return answer

    def of(self, model: str) -> dict[str, Any]:
        """One model's counts, as plain data."""

        def totals(counter: Counter) -> dict[str, int]:
            samples = (each for family in counter.collect() for each in family.samples if each.name.endswith("_total"))
            return {each.labels.get("reason", ""): int(each.value) for each in samples if each.labels["model"] == model}

        return {"rows": totals(self._rows)[""], "untrusted": totals(self._untrusted)}


class Metered:
    """Counts and times the answers of `app`, by the route and the "model" that it notes in the scope."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry, workers: Workers) -> None:
        self.app, labels = app, ["operation", "model"]
        self.answers = Counter("minekeras_requests", "Requests answered", [*labels, "status"], registry=registry)
        self.seconds = Histogram(
            "minekeras_request_seconds", "From arrival to answer", labels, registry=registry, buckets=_BUCKETS
        )
        taken = Gauge("minekeras_requests_in_progress", "Requests that wait or are being predicted", registry=registry)
        taken.set_function(lambda: workers.taken)
        ProcessCollector(registry=registry)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start = time.perf_counter()

        async def counted(message: Message) -> None:
            if message["type"] == "http.response.start":
                labels = getattr(scope.get("route"), "name", ""), scope.get("model", "")
                self.answers.labels(*labels, message["status"]).inc()
                self.seconds.labels(*labels).observe(time.perf_counter() - start)
            await send(message)

        await self.app(scope, receive, counted)
