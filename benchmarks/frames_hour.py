"""Time `frames` on an hour of 1080p H.264, and on 11 minutes of it, to show that its memory does not grow.

Usage: python benchmarks/frames_hour.py PHOTOGRAPHS SCRATCH

The video is a minute of the photographs, seen by a camera that drifts, repeated. It needs the ffmpeg program.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import av
import cv2
import numpy as np
from processes import measure

from minekeras.io.files import files_under
from minekeras.io.images import IMAGE_SUFFIXES, read_image

RATE = 25


def write_minute(photographs: Path, path: Path) -> None:
    views = [cv2.resize(read_image(each), (2000, 1120)) for each in files_under(photographs, IMAGE_SUFFIXES)]
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", RATE, {"preset": "superfast", "b": "4M", "g": str(2 * RATE)})
        stream.codec_context.width, stream.codec_context.height = 1920, 1080
        for number in range(60 * RATE):
            view, shift = views[number * len(views) // (60 * RATE)], round(10 + 8 * np.sin(number / 20))
            frame = np.ascontiguousarray(view[shift : shift + 1080, shift : shift + 1920])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame)))
        container.mux(stream.encode())


if __name__ == "__main__":
    scratch = Path(sys.argv[2])
    scratch.mkdir(parents=True, exist_ok=True)
    if not (minute := scratch / "minute.mp4").exists():
        write_minute(Path(sys.argv[1]), minute)
    for minutes in (11, 60):
        video = scratch / f"{minutes}.mp4"
        repeat = ["-stream_loop", str(minutes - 1), "-i", minute, "-c", "copy", video]
        subprocess.run(["ffmpeg", "-v", "error", "-y", *repeat], check=True)
        out = tempfile.mkdtemp(dir=scratch)
        seconds, megabytes = measure([sys.executable, "-m", "minekeras", "frames", video, "--out", out])
        print(f"{minutes} minutes: {seconds:.0f} s, {megabytes:.0f} MB")
