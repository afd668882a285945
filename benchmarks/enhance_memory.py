"""Peak memory of `predict` on two dark photographs of 40 megapixels.

Usage: python benchmarks/enhance_memory.py [MODEL]
"""

import sys
import tempfile
from pathlib import Path

import cv2
from processes import measure

import minekeras
from minekeras.io.images import write_image

if __name__ == "__main__":
    model = sys.argv[1] if len(sys.argv) > 1 else "enhance"
    frame = cv2.resize(minekeras.load(model).example(), (7728, 5176))
    with tempfile.TemporaryDirectory() as folder:
        for suffix in ("jpg", "png"):
            write_image(Path(folder, "in", f"frame.{suffix}"), frame)
        predict = ["predict", model, Path(folder, "in"), "--out", Path(folder, "out")]
        seconds, megabytes = measure([sys.executable, "-m", "minekeras", *predict])
    print(f"{megabytes:.0f} MB, {seconds:.1f} s")
