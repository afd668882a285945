"""Draw the README's picture: four tasks on simulated samples that their models have not seen.

Usage: python benchmarks/overview_picture.py SCRATCH docs/overview.jpg

`enhance` and `laser` are the starters. The other two train for about a minute, unless SCRATCH holds their runs.
"""

import sys
from pathlib import Path

from matplotlib.figure import Figure

import minekeras
from minekeras.contracts.scanning import scan

SIMULATED = {"laser": {"size": 608}, "detect": {"side": 128}}
TRAINED = {"segment": {"steps": 600, "size": 384, "crop": 160, "dark": False}, "detect": {"steps": 800}}
# For each task: where its picture lies, as left, bottom, width and height; its title; and the sample that is shown.
PANELS = {
    "segment": ((0, 0.58, 0.525, 0.35), "segment: frame, truth, prediction", 2),
    "enhance": ((0.535, 0.58, 0.465, 0.35), "enhance: before, after, reference", 3),
    "laser": ((0, 0, 0.63, 0.5), "laser: fitted lines, true mask, predicted mask", 3),
    "detect": ((0.64, 0, 0.36, 0.5), "detect: truth, prediction", 2),
}

if __name__ == "__main__":
    figure = Figure(figsize=(11, 3.7), dpi=100)
    for task, (place, title, index) in PANELS.items():
        folder, options = Path(sys.argv[1], task), SIMULATED.get(task, {})
        if task in TRAINED and not (folder / "run").exists():
            data = minekeras.simulate(task, folder / "data", 100, **options)
            minekeras.train(task, data, folder / "run", **TRAINED[task])
        model = minekeras.load(folder / "run" if task in TRAINED else task)
        new = minekeras.simulate(task, folder / "new", 4, seed=11, force=True, **options)
        dataset = scan(model.task, new, {}, manifest=model.manifest)
        sample, axes = dataset.splits["all"][index], figure.add_axes(place)
        axes.imshow(model.task.validator(dataset, model.manifest).picture(sample, model.predict_sample(sample))[0])
        axes.set_title(title, fontsize=10, pad=3)
        axes.set_axis_off()
    figure.savefig(sys.argv[2], pil_kwargs={"quality": 85})
