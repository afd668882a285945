"""Peak memory of one epoch of training, on a data set and on ten times as many images.

Usage: python benchmarks/segment_memory.py COAL_GANGUE
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from processes import measure


def multiply(source: Path, out: Path, times: int) -> Path:
    """Write each image and mask `times` times, each copy shifted so that it is a different file."""
    for folder, suffix in (("images", ".jpg"), ("masks", ".png")):
        (out / folder).mkdir(parents=True)
        for path in (source / folder).iterdir():
            pixels = np.asarray(Image.open(path).convert("RGB"))
            for copy in range(times):
                shifted = Image.fromarray(np.roll(pixels, 40 * copy, axis=1))
                shifted.save(out / folder / f"{path.stem}-{copy}{suffix}", compress_level=1)
    return out


if __name__ == "__main__":
    for times in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            data = multiply(Path(sys.argv[1], "train"), Path(folder, "data"), times)
            train = ["train", "segment", data, "--out", Path(folder, "run"), "--epochs", 1]
            print(f"{times}x the images: {measure([sys.executable, '-m', 'minekeras', *train])[1]:.0f} MB")
