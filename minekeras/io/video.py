"""Video files and streams, to RGB frames and back, with FFmpeg's libraries. PyAV keeps their log silent."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from minekeras.errors import UserError
from minekeras.imaging.scaling import resize, shrink
from minekeras.io.addresses import Address

MAX_PIXELS = 40_000_000
TIMEOUT = 10.0  # Seconds that a stream may take to answer, or stay silent.
LONGEST_SIDE = 1280  # Of a video that is written.
USUAL_RATE = Fraction(25)

# FFmpeg picks a reader by content. Naming them keeps a renamed playlist from opening other files or the network.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,mpegvideo,m4v,asf,flv,ogg,mxf,dhav,h264,hevc,mjpeg,jpeg_pipe"
_FILE = {"protocol_whitelist": "file", "format_whitelist": _CONTAINERS}
_STREAM = {
    "protocol_whitelist": "rtsp,rtsps,rtmp,rtmps,rtp,http,https,tcp,tls,udp,crypto",
    "rtsp_transport": "tcp",  # Over UDP, a lost packet smears the picture until the next key frame.
    "analyzeduration": "500000",
    "fpsprobesize": "0",  # The frames that come while FFmpeg measures the rate would all be dropped.
}
_TICK = Fraction(1, 90_000)
_BT601 = 6
_local = threading.local()


@dataclass(frozen=True)
class Frame:
    """A decoded frame. Its conversion waits, so that a dropped frame costs none and threads can share the work."""

    number: int
    time: float  # Seconds from the first frame.
    rgb: Callable[[], np.ndarray]


def _upright_rgb(frame: av.VideoFrame) -> np.ndarray:
    if not hasattr(_local, "reformatter"):
        _local.reformatter = VideoReformatter()
    pixels = _local.reformatter.reformat(frame, format="rgb24", threads=1).to_ndarray()
    return np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)))


class Video:
    """An open video file or stream."""

    def __init__(self, source: Path | Address) -> None:
        self.name, self.damaged = str(source), 0
        try:
            if isinstance(source, Path):
                self._container = av.open(str(source.absolute()), options=_FILE)
            else:
                self._container = av.open(source.url, options=_STREAM, timeout=TIMEOUT)
        except av.FFmpegError as error:
            raise self._failure(error) from None
        stream = self._container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
            self.close()
            raise UserError(f"{self.name}: holds no video that can be decoded")
        if stream.codec_context.width * stream.codec_context.height > MAX_PIXELS:
            self.close()
            raise UserError(f"{self.name}: its frames are over the limit of {MAX_PIXELS // 10**6} megapixels")
        # A file on a web server has a size, which no stream has.
        self.endless = not isinstance(source, Path) and not (
            self._container.duration and (self._container.size or 0) > 0
        )
        stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
        stream.codec_context.thread_type = "SLICE" if self.endless else "AUTO"  # Frame threads add delay.
        rate = float(stream.guessed_rate or 0)  # If FFmpeg cannot tell, it may give the clock's.
        self._stream = stream
        self.rate = Fraction(rate).limit_denominator(1001) if 0.001 <= rate < 1000 else USUAL_RATE
        self.length = stream.frames or round((self._container.duration or 0) / av.time_base * self.rate)

    def _failure(self, error: av.FFmpegError) -> UserError:
        """FFmpeg's own message would repeat the URL."""
        cause = f"no answer in {TIMEOUT:g} s" if isinstance(error, av.ExitError) else error.strerror
        return UserError(f"{self.name}: cannot be read as a video ({cause})")

    def _decoded(self) -> Iterator[av.VideoFrame]:
        try:
            for packet in self._container.demux(self._stream):
                try:
                    frames = packet.decode()
                except av.FFmpegError:
                    self.damaged += 1
                    continue
                self.damaged += packet.is_corrupt or any(frame.is_corrupt for frame in frames)
                yield from frames
        except av.FFmpegError as error:
            raise self._failure(error) from None

    def __iter__(self) -> Iterator[Frame]:
        """Every frame that can be decoded. Where time stamps are absent or step back, time goes on at the rate."""
        time, origin = -1 / float(self.rate), None
        for number, frame in enumerate(self._decoded()):
            if frame.time is None or origin is None or frame.time - origin <= time:
                time += 1 / float(self.rate)
                origin = None if frame.time is None else frame.time - time
            else:
                time = frame.time - origin
            yield Frame(number, time, partial(_upright_rgb, frame))

    def close(self) -> None:
        """Release the file or the connection."""
        self._container.close()


class Camera:
    """A camera on this computer, by its number. OpenCV reads it, as FFmpeg has no numbers for cameras on Windows."""

    endless, length, damaged = True, 0, 0

    def __init__(self, index: int) -> None:
        self.name = f"camera:{index}"
        level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        self._capture = cv2.VideoCapture(index)
        cv2.utils.logging.setLogLevel(level)
        if not self._capture.isOpened():
            raise UserError(f"{self.name}: no such camera, or another program is using it")
        self.rate = Fraction(max(0, round(self._capture.get(cv2.CAP_PROP_FPS)))) or USUAL_RATE

    def __iter__(self) -> Iterator[Frame]:
        number = 0
        while (read := self._capture.read())[0]:
            yield Frame(number, float(number / self.rate), partial(cv2.cvtColor, read[1], cv2.COLOR_BGR2RGB))
            number += 1

    def close(self) -> None:
        """Release the camera."""
        self._capture.release()


def encodable(picture: np.ndarray) -> av.VideoFrame:
    """An RGB picture as the encoder takes it: in planes, with even sides of at most `LONGEST_SIDE`."""
    picture = shrink(picture, LONGEST_SIDE)
    picture = resize(picture, *(side + side % 2 for side in picture.shape[1::-1]))
    planes = np.asarray(cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420), np.uint8)
    return av.VideoFrame.from_numpy_buffer(planes, format="yuv420p")


class VideoWriter:
    """An H.264 MP4 file. Until it is closed it is in fragments, so it plays even if the process is killed."""

    def __init__(self, path: Path, rate: Fraction) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path, self._file = path, path.open("wb")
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
