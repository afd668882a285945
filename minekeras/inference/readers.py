"""Running a predictor on its sources, into a sink."""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from minekeras.concurrency.parallel import WORKERS, attempt_each
from minekeras.concurrency.stopping import Stop
from minekeras.console import counted
from minekeras.contracts.predictor import Predictor
from minekeras.contracts.result import Extent, Pictures
from minekeras.errors import UserError
from minekeras.inference.live.options import POLL, Reading
from minekeras.inference.live.samples import read_samples
from minekeras.inference.loading import for_workers
from minekeras.inference.sinks import Prediction, Sink
from minekeras.inference.sources import Source


def read_files(loaded: Predictor[Any], sources: Sequence[Source], sink: Sink, extent: Extent) -> None:
    """Predict images or recordings, several at a time, and write them in order."""
    with for_workers(loaded) if len(sources) > 2 * WORKERS else nullcontext(loaded) as predictor:

        def work(source: Source) -> Prediction:
            def keep(pictures: Pictures) -> dict[str, str]:
                prediction.pictures = pictures
                return {}

            prediction = Prediction(source, [])
            assert isinstance(source.place, Path)
            prediction.rows += predictor.predict_file(source.place, keep, extent)
            sink.prepare(prediction)
            return prediction

        for source, made in zip(sources, counted(attempt_each(work, sources), "predicting", len(sources)), strict=True):
            sink.write(Prediction.failure(source, made) if isinstance(made, UserError) else made)
            sink.end(source)


def read(predictor: Predictor[Any], source: Source, sink: Sink, reading: Reading) -> None:
    """Predict a video, a camera, a stream or live samples, until it ends or is told to stop. A failure is a row."""
    try:
        if source.kind == "samples":
            read_samples(predictor, source, sink, reading)
        else:
            from minekeras.inference.live.frames import read_frames

            read_frames(predictor, source, sink, reading)
    except UserError as error:
        sink.write(Prediction.failure(source, error))
    finally:
        sink.end(source)


def side_by_side(readers: Sequence[Callable[[], None]], stop: Stop) -> None:
    """Run each reader in a thread. If one raises, the others are asked to stop."""
    with ThreadPoolExecutor(max(1, len(readers))) as pool:
        running = {pool.submit(reader) for reader in readers}
        try:
            while running:  # In short waits, since on Windows Ctrl-C cannot break into a long one.
                ended, running = wait(running, POLL, FIRST_EXCEPTION)
                for future in ended:
                    future.result()
        except BaseException:
            stop.asked = True
            raise


def read_streams(loaded: Predictor[Any], sources: Sequence[Source], sink: Sink, reading: Reading) -> list[Source]:
    """Predict video files in turn, and then all live inputs side by side. Returns those that were begun."""
    videos, begun = [source for source in sources if isinstance(source.place, Path)], []
    with for_workers(loaded) if videos else nullcontext(loaded) as predictor:
        for source in (source for source in videos if not reading.stop.asked):
            begun.append(source)
            read(predictor, source, sink, reading)
    lives = [source for source in sources if not (isinstance(source.place, Path) or reading.stop.asked)]
    side_by_side([partial(read, loaded, source, sink, reading) for source in lives], reading.stop)
    return begun + lives
