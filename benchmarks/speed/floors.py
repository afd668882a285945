"""The decoders alone, which both sides must wait for: `python -m benchmarks.speed.floors JOB`."""

import os
import sys
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.speed.calls import Turn, median_ms, ms, take_turns


def _decode(path: Path, reduced: bool) -> None:
    cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_REDUCED_COLOR_2 if reduced else cv2.IMREAD_COLOR)


def decoded_frames(path: str, only_keys: bool = False) -> Iterator[av.VideoFrame]:
    """A video's frames as the decoder leaves them, from all cores."""
    with av.open(path) as source:
        source.streams.video[0].thread_type = "AUTO"
        for packet in source.demux(video=0):
            if packet.is_keyframe or not (only_keys and packet.size):
                yield from packet.decode()


def http(path: str, reduced: bool) -> Turn:
    """One image."""
    return partial(median_ms, partial(_decode, Path(path), reduced))


def folder(path: str, reduced: bool) -> Turn:
    """An image of a folder, on all cores."""
    files = sorted(Path(path).iterdir())

    def decode() -> None:
        with ThreadPoolExecutor(os.process_cpu_count()) as pool:
            list(pool.map(partial(_decode, reduced=reduced), files))

    return lambda: ms(decode) / len(files)


def video(path: str, count: int, only_keys: bool = False) -> Turn:
    """A frame of a video."""
    return lambda: ms(lambda: deque(islice(decoded_frames(path, only_keys), count), 0)) / count


if __name__ == "__main__":
    take_turns({job.__name__: job for job in (http, folder, video)}[sys.argv[1]])
