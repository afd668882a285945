"""Our side of the timings that are taken inside a process: `python -m benchmarks.speed.ours JOB MODEL`."""

import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import minekeras
from benchmarks.speed.calls import Turn, median_ms, ms, take_turns
from minekeras.concurrency.parallel import WORKERS
from minekeras.io.images import read_image


def decoded(task: str, path: Path) -> Any:
    """An input as `predict` takes it from memory."""
    if task == "cutting":
        from minekeras.io.signals.recording import read_recording

        return {sensor.name: sensor.values for sensor in read_recording(path).sensors}
    return 0 if task == "generate" else read_image(path)


def _open(model: str) -> None:
    """As `predict` opens a model for many inputs."""
    minekeras.load(model).network.for_callers(WORKERS)


def _each(open_model: Callable[[], object], command: Callable[[Path, int], object], count: int) -> Turn:
    """The time that a command takes for each of `count` things, without that of opening its model."""

    def whole(count: int) -> float:
        with TemporaryDirectory() as scratch:
            return ms(partial(command, Path(scratch), count))

    whole(1)
    opening = min(ms(open_model) for _ in range(2))
    return lambda: (whole(count) - opening) / count


def python(model: str, path: str) -> Turn:
    """`predict` on an input that is in memory."""
    loaded = minekeras.load(model)
    return partial(median_ms, partial(loaded.predict, decoded(loaded.manifest.task, Path(path))))


def network(model: str, path: str, int8: bool) -> Turn:
    """The network alone. In 8 bits it has the export's bold plan, whose time does not depend on its calibration."""
    from minekeras.deploy.exports.quantise import quantise_onnx

    loaded = minekeras.load(model)
    feed = loaded.feed(decoded(loaded.manifest.task, Path(path)))
    engine = loaded.network.edited(partial(quantise_onnx, feeds=[feed], ends=True)) if int8 else loaded.network
    return partial(median_ms, partial(engine, *feed))


def folder(model: str, path: str, count: int) -> Turn:
    """A file of a folder, or an item of a generator."""

    def command(out: Path, count: int) -> None:
        if not Path(path).exists():
            minekeras.predict(model, out=out, count=count)
        elif errors := minekeras.predict(model, path if count > 1 else min(Path(path).iterdir()), out).errors:
            raise RuntimeError(errors[0])

    return _each(partial(_open, model), command, count)


def video(model: str, path: str, count: int, annotated: bool) -> Turn:
    """A frame of a video."""
    return _each(
        partial(_open, model),
        lambda out, count: minekeras.predict(model, path, out, frames=count, video=annotated),
        count,
    )


def monitor(model: str, path: str, count: int, first: str) -> Turn:
    """A frame of a site that replays one camera, and logs a share and its alarm. `first` is a video of one frame."""

    def command(scratch: Path, count: int) -> None:
        face = {"source": path if count > 1 else first, "model": model, "measure": {"rock": {"share": "gangue"}}}
        site = {"out": "log", "inputs": {"face": face}, "alarms": {"rock": {"value": "face.rock", "above": 0.3}}}
        (scratch / "site.yaml").write_text(json.dumps(site))
        minekeras.monitor(scratch / "site.yaml")

    return _each(partial(minekeras.load, model), command, count)


def frames(model: str, path: str, count: int, first: str) -> Turn:
    """Picking from a long video, for each of its `count` key frames."""
    return _each(
        lambda: None, lambda out, count: minekeras.frames(path if count > 1 else first, out, 8, unlabelled=0), count
    )


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (python, network, folder, video, monitor, frames)}
    take_turns(partial(jobs[sys.argv[1]], sys.argv[2]))
