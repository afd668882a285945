"""The models and options of `generate`."""

from dataclasses import replace

from minekeras.contracts.options import BIT_DEPTH, COUNT, CROP, SEED, WIDTH, Option
from minekeras.contracts.spec import ModelSpec, Paper, TaskSpec
from minekeras.runs.manifest import Settings
from minekeras.tasks.detect.spec import PAPER, SIDE

_HERE = "minekeras.tasks.generate"
_INCEPTION = Option(
    "inception", str, "a folder with Inception v3's model.safetensors, for FID and KID; or 'none'", is_path=True
)
_LITE = Settings(batch_size=8, learning_rate=1e-3, minutes=10, precision="auto")
_WHOLE = replace(_LITE, batch_size=16, learning_rate=5e-4)


def _published(builder: str, training: str, paper: str, *switches: Option) -> ModelSpec:
    training = f"{_HERE}.published_training:{training}"
    return ModelSpec(f"{_HERE}.models:{builder}", _WHOLE, (WIDTH, *switches), paper, training)


SPEC = TaskSpec(
    name="generate",
    summary="labelled synthetic images for detect",
    runtime=f"{_HERE}.task:GenerateTask",
    training=f"{_HERE}.training:TRAINING",
    score="texture_distance",
    higher_is_better=False,
    models={
        "lite": ModelSpec(f"{_HERE}.models:lite", _LITE, (WIDTH,)),
        "improved-dcgan": _published(
            "improved_dcgan",
            "IMPROVED_DCGAN",
            PAPER,
            Option("dense", bool, "project the noise to 16x16 and not to 4x4"),
            Option("residual", bool, "residual blocks in place of plain ones"),
            Option("attention", bool, "self-attention in both networks"),
        ),
        "dcgan": _published(
            "dcgan",
            "DCGAN",
            "Unsupervised Representation Learning with Deep Convolutional Generative Adversarial Networks",
        ),
        "sagan": _published("sagan", "SAGAN", "Self-Attention Generative Adversarial Networks"),
        "stylegan2-ada": ModelSpec(
            f"{_HERE}.models:stylegan2",
            replace(_WHOLE, learning_rate=2.5e-3),
            (WIDTH,),
            "Training Generative Adversarial Networks with Limited Data",
            f"{_HERE}.style_training:STYLEGAN2_ADA",
        ),
    },
    paper=Paper("speckle-dcgan", PAPER, f"{_HERE}.experiments:STUDY", (_INCEPTION,)),
    paper_settings=Settings(
        batch_size=64,
        learning_rate=1e-3,
        epochs=1500,
        size=512,
        micro_batch=4,
        decay_per_epoch=1.0,
        precision="auto",
        recipe="paper",
        options={"diff_augment": False, "average": False},
    ),
    data_options=(BIT_DEPTH,),
    train_options=(
        CROP,
        Option("wgan", bool, "improved-dcgan's WGAN-GP loss in place of the cross entropy (default on)"),
        Option("diff_augment", bool, "differentiable augmentation for the papers' models (default on)"),
        Option("average", bool, "keep a moving average of the generator's weights (default on)"),
        _INCEPTION,
    ),
    predict_options=(COUNT, SEED, _INCEPTION),
    simulate_options=(SIDE,),
)
