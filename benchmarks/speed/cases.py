"""The model and the inputs of each task. Sizes are odd and formats vary, so that no fast path is taken for granted."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import av
import cv2
import numpy as np
from PIL import Image

import minekeras
from minekeras.io.images import read_image
from minekeras.io.writing import atomic
from minekeras.tasks.cutting.simulator import Signals, cutting_run, write_run
from minekeras.tasks.laser.simulator import laser_frame

SCENES, WIDTH, HEIGHT = 8, 1918, 1078
LONG_SECONDS, KEY_SECONDS = 640, 5  # Of the video that frames are picked from.


@dataclass(frozen=True)
class Size:
    """One kind of input."""

    name: str  # WIDTHxHEIGHT.SUFFIX, or a recording's length.
    files: int  # In a folder.
    peer_files: int  # A slow peer gets fewer.


@dataclass(frozen=True)
class Plan:
    """What is timed of a task."""

    sizes: tuple[Size, ...]
    photographs: str = ""  # Within the data. Without it, inputs are simulated.
    video: Size | None = None


def _video(frames: int, peer_frames: int) -> Size:
    return Size(f"{WIDTH}x{HEIGHT}.mkv", frames, peer_frames)


PLANS = {
    "segment": Plan(
        (Size("701x467.jpg", 40, 8), Size("4031x3023.jpg", 10, 4)), "coal-gangue/test/images", _video(40, 10)
    ),
    "enhance": Plan((Size("347x229.webp", 60, 6), Size("1279x719.png", 8, 2)), "lol/test/low"),
    "laser": Plan((Size("811x677.png", 30, 8), Size("4095x3419.bmp", 10, 4)), video=_video(40, 10)),
    "texture": Plan((Size("61x53.bmp", 500, 200), Size("1501x1103.tif", 8, 2)), "neu-det/test/images"),
    "cutting": Plan((Size("7 s", 80, 50), Size("280 s", 6, 4))),
    "detect": Plan(
        (Size("331x247.png", 120, 100), Size("2591x1943.jpg", 32, 32)), "neu-det/test/images", _video(80, 80)
    ),
    "generate": Plan((Size("200x200", 60, 40),)),
}
_STARTERS = ("segment", "enhance", "laser", "texture")
_STEPS = {"cutting": 150, "detect": 300, "generate": 4}  # The first two must learn enough to give answers.


def _scaled(scene: np.ndarray, width: int, height: int, rng: np.random.Generator) -> np.ndarray:
    """With fresh sensor noise, or an enlarged picture would decode and compress more easily than a real one."""
    pixels = cv2.resize(scene, (width, height), interpolation=cv2.INTER_CUBIC)
    return cv2.add(pixels, rng.integers(0, 5, pixels.shape, np.uint8))


@dataclass(frozen=True)
class Case:
    """A task's files under `work`, each made when it is first needed."""

    task: str
    data: Path
    work: Path

    @property
    def plan(self) -> Plan:
        return PLANS[self.task]

    @cached_property
    def simulated(self) -> Path:
        """A small data set to train on."""
        path = self.work / "simulated" / self.task
        sizes = {"laser": {"size": 1228}, "detect": {"side": 224}, "generate": {"side": 224}}.get(self.task, {})
        return path if path.exists() else minekeras.simulate(self.task, path, 16, **sizes)

    @cached_property
    def model(self) -> str:
        """The starter, or else a `lite` run."""
        if self.task in _STARTERS:
            return self.task
        run = self.work / "runs" / self.task
        if not run.exists():
            options = {"inception": "none"} if self.task == "generate" else {}
            data = self.data / "neu-det" if self.task == "detect" else self.simulated
            minekeras.train(self.task, data, run, steps=_STEPS[self.task], **options)
        return str(run)

    def _scene(self, index: int, rng: np.random.Generator) -> np.ndarray:
        if not self.plan.photographs:
            return next(each for _ in range(100) if len((each := laser_frame(rng, 1024)).lines) == 3).image
        files = sorted((self.data / self.plan.photographs).iterdir())
        return read_image(files[index * len(files) // SCENES])

    def input(self, size: Size, index: int = 0) -> Path:
        """One of a few different inputs of this size."""
        path, rng = self.work / "inputs" / self.task / f"{index}-{size.name}", np.random.default_rng(index)
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() or self.task == "generate":
            return path
        if self.task == "cutting":
            piece = cutting_run(rng, "coal", 7)
            write_run(path, Signals(*(np.tile(values, (int(size.name.split()[0]) // 7, 1)) for values in piece)))
        else:
            width, height = map(int, Path(size.name).stem.split("x"))
            Image.fromarray(_scaled(self._scene(index, rng), width, height, rng)).save(path, quality=92)
        return path

    def folder(self, size: Size, count: int) -> Path:
        """So many inputs of this size."""
        path = self.work / "inputs" / self.task / f"{count} of {size.name}"
        for index in range(0 if path.exists() or self.task == "generate" else count):
            source = self.input(size, index % (SCENES if size is self.plan.sizes[0] else 2))
            copy = path / f"{index:04}{source.suffix}"
            for file, link in [(f, copy / f.name) for f in source.iterdir()] if source.is_dir() else [(source, copy)]:
                link.parent.mkdir(parents=True, exist_ok=True)
                os.link(file, link)
        return path

    def _write_video(self, path: Path, rate: int, scenes: int, frames: int) -> None:
        """Slow pans over scenes, with sensor noise, as H.264 at a surveillance camera's bit rate."""
        rng = np.random.default_rng(0)
        noise = rng.integers(0, 6, (HEIGHT + 64, WIDTH, 3), np.uint8)
        with atomic(path) as scratch, av.open(str(scratch), "w") as container:
            keys = {"g": str(frames), "keyint_min": str(frames), "sc_threshold": "0"}
            stream = container.add_stream(
                "libx264", rate, {"preset": "superfast", "bf": str(3 * (scenes == 1)), **keys}
            )
            codec = stream.codec_context
            codec.width, codec.height, codec.bit_rate = WIDTH, HEIGHT, 2 * WIDTH * HEIGHT * rate // 25
            for scene in range(scenes):
                wide = _scaled(self._scene(scene, rng), WIDTH + frames, HEIGHT, rng)
                for index in range(frames):
                    pixels = cv2.add(wide[:, index : index + WIDTH], noise[rng.integers(64) :][:HEIGHT])
                    container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
            container.mux(stream.encode())

    def video(self, frames: int) -> Path:
        """So many frames of one scene."""
        if not (path := self.work / "inputs" / self.task / f"{frames} frames.mkv").exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._write_video(path, 25, 1, frames)
        return path

    def long_video(self) -> Path:
        """All the scenes, again and again, at two frames a second. Only its key frames will be decoded."""
        if not (path := self.work / "inputs" / self.task / "long.mkv").exists():
            self._write_video(once := path.with_stem("once"), 2, SCENES, 2 * KEY_SECONDS)
            with atomic(path) as scratch, av.open(str(scratch), "w") as target, av.open(once) as first:
                stream = target.add_stream_from_template(first.streams.video[0])
                for start in range(0, LONG_SECONDS, SCENES * KEY_SECONDS):
                    with av.open(once) as source:
                        for packet in (each for each in source.demux() if each.size):
                            shift, packet.stream = round(start / packet.time_base), stream
                            packet.pts, packet.dts = packet.pts + shift, None
                            target.mux(packet)
        return path
