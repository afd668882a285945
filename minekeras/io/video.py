"""Video files and streams, to RGB frames and back, with FFmpeg's libraries. PyAV keeps their log silent."""

import math
import threading
from collections.abc import Iterator
from contextlib import closing
from fractions import Fraction
from functools import partial
from io import BufferedWriter
from pathlib import Path
from typing import BinaryIO

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from minekeras.errors import UserError
from minekeras.imaging.display import deinterlaced, oriented, squared, stretch_of
from minekeras.imaging.scaling import halved, halvings
from minekeras.io.addresses import Address
from minekeras.io.capture import MAX_PIXELS, TIMEOUT, Frame, check_size, ffmpeg_input, frame_rate, unreadable
from minekeras.io.deep_video import deep_rgb, is_deep, video_depth

_TICK = Fraction(1, 90_000)
_BT601 = 6
_local = threading.local()


def _display_matrix(frame: av.VideoFrame) -> list[float]:
    stated = frame.side_data.get("DISPLAYMATRIX")
    return np.frombuffer(bytes(stated), np.int32)[[0, 1, 3, 4]].tolist() if stated else [1, 0, 0, 1]


def _cause(error: av.FFmpegError) -> str | None:
    """FFmpeg's own message would repeat the URL."""
    return f"no answer in {TIMEOUT:g} s" if isinstance(error, av.ExitError) else error.strerror


class Video:
    """The `Frames` of a video file or stream."""

    def __init__(self, source: Path | Address, bit_depth: int | None = None) -> None:
        self.name, self.damaged = str(source), 0
        text, options = ffmpeg_input(source)
        try:
            self._container = av.open(text, options=options, timeout=None if isinstance(source, Path) else TIMEOUT)
        except av.FFmpegError as error:
            raise unreadable(source, _cause(error)) from None
        stream = self._container.streams.best("video")
        try:
            if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
                raise UserError(f"{self.name}: holds no video that can be decoded")
            self._stretch = stretch_of(float(stream.sample_aspect_ratio or 0))
            check_size(self.name, stream.codec_context.width * stream.codec_context.height * max(1, self._stretch))
        except UserError:
            self.close()
            raise
        # A file on a web server has a size, which no stream has.
        self.endless = not isinstance(source, Path) and not (
            self._container.duration and (self._container.size or 0) > 0
        )
        stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
        stream.codec_context.thread_type = "SLICE" if self.endless else "AUTO"  # Frame threads add delay.
        self._stream, self.rate = stream, frame_rate(float(stream.guessed_rate or 0))
        self.length = stream.frames or round((self._container.duration or 0) / av.time_base * self.rate)
        self._depth = bit_depth or 16
        self._spacing: float | None = None
        if not (bit_depth or self.endless) and is_deep(stream.codec_context.format):  # A stream has no looking ahead.
            with closing(Video(source, 16)) as ahead:
                self._depth = video_depth(ahead._decoded())

    def skim(self, seconds: float) -> None:
        """From now on, decode only key frames that are at least `seconds` apart."""
        self._spacing = seconds

    def _packets(self) -> Iterator[av.Packet]:
        last = -math.inf
        for number, packet in enumerate(self._container.demux(self._stream)):
            if self._spacing is not None and packet.size:  # An empty packet ends the stream.
                tick = float(packet.time_base or _TICK)
                if packet.pts is None:  # A bare stream has no time stamps.
                    packet.pts = round(number / float(self.rate) / tick)
                if not packet.is_keyframe or last <= packet.pts * tick < last + self._spacing:
                    continue
                last = packet.pts * tick
            yield packet

    def _shown(self, frame: av.VideoFrame, matrix: list[float]) -> np.ndarray:
        """The frame as RGB, as a player shows it."""
        if not hasattr(_local, "reformatter"):
            _local.reformatter = VideoReformatter()
        if is_deep(frame.format):
            pixels = deep_rgb(frame, self._depth, self.name)
        else:
            pixels = _local.reformatter.reformat(frame, format="rgb24", threads=1).to_ndarray()
        return oriented(squared(deinterlaced(pixels) if frame.interlaced_frame else pixels, self._stretch), matrix)

    def _decoded(self) -> Iterator[av.VideoFrame]:
        try:
            for packet in self._packets():
                try:
                    frames = packet.decode()
                except av.FFmpegError:
                    self.damaged += 1
                    continue
                self.damaged += packet.is_corrupt or any(frame.is_corrupt for frame in frames)
                yield from frames
        except av.FFmpegError as error:
            raise UserError(f"{self.name}: cannot be read as a video ({_cause(error)})") from None

    def __iter__(self) -> Iterator[Frame]:
        """Every frame that can be decoded. Where time stamps are absent or step back, time goes on at the rate."""
        time, origin = -1 / float(self.rate), None
        matrix: list[float] = []
        for number, frame in enumerate(self._decoded()):
            matrix = matrix or _display_matrix(frame)
            if frame.time is None or origin is None or frame.time - origin <= time:
                time += 1 / float(self.rate)
                origin = None if frame.time is None else frame.time - time
            else:
                time = frame.time - origin
            yield Frame(number, time, partial(self._shown, frame, matrix))

    def close(self) -> None:
        """Release the file or the connection."""
        self._container.close()


def encodable(picture: np.ndarray) -> av.VideoFrame:
    """An RGB picture as the encoder takes it: in planes, with even sides of at most `scaling.LARGE`."""
    picture = halved(picture, halvings(*picture.shape[1::-1]))
    if any(odd := [side % 2 for side in picture.shape[:2]]):
        picture = cv2.copyMakeBorder(picture, 0, odd[0], 0, odd[1], cv2.BORDER_REPLICATE)
    planes = np.asarray(cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420), np.uint8)
    return av.VideoFrame.from_numpy_buffer(planes, format="yuv420p")


class VideoWriter:
    """An H.264 MP4 file. Until it is closed it is in fragments, so it plays even if the process is killed."""

    def __init__(self, file: BinaryIO, rate: Fraction) -> None:
        self._file = BufferedWriter(file)  # A raw file may take only part of a write.
        layout = {"movflags": "hybrid_fragmented", "frag_duration": "1000000", "flush_packets": "1"}
        self._container = av.open(self._file, "w", "mp4", container_options=layout)
        quick = {"preset": "ultrafast", "tune": "zerolatency", "crf": "26"}
        self._stream = self._container.add_stream("libx264", rate, quick, time_base=_TICK)
        self._stream.codec_context.thread_count = 1
        self._stream.codec_context.colorspace = _BT601  # Which is how OpenCV makes the planes.
        self._frame_ticks = max(1, round(1 / rate / _TICK))
        self._origin: float | None = None
        self._last = -1
        self.size = 0  # Bytes of the frames so far.

    def add(self, frame: av.VideoFrame, time: float) -> None:
        """Append an `encodable` frame, to be shown at `time` seconds. It is scaled to the first frame's size."""
        if self._origin is None:
            codec = self._stream.codec_context
            self._origin, codec.width, codec.height = time, frame.width, frame.height
        self._last = max(self._last + 1, round((time - self._origin) / _TICK))
        frame.pts, frame.time_base = self._last, _TICK
        self._mux(frame)

    def _mux(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = self._frame_ticks
            self.size += packet.size
            self._container.mux(packet)
        self._file.flush()

    def close(self) -> None:
        """Finish the file."""
        with self._file, self._container:
            self._mux(None)
