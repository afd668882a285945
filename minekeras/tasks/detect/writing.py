"""Writing a data set in YOLO's layout."""

from pathlib import Path

import numpy as np

from minekeras.io.images import write_image


def write_sample(out: Path, name: str, image: np.ndarray, boxes: np.ndarray) -> dict[str, str]:
    """Save an image and its (n, 5) boxes in YOLO's layout, and return the two paths relative to `out`."""
    files = {"image": f"images/{name}.png", "labels": f"labels/{name}.txt"}
    shares = np.c_[(boxes[:, :2] + boxes[:, 2:4]) / 2, boxes[:, 2:4] - boxes[:, :2]] / np.tile(image.shape[1::-1], 2)
    lines = (f"{box[4]:.0f} {' '.join(f'{x:.6f}' for x in row)}\n" for box, row in zip(boxes, shares, strict=True))
    (out / "labels").mkdir(parents=True, exist_ok=True)
    (out / files["labels"]).write_text("".join(lines), encoding="ascii")
    write_image(out / files["image"], image)
    return files
