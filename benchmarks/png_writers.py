"""CPU time and size of `io.png.quick_png` beside OpenCV and Pillow, interleaved: python benchmarks/png_writers.py"""

import io
import time

import cv2
import numpy as np
from PIL import Image

import minekeras
from minekeras.io.images import encode_image
from minekeras.io.png import quick_png


def pillow(image: np.ndarray) -> bytes:
    file = io.BytesIO()
    Image.fromarray(image).save(file, "PNG", compress_level=1)
    return file.getvalue()


def opencv(image: np.ndarray, row_filter: int, strategy: int, level: int = 1) -> bytes:
    settings = [cv2.IMWRITE_PNG_COMPRESSION, level, cv2.IMWRITE_PNG_FILTER, row_filter]
    pixels = cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image
    return cv2.imencode(".png", pixels, [*settings, cv2.IMWRITE_PNG_STRATEGY, strategy])[1].tobytes()


WRITERS = {
    "quick_png": quick_png,
    "OpenCV, default": lambda image: encode_image(image, ".png"),
    "OpenCV, up": lambda image: opencv(image, cv2.IMWRITE_PNG_FILTER_UP, cv2.IMWRITE_PNG_STRATEGY_DEFAULT),
    "OpenCV, no filter": lambda image: opencv(image, cv2.IMWRITE_PNG_FILTER_NONE, cv2.IMWRITE_PNG_STRATEGY_DEFAULT),
    "OpenCV, runs": lambda image: opencv(image, cv2.IMWRITE_PNG_FILTER_NONE, cv2.IMWRITE_PNG_STRATEGY_RLE),
    "Pillow, level 1": pillow,
    "quick_png, stored": lambda image: quick_png(image, compress=False),
    "OpenCV, stored": lambda image: opencv(image, cv2.IMWRITE_PNG_FILTER_NONE, cv2.IMWRITE_PNG_STRATEGY_DEFAULT, 0),
}

if __name__ == "__main__":
    for task, field in (("segment", "mask"), ("enhance", "image")):
        model = minekeras.load(task, trust_check=False)
        picture = getattr(model.predict(cv2.resize(model.example(), (1280, 720))), field)
        times: dict[str, list[float]] = {name: [] for name in WRITERS}
        for _ in range(9):
            for name, write in WRITERS.items():
                start = time.process_time()
                write(picture)
                times[name].append(time.process_time() - start)
        for name, write in WRITERS.items():
            print(f"{field:6} {name:18} {1000 * np.median(times[name]):6.2f} ms {len(write(picture)) / 1000:7.1f} kB")
