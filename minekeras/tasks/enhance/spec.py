"""The models and options of `enhance`."""

from dataclasses import replace

from minekeras.contracts.options import BIT_DEPTH, CROP, WIDTH, Option
from minekeras.contracts.spec import ModelSpec, Paper, TaskSpec
from minekeras.runs.manifest import Settings

_HERE = "minekeras.tasks.enhance"
PAPER = (
    "Downhole Coal-Rock Recognition Based on Joint Migration and Enhanced Multidimensional Full-Scale Visual Features"
)

_VGG = Option(
    "vgg", str, "VGG-16's model.safetensors, whose features enlightengan keeps (default: random ones)", is_path=True
)
_LITE = Settings(batch_size=16, learning_rate=2e-3, minutes=10, weight_decay=0.02, precision="auto")
_LARGE = replace(_LITE, batch_size=8, learning_rate=5e-4, micro_batch=4, options={"crop": 96})
_CURVE = ModelSpec(f"{_HERE}.models:gamma", Settings(16, 0.05, minutes=0.2), training=f"{_HERE}.training:CURVE")

SPEC = TaskSpec(
    name="enhance",
    summary="brighter, cleaner frames",
    runtime=f"{_HERE}.task:EnhanceTask",
    training=f"{_HERE}.training:TRAINING",
    score="psnr",
    models={
        "lite": ModelSpec(f"{_HERE}.models:lite", _LITE, (WIDTH,), training=f"{_HERE}.training:LITE"),
        "retinex-transformer": ModelSpec(
            f"{_HERE}.models:retinex_transformer",
            _LARGE,
            (
                WIDTH,
                Option("brightness", str, "the brightness module", choices=("multi-scale", "pyramid", "plain")),
                Option("denoiser", str, "the reflectance denoiser", choices=("nr-transformer", "transformer", "plain")),
            ),
            PAPER,
            f"{_HERE}.retinex_training:RETINEX_TRANSFORMER",
        ),
        "retinexnet": ModelSpec(
            f"{_HERE}.models:retinexnet",
            replace(_LARGE, learning_rate=1e-3),
            (WIDTH,),
            "Deep Retinex Decomposition for Low-Light Enhancement",
            f"{_HERE}.retinex_training:RETINEXNET",
        ),
        "rrdnet": ModelSpec(
            f"{_HERE}.models:rrdnet",
            replace(_LARGE, learning_rate=1e-3, options={"crop": 96, "degrade": False}),
            (WIDTH,),
            "Zero-Shot Restoration of Underexposed Images via Robust Retinex Decomposition",
            f"{_HERE}.rival_training:RRDNET",
        ),
        "enlightengan": ModelSpec(
            f"{_HERE}.models:enlightengan",
            replace(_LARGE, learning_rate=1e-4),
            (WIDTH,),
            "EnlightenGAN: Deep Light Enhancement without Paired Supervision",
            f"{_HERE}.rival_training:ENLIGHTENGAN",
        ),
        "gamma": _CURVE,
        "clahe": _CURVE,
    },
    paper=Paper("enhance-and-segment", PAPER, f"{_HERE}.experiments:STUDY", (_VGG,)),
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
        _VGG,
    ),
)
