"""The roof's height on simulated faces, seen at up to 35 degrees through a distorting lens, at 1280x720.

Usage: python -m benchmarks.monitor.roof OUT SEED [MODEL]

Without a MODEL it measures the true masks, and writes OUT/data, on which to train one. The truth is read from the face
as seen square on, where the roof is the topmost coal.
"""

import shutil
import sys
from pathlib import Path

import cv2
import numpy as np
from monitoring import logged, threshold_model, write_site
from scenes import FaceCamera, write_calibration

import minekeras
from minekeras.datasets.scenery import FACE_CLASSES
from minekeras.io.classes import write_classes
from minekeras.io.images import write_image

SIZE, LENS, FACES = (1280, 720), (-0.15, 0.04, 0.001, -0.001), 10
ANGLES = ((35, 5), (-25, 15), (10, -20), (-30, -10))


def write_frames(out: Path, seed: int) -> None:
    """Frames and masks to measure, with their true heights, and others to train on."""
    rng, heights, marks = np.random.default_rng(seed), [], []
    write_classes(out / "data", FACE_CLASSES)
    write_calibration(out / "camera.yml", SIZE, LENS)
    for view, angles in enumerate(ANGLES):
        marks.append((camera := FaceCamera(SIZE, *angles, LENS)).marks)
        for number in range(FACES):
            image, seam = camera.face(rng)
            frame, mask = camera.see(image, seam)
            write_image(out / f"frames/{view}/{number}.jpg", frame, 95)
            write_image(out / f"masks/{view}/{number}.png", 255 - 255 * mask)
            roof = 3600 - camera.MM_A_TEXEL * seam[:, 200:1000].argmax(axis=0)
            heights.append([np.median(roof), *np.median(roof.reshape(8, -1), axis=1)])
        for number in range(2 * FACES):
            frame, mask = camera.see(*camera.face(rng))
            write_image(
                out / f"data/images/{view}-{number}.jpg",
                cv2.resize(frame, (640, 360), interpolation=cv2.INTER_AREA),
                95,
            )
            write_image(
                out / f"data/masks/{view}-{number}.png",
                cv2.resize(mask * 255, (640, 360), interpolation=cv2.INTER_AREA) // 128,
            )
    np.savez(out / "truth.npz", heights=heights, marks=marks)


if __name__ == "__main__":
    out, model = Path(sys.argv[1]).resolve(), sys.argv[3:] and Path(sys.argv[3]).resolve()
    if not out.exists():
        write_frames(out, int(sys.argv[2]))
        threshold_model(out / "threshold", SIZE)
    truth, inputs = np.load(out / "truth.npz"), {}
    for view, marks in enumerate(truth["marks"]):
        inputs[str(view)] = {
            "source": f"{'frames' if model else 'masks'}/{view}",
            "model": str(model or "threshold"),
            "options": {"trust_check": bool(model)},
            "calibration": "camera.yml",
            "plane": {"pixels": marks.round(1).tolist(), "mm": FaceCamera.MARKS.tolist()},
            "measure": {"roof": {"top_of": "coal"}},
        }
    shutil.rmtree(out / "log", ignore_errors=True)
    minekeras.monitor(write_site(out, inputs))
    rows = sorted(logged(out), key=lambda row: (row["input"], row["frame"]))
    errors = np.abs(np.array([list(row["values"].values()) for row in rows], float) - truth["heights"])
    for name, part in (("median", errors[:, 0]), ("profile", errors[:, 1:].ravel())):
        known = part[~np.isnan(part)]
        print(f"{name}: {len(known)} of {len(part)} given; error in mm: mean {known.mean():.1f},", end=" ")
        print("median {:.1f}, 95th percentile {:.1f}, largest {:.1f}".format(*np.percentile(known, (50, 95, 100))))
