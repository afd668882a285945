"""Train the `segment` starter, and put it into the package.

Usage: python benchmarks/train_starters.py COAL_GANGUE SCRATCH
"""

import shutil
import sys
from pathlib import Path

import minekeras
from minekeras.runs.folder import STARTERS, RunFolder


def with_small_validation(source: Path, out: Path) -> Path:
    """The training photographs, of which every twentieth validates: the starter should learn from nearly all."""
    for path in source.glob("train/*/*"):
        folder = out / ("train" if int(path.stem) % 20 else "val") / path.parent.name
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, folder / path.name)
    shutil.copyfile(source / "classes.txt", out / "classes.txt")
    return out


if __name__ == "__main__":
    scratch = Path(sys.argv[2])
    data = with_small_validation(Path(sys.argv[1]), scratch / "data")
    trained = minekeras.train(
        "segment",
        data,
        scratch / "run",
        encoder="mobilenet",
        init="imagenet",
        minutes=20,
        learning_rate=2e-3,
        crop=320,
        batch_size=6,
    )
    run = RunFolder(trained.path)
    (STARTERS / "segment").mkdir(parents=True, exist_ok=True)
    for file in (run.manifest, run.keras, run.onnx):
        shutil.copyfile(file, STARTERS / "segment" / file.name)
