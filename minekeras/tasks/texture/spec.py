"""The models and options of `texture`."""

from dataclasses import replace

from minekeras.contracts.options import BIT_DEPTH, CROP, TEACHER, UNLABELLED, WEIGHTS, WIDTH, Option
from minekeras.contracts.spec import ModelSpec, Paper, TaskSpec
from minekeras.runs.manifest import Settings

_HERE = "minekeras.tasks.texture"
_PAPER = "Coal rock image recognition method based on improved CLBP and receptive field theory"
_RING = (
    Option("radius", float, "of the circle of neighbours, in pixels (default 1)", (0.5, 7)),
    Option("points", int, "neighbours on the circle (default 8)", (2, 24)),
)
_FULL = Option("full", bool, "read each map's full histogram, and not the joint one of uniform codes (default off)")
_LABELLED_ONLY = {"unlabelled": False}

SPEC = TaskSpec(
    name="texture",
    summary="coal or rock from a patch",
    runtime=f"{_HERE}.task:TextureTask",
    training=f"{_HERE}.training:TRAINING",
    score="macro_f1",
    models={
        "lite": ModelSpec(
            f"{_HERE}.models:lite",
            Settings(batch_size=32, learning_rate=4e-3, minutes=3, weight_decay=0.05, precision="auto"),
            (WIDTH,),
        ),
        "dinov2": ModelSpec(
            f"{_HERE}.models:dinov2",
            Settings(batch_size=16, learning_rate=1, epochs=4, minutes=2, options=_LABELLED_ONLY),
            (replace(WIDTH, help="channels of the transformer; only 384 has weights", bounds=(4, 384)),),
            training=f"{_HERE}.dinov2_training:DINOV2",
        ),
        "clbp-net": ModelSpec(
            f"{_HERE}.models:clbp_net",
            Settings(batch_size=32, learning_rate=1e-3, minutes=3, weight_decay=0.05, options=_LABELLED_ONLY),
            (WIDTH, *_RING),
            _PAPER,
        ),
        **{
            f"{kind}-svm": ModelSpec(
                f"{_HERE}.models:{kind.replace('-', '_')}_svm",
                Settings(batch_size=1, learning_rate=1, epochs=1, options=_LABELLED_ONLY),
                (*_RING, _FULL),
                _PAPER,
                f"{_HERE}.svm_training:SVM",
                solved=True,
            )
            for kind in ("lbp", "clbp", "improved-clbp")
        },
    },
    paper=Paper("texture-clbp", _PAPER, f"{_HERE}.experiments:STUDY"),
    paper_settings=Settings(
        batch_size=1,
        learning_rate=1e-3,
        epochs=20,
        size=200,
        decay_per_epoch=1.0,
        recipe="paper",
        options={"augment": False, **_LABELLED_ONLY},
    ),
    data_options=(
        BIT_DEPTH,
        Option("group", str, "a regular expression; files whose names give the same match stay on one side of a split"),
        Option("patch", int, "side of the patches that are cut from a segmentation data set (default 48)", (16, 1024)),
    ),
    train_options=(
        CROP,
        Option("augment", bool, "mirror and relight the training images (default on)"),
        Option("noise", bool, "add Gaussian or impulse noise to a share of them (default: for lite)"),
        UNLABELLED,
        TEACHER,
        WEIGHTS,
    ),
    predict_options=(Option("map", bool, "slide over each frame and draw a map of the classes"),),
)
