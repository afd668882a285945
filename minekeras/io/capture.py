"""What every reader of frames shares, and OpenCV's reader: for cameras, and for all video where PyAV is missing."""

import os
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from minekeras.errors import UserError
from minekeras.imaging.display import squared, stretch_of
from minekeras.io.addresses import Address

MAX_PIXELS = 40_000_000
TIMEOUT = 10.0  # Seconds that a stream may take to answer, or stay silent.
USUAL_RATE = Fraction(25)

# FFmpeg picks a reader by content. Naming them keeps a renamed playlist from opening other files or the network.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,mpegvideo,m4v,asf,flv,ogg,mxf,dhav,h264,hevc,mjpeg,jpeg_pipe"
_FILE = {"protocol_whitelist": "file", "format_whitelist": _CONTAINERS}
_STREAM = {
    "protocol_whitelist": "rtsp,rtsps,rtmp,rtmps,rtp,http,https,tcp,tls,udp,crypto",
    "rtsp_transport": "tcp",  # Over UDP, a lost packet smears the picture until the next key frame.
    "analyzeduration": "500000",
    "fpsprobesize": "0",  # The frames that come while FFmpeg measures the rate would all be dropped.
    "tls_verify": "1",
}
_TLS_PORTS = {"https": 443, "rtmps": 443, "rtsps": 322}
_opening = threading.Lock()  # OpenCV takes FFmpeg's options from the environment.


@dataclass(frozen=True)
class Frame:
    """A decoded frame. Its conversion waits, so that a dropped frame costs none and threads can share the work."""

    number: int
    time: float  # Seconds from the first frame.
    rgb: Callable[[], np.ndarray]


class Frames(Protocol):
    """An open video file, stream or camera."""

    name: str
    endless: bool
    rate: Fraction
    length: int  # In frames; 0 if unknown.
    damaged: int

    def __iter__(self) -> Iterator[Frame]: ...

    def skim(self, seconds: float) -> None:
        """From now on, frames need be no closer than `seconds`. Those between may be left out if that is quicker."""

    def close(self) -> None:
        """Release it."""


def ffmpeg_input(source: Path | Address) -> tuple[str, dict[str, str]]:
    """What FFmpeg is to open, and its options. A wheel's FFmpeg does not know where the system's certificates are."""
    if isinstance(source, Path):
        return str(source.absolute()), _FILE
    certificates = ssl.get_default_verify_paths().cafile  # Windows has no such file, and there FFmpeg asks the system.
    return source.url, _STREAM | ({"ca_file": certificates} if certificates else {})


def certificate_fault(error: ssl.SSLCertVerificationError) -> str:
    """What a message says of a server's certificate."""
    return (
        f"its certificate is not trusted: {error.verify_message.rstrip('.')}. SSL_CERT_FILE can name your own authority"
    )


def unreadable(source: Path | Address, cause: str | None) -> UserError:
    """The error for a video that does not open. FFmpeg calls a bad certificate an I/O error, so Python looks at it."""
    if isinstance(source, Address) and source.scheme in _TLS_PORTS:
        server = source.host, source.port or _TLS_PORTS[source.scheme]
        with suppress(OSError), socket.create_connection(server, 2) as plain:
            try:
                ssl.create_default_context().wrap_socket(plain, server_hostname=source.host).close()
            except ssl.SSLCertVerificationError as error:
                cause = certificate_fault(error)
    return UserError(f"{source}: cannot be read as a video ({cause})")


def check_size(name: str, pixels: float) -> None:
    """Refuse frames that are too large."""
    if pixels > MAX_PIXELS:
        raise UserError(f"{name}: its frames are over the limit of {MAX_PIXELS // 10**6} megapixels")


def frame_rate(guess: float) -> Fraction:
    """If FFmpeg cannot tell the rate, it may give the clock's."""
    return Fraction(guess).limit_denominator(1001) if 0.001 <= guess < 1000 else USUAL_RATE


def _open(source: Path | Address | int) -> cv2.VideoCapture:
    if isinstance(source, int):
        return cv2.VideoCapture(source)
    text, options = ffmpeg_input(source)
    if "ca_file" in options:  # For the parts of a playlist, which are opened without the options.
        os.environ.setdefault("SSL_CERT_FILE", options["ca_file"])
    os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"  # Its log would repeat the URL.
    os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = "|".join(f"{key};'{value}'" for key, value in options.items())
    try:
        wait = round(TIMEOUT * 1000)
        limits = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, wait, cv2.CAP_PROP_READ_TIMEOUT_MSEC, wait]
        return cv2.VideoCapture(text, cv2.CAP_FFMPEG, limits)
    finally:
        del os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"]


class Capture:
    """`Frames` through OpenCV, which knows cameras by number on every system.

    It cannot tell a damaged file, an interlaced one, or one that is to be mirrored.
    """

    damaged = 0

    def __init__(self, source: Path | Address | int) -> None:
        self.name = f"camera:{source}" if isinstance(source, int) else str(source)
        with _opening:
            level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
            self._capture = _open(source)
            cv2.utils.logging.setLogLevel(level)
        if not self._capture.isOpened():
            if isinstance(source, int):
                raise UserError(f"{self.name}: no such camera, or another program is using it")
            raise unreadable(source, "OpenCV does not say why")
        get = self._capture.get
        self._stretch = stretch_of(get(cv2.CAP_PROP_SAR_NUM) / max(1, get(cv2.CAP_PROP_SAR_DEN)))
        self._axis = 0 if get(cv2.CAP_PROP_ORIENTATION_META) % 180 == 90 else 1  # OpenCV turns the frames upright.
        check_size(self.name, get(cv2.CAP_PROP_FRAME_WIDTH) * get(cv2.CAP_PROP_FRAME_HEIGHT) * max(1, self._stretch))
        self.rate = frame_rate(get(cv2.CAP_PROP_FPS))
        may_end = isinstance(source, Path) or (isinstance(source, Address) and source.scheme.startswith("http"))
        self.length = max(0, round(get(cv2.CAP_PROP_FRAME_COUNT))) if may_end else 0
        self.endless = not (isinstance(source, Path) or self.length)

    def skim(self, seconds: float) -> None:
        """OpenCV decodes every frame."""

    def _shown(self, pixels: np.ndarray) -> np.ndarray:
        return squared(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), self._stretch, self._axis)

    def __iter__(self) -> Iterator[Frame]:
        number, time = 0, -1 / float(self.rate)
        while (read := self._capture.read())[0]:
            stamp = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            time = stamp if stamp > time else time + 1 / float(self.rate)
            yield Frame(number, time, partial(self._shown, read[1]))
            number += 1

    def close(self) -> None:
        """Release the camera, the file or the connection."""
        self._capture.release()
