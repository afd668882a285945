"""The models and options of `segment`."""

from dataclasses import replace

from minekeras.runs.manifest import Settings
from minekeras.tasks.spec import ModelSpec, Option, TaskSpec

_HERE = "minekeras.tasks.segment"
_WIDTH = Option("width", int, "channels of the first stage; the others scale with it", (4, 256))
_ENCODER = Option("encoder", str, "'mobilenet' gains more from --init imagenet", choices=("plain", "mobilenet"))
_INTERFACE = Option("interface", list, "the two classes whose boundary is the interface")

_LITE = Settings(batch_size=8, learning_rate=3e-3, minutes=10, weight_decay=0.05, precision="auto")
_LARGE = replace(_LITE, learning_rate=1e-3, micro_batch=4)


def _published(builder: str, paper: str, *switches: Option) -> ModelSpec:
    return ModelSpec(f"{_HERE}.models:{builder}", _LARGE, (_WIDTH, *switches), {"width": 4}, paper)


SPEC = TaskSpec(
    name="segment",
    summary="coal and rock masks, shares and the interface line",
    runtime=f"{_HERE}.task:SegmentTask",
    lesson=f"{_HERE}.lesson:SegmentLesson",
    score="miou",
    models={
        "lite": ModelSpec(
            f"{_HERE}.models:lite",
            _LITE,
            (_WIDTH, _ENCODER),
            {"width": 8},
            pretrained={"imagenet": f"{_HERE}.models:load_imagenet"},
        ),
        "fullscale-unet": _published(
            "fullscale_unet",
            "Downhole Coal-Rock Recognition Based on Joint Migration and Enhanced Multidimensional Full-Scale "
            "Visual Features",
            Option("res2", bool, "a Res2 block in each encoder stage"),
            Option("attention", bool, "dilated residual attention as the middle stage"),
            Option("full_scale", bool, "skip connections from every scale"),
        ),
        "unet": _published("unet", "U-Net: Convolutional Networks for Biomedical Image Segmentation"),
        "segnet": _published(
            "segnet", "SegNet: A Deep Convolutional Encoder-Decoder Architecture for Image Segmentation"
        ),
        "pspnet": _published("pspnet", "Pyramid Scene Parsing Network"),
        "deeplabv3plus": _published(
            "deeplabv3plus", "Encoder-Decoder with Atrous Separable Convolution for Semantic Image Segmentation"
        ),
    },
    paper_settings=Settings(
        batch_size=8,
        learning_rate=1e-4,
        epochs=100,
        size=384,
        micro_batch=2,
        decay_per_epoch=0.95,
        precision="auto",
        recipe="paper",
        options={"crop": 384},
    ),
    train_options=(_INTERFACE, Option("crop", int, "side of the training crops, in working pixels", (32, 4096))),
    predict_options=(_INTERFACE, Option("size", int, "the longer side that frames are scaled to", (16, 4096))),
    demo={"epochs": 25, "size": 256, "crop": 128, "width": 16},
    tiny={"epochs": 16, "size": 96, "crop": 64, "batch_size": 4, "learning_rate": 0.01, "precision": "float32"},
)
