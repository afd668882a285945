"""Table 6 of the improved DCGAN's paper in small: a detector from 102 images, with and without generated ones.

Usage: python benchmarks/generate_table6.py DATA|simulated SCRATCH SEED [STEPS]
Every arm gets the same steps. The generator sees only the 102 training images. Finished arms in SCRATCH are reused.
"""

import math
import sys
from pathlib import Path

from few_images import TRAINING, few_images

import minekeras

SIZE, GENERATED, BATCH = 128, 306, 8
GENERATOR = {"epochs": 140, "size": SIZE, "crop": 64, "inception": "none"}
ARMS = {
    "real alone": ("none", False),
    "conventional": ("paper", False),
    "generated": ("none", True),
    "both": ("paper", True),
}

if __name__ == "__main__":
    seed, steps = int(sys.argv[3]), int(sys.argv[4]) if sys.argv[4:] else 2448
    source, scratch = None if sys.argv[1] == "simulated" else Path(sys.argv[1]), Path(sys.argv[2])
    data, made = few_images(source, scratch / "data", seed), scratch / "made"
    if not made.exists():
        generator = minekeras.train("generate", data / "train", scratch / "generator", seed=seed, **GENERATOR)
        minekeras.predict(generator, out=made, count=GENERATED)
    for name, (augment, extra) in ARMS.items():
        # Epochs come in fours, so that the arms with four times the images get exactly the same steps.
        epochs = math.ceil(steps * BATCH / (TRAINING + GENERATED)) * (1 if extra else 4)
        options = {"epochs": epochs, "batch_size": BATCH, "augment": augment, "extra": made if extra else None}
        if not (run := scratch / name).exists():
            minekeras.train("detect", data, run, seed=seed, size=SIZE, **options)
        scores = minekeras.evaluate(run, data)
        shown = {key: round(scores[key], 3) for key in ("precision", "recall", "map50")}
        print(f"seed {seed}, {name}: {shown}", flush=True)
    agreement = minekeras.evaluate(scratch / "conventional", made)["map50"]
    print(f"seed {seed}, the generated labels, judged by the conventional arm's detector: map50 {agreement:.3f}")
