"""Time `predict` on a video file beside decoding alone and the model alone, all in one run.

Usage: python benchmarks/video_speed.py [FRAMES [WIDTHxHEIGHT [MODEL...]]]
"""

import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path

import av
import numpy as np

import minekeras
from minekeras.inference.model import Model
from minekeras.io.images import resize
from minekeras.io.video import Video

ROUNDS = 3


def film(path: Path, scene: np.ndarray, width: int, height: int, count: int) -> None:
    """A slow pan over a scene, with sensor noise, as H.264 at a surveillance camera's bit rate."""
    rng, wide = np.random.default_rng(0), resize(scene, width + count, height)
    noise = rng.integers(0, 6, (height + 64, width, 1), np.uint8)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 25, {"preset": "veryfast"})
        codec = stream.codec_context
        codec.width, codec.height, codec.bit_rate = width, height, 3 * width * height
        for index in range(count):
            pixels = np.minimum(wide[:, index : index + width], 250) + noise[rng.integers(64) :][:height]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode())


def decode(path: Path) -> None:
    """Every frame to RGB."""
    with closing(Video(path)) as video:
        deque((frame.rgb() for frame in video), 0)


def model_alone(model: Model, frames: list[np.ndarray], count: int) -> None:
    """`predict` on frames that are already in memory."""
    for index in range(count):
        model.predict(frames[index % len(frames)])


def seconds(work: Callable[[], object]) -> float:
    """Wall-clock time."""
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main(count: int, size: str, names: list[str], scratch: Path) -> None:
    """Print one line for each model."""
    path = scratch / "pan.mp4"
    for name in names:
        model = minekeras.load(name)
        width, height = map(int, size.split("x"))
        film(path, model.pipeline.example(), width, height, count)
        with closing(Video(path)) as video:
            frames = [frame.rgb() for frame in islice(video, 0, None, max(1, count // 25))]
        whole = partial(minekeras.predict, name, path, scratch / "out", force=True)
        works = (partial(decode, path), partial(model_alone, model, frames, count), whole, partial(whole, video=False))
        rounds = [[seconds(work) * 1000 / count for work in works] for _ in range(ROUNDS)]
        decoding, alone, annotated, rows = np.median(rounds, axis=0)
        slower = max(decoding, alone)
        print(
            f"{name} {size}, ms a frame: decoding {decoding:.1f}, model {alone:.1f}, "
            f"predict {annotated:.1f} ({annotated / slower:.2f}x the slower), "
            f"--no-video {rows:.1f} ({rows / slower:.2f}x)"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        frames, size, *models = [*sys.argv[1:], *["500", "1280x720", "segment"][len(sys.argv) - 1 :]]
        main(int(frames), size, models, Path(folder))
