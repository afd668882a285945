"""The pose from the `laser` starter at 2456x2048, on frames that a ray tracer makes through a distorting lens.

Usage: python -m benchmarks.monitor.pose OUT SEED COUNT

Every third pose is rendered again with a stray fourth line, and the same noise.
"""

import sys
from pathlib import Path

import numpy as np
from monitoring import logged, write_site
from scenes import Roadway, write_calibration

import minekeras
from minekeras.io.images import write_image

SIZE, LENS = (2456, 2048), (-0.08, 0.03, 0.0005, -0.0003)
BEAMS = [[-600, 2800], [0, 3200], [600, 2800]]
LOWEST, HIGHEST = (-400, 1000, -5, -3, -4), (400, 1600, 5, 3, 4)
PARTS = ("x_mm", "y_mm", "yaw_deg", "pitch_deg", "roll_deg")

if __name__ == "__main__":
    out, seed, count = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    truth = np.random.default_rng(seed).uniform(LOWEST, HIGHEST, (count, 5))
    if not out.exists():
        roadway = Roadway(SIZE, LENS)
        for index, pose in enumerate(truth):
            for name in ("three", "stray")[: 1 + (index % 3 == 0)]:
                frame = roadway.frame(pose, np.array(BEAMS), np.random.default_rng([seed, index]), name == "stray")
                write_image(out / f"{name}/{index}.jpg", frame, quality=92)
        write_calibration(out / "camera.yml", SIZE, LENS)
    common = {"model": "laser", "calibration": "camera.yml", "measure": {"pose": {"beams_mm": BEAMS}}}
    done = minekeras.monitor(write_site(out, {name: {"source": name, **common} for name in ("three", "stray")}))
    found = {name: np.full((count, 10), np.nan) for name in ("three", "stray")}
    for row in logged(out)[-done["rows"] :]:
        values = [row["values"][f"pose.{part}{end}"] for end in ("", "_uncertainty") for part in PARTS]
        found[row["input"]][int(Path(row["file"]).stem)] = np.array(values, float)
        if None in values:
            print(row["input"], row["file"], row.get("reason") or row["notes"])
    np.set_printoptions(precision=4, suppress=True)
    print(*PARTS)
    for name, values in found.items():
        errors = np.abs(values[:, :5] - truth)[known := ~np.isnan(values[:, 0])]
        print(f"{name}: {known.sum()} poses of {len(list((out / name).iterdir()))} frames")
        print("  mean error", errors.mean(axis=0), "largest", errors.max(axis=0))
        print("  within the 95% interval", (errors <= values[known, 5:]).mean(axis=0))
    print("mean change by the stray line", np.nanmean(np.abs(found["stray"] - found["three"])[:, :5], axis=0))
