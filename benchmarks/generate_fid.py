"""FID of the generators after equal time, at 64x64, on simulated speckle images.

Usage: python benchmarks/generate_fid.py SCRATCH MINUTES [MODEL...]
"""

import sys
from pathlib import Path

import minekeras
from minekeras.io.images import read_image, resize, write_image

if __name__ == "__main__":
    scratch = Path(sys.argv[1])
    data = scratch / "data"
    if not data.exists():
        for seed, (split, count) in enumerate({"train": 480, "val": 48, "test": 240}.items()):
            minekeras.simulate("detect", data / split, count, seed, side=128)
        for path in (data / "train/images").iterdir():
            write_image(scratch / "floor" / path.name, resize(read_image(path), 64, 64))
        scores = minekeras.evaluate("generate", data, predictions=scratch / "floor")
        print(f"training images: FID {scores['fid']:.0f}, KID {scores['kid']:.3f}", flush=True)
    for model in sys.argv[3:] or ("dcgan", "improved-dcgan", "sagan", "lite"):
        options = {
            "size": 64,
            "minutes": float(sys.argv[2]),
            "inception": "none",
            "width": 24 if model == "lite" else 16,
        }
        run = minekeras.train("generate", data, scratch / model, model=model, **options)
        scores = minekeras.evaluate(run, data)
        print(f"{model}: FID {scores['fid']:.0f}, KID {scores['kid']:.3f}", flush=True)
