"""Table 1 of RCEAU-Net's paper at reduced width, with the same steps for every row.

Usage: python benchmarks/laser_ablation.py CRACKS SCRATCH
"""

import sys
from pathlib import Path

import minekeras

ROWS = {
    "U-Net": ("bce", False, False, False),
    "U-Net + StructLoss": ("struct", False, False, False),
    "RU-Net + StructLoss": ("struct", True, False, False),
    "RU-Net + StructLoss + EMA": ("struct", True, True, False),
    "RU-Net + StructLoss + CMSC": ("struct", True, False, True),
    "RCEAU-Net": ("struct", True, True, True),
}
RECIPE = {"model": "rceau-net", "width": 8, "crop": 64, "batch_size": 8, "micro_batch": 8, "learning_rate": 5e-3}

if __name__ == "__main__":
    scratch = Path(sys.argv[2])
    for split, count, seed in (("train", 100, 0), ("test", 40, 1)):
        minekeras.simulate("laser", scratch / "beams" / split, count, seed, size=384)
    for data, options in ((Path(sys.argv[1]), {"red": False}), (scratch / "beams", {})):
        for name, row in ROWS.items():
            switches = dict(zip(("loss", "residual", "ema", "cmsc"), row, strict=True))
            run = minekeras.train(
                "laser", data, scratch / f"{data.name} {name}", epochs=1, **RECIPE, **options, **switches
            )
            scores = minekeras.evaluate(run, data)
            print(
                data.name,
                name,
                {key: scores[key] for key in ("precision", "recall", "iou", "iou_interval")},
                flush=True,
            )
