"""Runs the videos and live inputs of one `predict`, until they end or Ctrl-C."""

from collections.abc import Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from minekeras.concurrency.stopping import stop_request
from minekeras.contracts.predictor import Predictor
from minekeras.errors import UserError
from minekeras.inference.live.inputs import Live
from minekeras.inference.live.job import POLL, Job
from minekeras.inference.live.samples import listen
from minekeras.inference.loading import for_workers
from minekeras.inference.sinks import RowSink

_COUNTS = ("done", "frames", "dropped", "reconnects", "skipped")


def _attempt(predictor: Predictor[Any], source: Path | Live, job: Job) -> None:
    where = source.source if isinstance(source, Live) else source
    try:
        if isinstance(source, Live) and predictor.takes == "recording":
            listen(predictor, source, job)
        elif predictor.takes == "image" and where is not None:
            from minekeras.inference.live.frames import watch  # FFmpeg takes a while to load.

            watch(predictor, where, job)
        job.counts["done"] = 1
    except UserError as error:
        job.output.fail(source.name if isinstance(source, Live) else source, error)


def follow(
    loaded: Predictor[Any],
    videos: Sequence[tuple[Path, str]],
    lives: Sequence[Live],
    output: RowSink,
    keep: float | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Predict the named videos in turn and then the live inputs side by side, and return the status and counts."""
    jobs = []
    with stop_request() as stop:
        with for_workers(loaded) if videos else nullcontext(loaded) as predictor:
            for path, stem in (video for video in videos if not stop.asked):
                jobs.append(Job(output, stem, stop, **options))
                _attempt(predictor, path, jobs[-1])
        if lives and not stop.asked:
            room, taken = output.go_live(keep) / len(lives), {stem.casefold() for _, stem in videos}
            stems = (f"live{number}" for number in range(1, len(lives) + len(taken) + 1))
            free = (stem for stem in stems if not any(name.startswith(f"{stem}-") or name == stem for name in taken))
            jobs += [Job(output, next(free), stop, room, **options) for _ in lives]
            with ThreadPoolExecutor(len(lives)) as pool:
                running = [
                    pool.submit(_attempt, loaded, *pair) for pair in zip(lives, jobs[-len(lives) :], strict=True)
                ]
                try:
                    while True:  # In short waits, since on Windows Ctrl-C cannot break into a long one.
                        ended, left = wait(running, POLL, FIRST_EXCEPTION)
                        for future in ended:
                            future.result()
                        if not left:
                            break
                except BaseException:
                    stop.asked = True
                    raise
    counts = {name: sum(job.counts[name] for job in jobs) for name in _COUNTS}
    return {"status": "interrupted" if stop.asked else "finished", **counts}
