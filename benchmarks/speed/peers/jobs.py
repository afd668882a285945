"""The peers' side of the timings that are taken inside a process. `ours.py` has the other."""

import json
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import cv2
import numpy as np

from benchmarks.speed.calls import Turn, median_ms, ms, take_turns
from benchmarks.speed.floors import decoded_frames
from benchmarks.speed.peers.tasks import CORES, Peer, Row

VIDEO_SIZE = (960, 540)  # Of the annotated video, as ours is.


def _ahead[T, R](work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map`, on all cores."""
    items = iter(items)
    with ThreadPoolExecutor(CORES) as pool:
        pending = [pool.submit(work, item) for item in islice(items, CORES)]
        while pending:
            pending += [pool.submit(work, item) for item in islice(items, 1)]
            yield pending.pop(0).result()


def _each(command: Callable[[Path, int], object], count: int) -> Turn:
    """The time that a command takes for each of `count` things, once its model is open."""

    def whole(count: int) -> float:
        with TemporaryDirectory() as scratch:
            return ms(partial(command, Path(scratch), count))

    whole(1)
    return lambda: whole(count) / count


def python(peer: Peer, path: str) -> Turn:
    """`predict` on an input that is in memory."""
    peer.reduces = False
    peer.predict(source := peer.read(Path(path)))  # It opens its model on first use.
    return partial(median_ms, partial(peer.predict, source))


def folder(peer: Peer, path: str, count: int) -> Turn:
    """A file of a folder, or an item of a generator."""
    paths, peer.threads = sorted(Path(path).glob("*")) or [Path(str(number)) for number in range(count)], 1
    return _each(lambda out, count: peer.predict_files(paths[:count], out), count)


def video(peer: Peer, path: str, count: int, annotated: bool) -> Turn:
    """A frame of a video. PyAV decodes and encodes, set as ours is."""
    peer.threads = 1

    def work(frame: av.VideoFrame) -> tuple[Row, av.VideoFrame | None]:
        size = (224, 128) if peer.reduces and not annotated else ()
        image = frame.reformat(*size, format="bgr24", interpolation="FAST_BILINEAR", threads=1).to_ndarray()
        row, products = peer.predict(image)
        if not annotated:
            return row, None
        drawn = peer.draw(image, products)
        drawn = cv2.copyMakeBorder(drawn, 0, len(drawn) % 2, 0, drawn.shape[1] % 2, cv2.BORDER_REPLICATE)
        planes = cv2.cvtColor(drawn, cv2.COLOR_BGR2YUV_I420)
        return row, av.VideoFrame.from_numpy_buffer(planes, format="yuv420p")

    def command(out: Path, count: int) -> None:
        with av.open(out / "annotated.mp4", "w") as film, (out / "results.jsonl").open("w") as file:
            stream = film.add_stream("libx264", 25, {"preset": "ultrafast", "tune": "zerolatency", "crf": "26"})
            (stream.width, stream.height), stream.thread_count = VIDEO_SIZE, 1
            for row, drawn in _ahead(work, islice(decoded_frames(path), count)):
                print(json.dumps(row), file=file)
                film.mux(stream.encode(drawn) if drawn else [])

    return _each(command, count)


def monitor(peer: Peer, path: str, count: int, first: str) -> Turn:
    """A frame of a video, to a logged row of shares."""
    return video(peer, path, count, False)


def frames(peer: Peer, path: str, count: int, first: str) -> Turn:
    """The sharpest key frame in each of 8 clusters of thumbnails, by the Laplacian's variance and OpenCV's k-means.

    It keeps every frame in memory.
    """

    def look(frame: av.VideoFrame) -> tuple[av.VideoFrame, np.ndarray, float]:
        small = frame.reformat(640, 360, "bgr24", interpolation="FAST_BILINEAR", threads=1).to_ndarray()
        edges = cv2.Laplacian(cv2.cvtColor(small, cv2.COLOR_BGR2GRAY), cv2.CV_16S)
        return frame, cv2.resize(small, (16, 9), interpolation=cv2.INTER_AREA), cv2.meanStdDev(edges)[1].item()

    def command(out: Path, count: int) -> None:
        found, thumbnails, sharpness = zip(*_ahead(look, islice(decoded_frames(path, True), count)), strict=True)
        points, stop = np.float32(thumbnails).reshape(count, -1), (cv2.TERM_CRITERIA_MAX_ITER, 20, 0)
        labels = cv2.kmeans(points, min(8, count), None, stop, 1, cv2.KMEANS_PP_CENTERS)[1].ravel()[:count]
        for label in set(labels.tolist()):
            best = np.argmax(np.where(labels == label, sharpness, -1))
            cv2.imwrite(str(out / f"{best}.jpg"), found[best].to_ndarray(format="bgr24"))

    return _each(command, count)


def run(job: str, peer: Peer) -> None:
    """Take turns at the job of this name."""
    take_turns(partial({each.__name__: each for each in (python, folder, video, monitor, frames)}[job], peer))
