"""Which inputs are videos or live."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from minekeras.contracts.predictor import Predictor
from minekeras.errors import UserError
from minekeras.io.addresses import Address, is_address

VIDEO_SUFFIXES = frozenset(
    {".3gp", ".asf", ".avi", ".dav", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf"}
    | {".ogv", ".ts", ".webm", ".wmv", ".264", ".265", ".h264", ".h265", ".hevc", ".mjpeg", ".mjpg"}
)
STREAMS = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https", "tcp", "udp")
BROKERS = ("mqtt", "mqtts")
_CAMERA = re.compile(r"(camera:|/dev/video|)([0-9]{1,2})")


@dataclass(frozen=True)
class Live:
    """An input that has no known end."""

    name: str  # For rows and messages.
    source: Address | int | None  # A URL, a camera's number, or standard input.


def live_input(text: str, loaded: Predictor[Any]) -> Live | None:
    """The live input that `text` names, if it names one. A bare number is a camera unless a file has that name."""
    sees, listens = loaded.takes == "image", loaded.takes == "recording"
    camera = _CAMERA.fullmatch(text)
    if camera and (camera[1] or (sees and not Path(text).exists())):
        live, fits = Live(f"camera:{int(camera[2])}", int(camera[2])), sees
    elif text == "-":
        live, fits = Live("stdin", None), listens
    elif is_address(text):
        address = Address.parse(text, STREAMS + BROKERS)
        live, fits = Live(str(address), address), listens if address.scheme in BROKERS else sees
    else:
        return None
    if not fits:
        others = ", videos, cameras and video streams" if sees else ", standard input (-) and MQTT" if listens else ""
        raise UserError(f"{live.name}: a {loaded.manifest.task} model cannot read this. It takes files{others}")
    return live
