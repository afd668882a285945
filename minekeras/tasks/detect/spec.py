"""The models and options of `detect`."""

from dataclasses import replace

from minekeras.contracts.options import BIT_DEPTH, SIZE, WIDTH, Option
from minekeras.contracts.spec import ModelSpec, TaskSpec
from minekeras.runs.manifest import Settings

PAPER = "Application of an Improved DCGAN for Laser Speckle Image Enhancement in Coal and Gangue Recognition"
SIDE = Option("side", int, "side of the images, in pixels (default 512)", (64, 2048))

_HERE = "minekeras.tasks.detect"
_LITE = Settings(batch_size=16, learning_rate=3e-3, minutes=15, weight_decay=0.05, precision="auto")

SPEC = TaskSpec(
    name="detect",
    summary="coal and gangue boxes",
    runtime=f"{_HERE}.task:DetectTask",
    training=f"{_HERE}.training:TRAINING",
    score="map50",
    models={
        "lite": ModelSpec(f"{_HERE}.models:lite", _LITE, (WIDTH,)),
        "yolov5": ModelSpec(
            f"{_HERE}.models:yolov5",
            replace(_LITE, learning_rate=2e-3),
            (Option("variant", str, "the size: n (default) or s", choices=("n", "s")), WIDTH),
            PAPER,
            training=f"{_HERE}.training:YOLO",
        ),
    },
    paper_settings=Settings(
        batch_size=64,
        learning_rate=1e-3,
        epochs=300,
        size=512,
        micro_batch=16,
        decay_per_epoch=1.0,
        precision="auto",
        recipe="paper",
        options={"augment": "paper", "extra_share": 1.0},
    ),
    data_options=(BIT_DEPTH,),
    train_options=(
        Option("augment", str, "'paper' is its conventional augmentation", choices=("default", "paper", "none")),
        Option("extra", str, "a data set, such as a generated one, that trains but never validates", is_path=True),
        Option("extra_share", float, "the largest share of a batch that --extra may fill (default 0.25)", (0, 1)),
    ),
    predict_options=(
        Option("threshold", float, "the lowest score of a box (default: the best on validation)", (0, 1)),
        SIZE,
    ),
    simulate_options=(SIDE,),
)
