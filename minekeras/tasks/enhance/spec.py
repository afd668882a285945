"""The models and options of `enhance`."""

from dataclasses import replace

from minekeras.contracts.options import BIT_DEPTH, CROP, WIDTH, Option
from minekeras.contracts.spec import ModelSpec, Paper, TaskSpec
from minekeras.runs.manifest import Settings

_HERE = "minekeras.tasks.enhance"
PAPER = (
    "Downhole Coal-Rock Recognition Based on Joint Migration and Enhanced Multidimensional Full-Scale Visual Features"
)

_LITE = Settings(batch_size=16, learning_rate=2e-3, minutes=10, weight_decay=0.02, precision="auto")
_LARGE = replace(_LITE, batch_size=8, learning_rate=5e-4, micro_batch=4, options={"crop": 96})
_CURVE = ModelSpec(f"{_HERE}.models:gamma", Settings(16, 0.05, minutes=0.2), lesson=f"{_HERE}.lesson:CurveLesson")

SPEC = TaskSpec(
    name="enhance",
    summary="brighter, cleaner frames",
    runtime=f"{_HERE}.task:EnhanceTask",
    lesson=f"{_HERE}.lesson:LiteLesson",
    score="psnr",
    models={
        "lite": ModelSpec(f"{_HERE}.models:lite", _LITE, (WIDTH,), {"width": 8}),
        "retinex-transformer": ModelSpec(
            f"{_HERE}.models:retinex_transformer",
            _LARGE,
            (
                WIDTH,
                Option("brightness", str, "the brightness module", choices=("multi-scale", "pyramid", "plain")),
                Option("denoiser", str, "the reflectance denoiser", choices=("nr-transformer", "transformer", "plain")),
            ),
            {"width": 4},
            PAPER,
            f"{_HERE}.retinex_lessons:RetinexTransformerLesson",
        ),
        "retinexnet": ModelSpec(
            f"{_HERE}.models:retinexnet",
            replace(_LARGE, learning_rate=1e-3),
            (WIDTH,),
            {"width": 8},
            "Deep Retinex Decomposition for Low-Light Enhancement",
            f"{_HERE}.retinex_lessons:RetinexNetLesson",
        ),
        "gamma": _CURVE,
        "clahe": _CURVE,
    },
    paper=Paper("enhance-and-segment", PAPER, f"{_HERE}.experiments:STUDY"),
    paper_settings=Settings(
        batch_size=8,
        learning_rate=1e-4,
        epochs=100,
        micro_batch=2,
        decay_per_epoch=0.95,
        precision="auto",
        recipe="paper",
        options={"crop": 384, "degrade": False},
    ),
    data_options=(BIT_DEPTH,),
    train_options=(
        CROP,
        Option("degrade", bool, "beside real pairs, train on their references darkened and as they are (default on)"),
    ),
    demo={"epochs": 50, "width": 16, "crop": 48},
    tiny={"epochs": 30, "crop": 32, "batch_size": 4, "learning_rate": 0.01, "precision": "float32"},
)
