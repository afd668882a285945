"""Prometheus metrics. Labels take only the server's own names, so no client can make them grow."""

import time

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from minekeras.deploy.server.work import Workers

_BUCKETS = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Metered:
    """Counts and times the answers of `app`, by the "operation" and "model" that it notes in the scope."""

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
                labels = scope.get("operation", ""), scope.get("model", "")
                self.answers.labels(*labels, message["status"]).inc()
                self.seconds.labels(*labels).observe(time.perf_counter() - start)
            await send(message)

        await self.app(scope, receive, counted)
