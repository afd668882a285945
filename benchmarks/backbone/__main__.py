"""Distil the backbone of `segment`, and put it into the package.

Usage: python -m benchmarks.backbone PICTURES SCRATCH [TILES STEPS]

PICTURES holds the folders that `minekeras/backbones/CARD.md` lists. The teacher's features are kept in SCRATCH.
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.backbone.distillation import CROP, distil
from benchmarks.backbone.targets import teacher_features
from benchmarks.backbone.tiles import make_tiles
from minekeras.networks.backbone import BACKBONES, save_backbone
from minekeras.tasks.segment.models import lite, load_imagenet

count, steps = map(int, sys.argv[3:] or (1800, 5000))
tiles, kept = make_tiles(Path(sys.argv[1]), count), Path(sys.argv[2]) / f"features-{count}.npy"
if not kept.exists():
    np.save(kept, teacher_features(tiles))
student = lite(input_shape=(CROP, CROP, 3), encoder="mobilenet-full")
load_imagenet(student)
distil(student, tiles, np.load(kept), steps)
save_backbone(student, BACKBONES / "segment.npz")
