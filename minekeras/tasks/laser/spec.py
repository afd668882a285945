"""The models, options and tools of `laser`."""

from dataclasses import replace

from minekeras.contracts.options import BIT_DEPTH, CROP, SIZE, WIDTH, Option
from minekeras.contracts.spec import ModelSpec, Paper, TaskSpec, Tool
from minekeras.runs.manifest import Settings
from minekeras.tasks.segment.spec import SPEC as SEGMENT

_RED = Option("red", bool, "the paper's red-beam enhancement before the network (default: for rceau-net)")
_HERE = "minekeras.tasks.laser"

SPEC = TaskSpec(
    name="laser",
    summary="laser beams' masks and centre lines",
    runtime=f"{_HERE}.task:LaserTask",
    training=f"{_HERE}.training:TRAINING",
    score="iou",
    models={
        **{name: model for name, model in SEGMENT.models.items() if not model.training},
        "lite": ModelSpec(
            f"{_HERE}.models:lite",
            replace(SEGMENT.models["lite"].settings, learning_rate=4e-3, options={}),
            (WIDTH,),
            training=f"{_HERE}.training:LITE",
        ),
    },
    paper=Paper(
        "laser-rceau-net",
        str(SEGMENT.models["rceau-net"].paper),
        f"{_HERE}.experiments:STUDY",
        (replace(_RED, help="the red-beam enhancement before every network (default on)"),),
    ),
    paper_settings=Settings(
        batch_size=4,
        learning_rate=1e-5,
        epochs=100,
        micro_batch=1,
        decay_per_epoch=0.1 ** (1 / 100),
        precision="auto",
        recipe="paper",
        options={"crop": 1024},
    ),
    data_options=(BIT_DEPTH,),
    train_options=(
        CROP,
        Option("loss", str, "the loss of the papers' models (default struct)", choices=("struct", "bce")),
        Option("average", bool, "keep a moving average of the weights (default off)"),
        _RED,
    ),
    predict_options=(
        SIZE,
        Option("fit", str, "how lines are fitted (default profile)", choices=("profile", "paper")),
        Option("calibration", str, "an OpenCV calibration file; lines are then in undistorted pixels"),
    ),
    simulate_options=(
        Option(
            "kind",
            str,
            "the paper's red beams in a roadway (default), or varied: any colour, scene and camera",
            choices=("roadway", "varied"),
        ),
        Option("size", int, "the frames' width (default 2456)", (128, 8192)),
        Option("backgrounds", str, "a folder of photographs to draw the beams over"),
    ),
    tools={
        "laser-enhance": Tool(f"{_HERE}.tools:enhance_frames", "bring out red beams, for labelling"),
        "laser-filter": Tool(
            f"{_HERE}.tools:filter_frames",
            "list the frames that are worth labelling, and with --out copy them",
            needs_out=False,
            starter="laser",
            options=(
                Option("resnet50", bool, "compare frames by ResNet50, as the paper does; it fetches 102 MB, once"),
            ),
        ),
    },
)
