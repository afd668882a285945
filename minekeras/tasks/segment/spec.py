"""The models and options of `segment`."""

from dataclasses import replace

from minekeras.contracts.options import BIT_DEPTH, CROP, SIZE, TEACHER, UNLABELLED, WEIGHTS, WIDTH, Option
from minekeras.contracts.spec import ModelSpec, Paper, TaskSpec
from minekeras.runs.manifest import Settings
from minekeras.tasks.enhance.spec import PAPER

_HERE = "minekeras.tasks.segment"
_ENCODER = Option(
    "encoder",
    str,
    "default: 'mobilenet-full', which is pretrained, or at another --width 'plain'",
    choices=("plain", "mobilenet", "mobilenet-full"),
)
_INTERFACE = Option("interface", list, "the two classes whose boundary is the interface")

_LITE = Settings(batch_size=8, learning_rate=3e-3, minutes=10, weight_decay=0.05, precision="auto")
_LARGE = replace(_LITE, learning_rate=1e-3, micro_batch=4)
_DINOV2 = replace(_LITE, batch_size=4, learning_rate=2e-3, weight_decay=0.0, options={"crop": 160})


def _published(builder: str, paper: str, *switches: Option) -> ModelSpec:
    return ModelSpec(f"{_HERE}.models:{builder}", _LARGE, (WIDTH, *switches), paper)


SPEC = TaskSpec(
    name="segment",
    summary="coal and rock masks, shares and the interface line",
    runtime=f"{_HERE}.task:SegmentTask",
    training=f"{_HERE}.training:TRAINING",
    score="miou",
    models={
        "lite": ModelSpec(
            f"{_HERE}.models:lite",
            replace(_LITE, options={"average": True, "recapture": True}),
            (WIDTH, _ENCODER),
            pretrained={"imagenet": f"{_HERE}.models:load_imagenet"},
            backbone={"width": 32, "encoder": "mobilenet-full"},
        ),
        "fullscale-unet": _published(
            "fullscale_unet",
            PAPER,
            Option("res2", bool, "a Res2 block in each encoder stage"),
            Option("attention", bool, "dilated residual attention as the middle stage"),
            Option("full_scale", bool, "skip connections from every scale"),
        ),
        "unet": _published("unet", "U-Net: Convolutional Networks for Biomedical Image Segmentation"),
        "segnet": _published(
            "segnet", "SegNet: A Deep Convolutional Encoder-Decoder Architecture for Image Segmentation"
        ),
        "pspnet": _published("pspnet", "Pyramid Scene Parsing Network"),
        "deeplabv3plus": replace(
            _published(
                "deeplabv3plus",
                "Encoder-Decoder with Atrous Separable Convolution for Semantic Image Segmentation",
                Option(
                    "dilation", int, "the pyramid's least rate (default 6); keep it under a 48th of --crop", (1, 12)
                ),
            ),
            settings=replace(_LARGE, options={"crop": 320}),  # On smaller crops, rate 18 would never see the image.
        ),
        "rceau-net": _published(
            "rceau_net",
            "RCEAU-Net: Cascade Multi-Scale Convolution and Attention-Mechanism-Based Network for Laser Beam Target "
            "Image Segmentation with Complex Background in Coal Mine",
            Option("residual", bool, "residual blocks in place of plain ones"),
            Option("ema", bool, "efficient multi-scale attention in the encoder"),
            Option("cmsc", bool, "cascade multi-scale convolution on the skips"),
        ),
        "attention-unet": _published("attention_unet", "Attention U-Net: Learning Where to Look for the Pancreas"),
        "unet3plus": _published("unet3plus", "UNet 3+: A Full-Scale Connected UNet for Medical Image Segmentation"),
        "swin-unet": _published(
            "swin_unet",
            "Swin-Unet: Unet-like Pure Transformer for Medical Image Segmentation",
            Option("window_size", int, "side of the attention windows, in tokens (default 7)", (2, 16)),
        ),
        "dinov2": ModelSpec(
            f"{_HERE}.models:dinov2",
            _DINOV2,
            (WIDTH,),
            "DINOv2: Learning Robust Visual Features without Supervision",
            training=f"{_HERE}.training:DINOV2",
        ),
    },
    paper=Paper("enhance-and-segment", PAPER, f"{_HERE}.experiments:STUDY"),
    paper_settings=Settings(
        batch_size=8,
        learning_rate=1e-4,
        epochs=100,
        size=384,
        micro_batch=2,
        decay_per_epoch=0.95,
        precision="auto",
        recipe="paper",
        options={"crop": 384, "dark": False, "unlabelled": False},
    ),
    data_options=(BIT_DEPTH,),
    train_options=(
        _INTERFACE,
        CROP,
        Option("dark", bool, "darken a share of the training crops and add noise (default on)"),
        Option("recapture", bool, "rescale, compress or add noise to some training crops (default on for lite)"),
        Option("noise", float, "add Gaussian and impulse noise of this level to half of the training crops", (0, 0.5)),
        Option("exposure", bool, "lift dark frames by one gain in the graph (default: with --dark and no --enhancer)"),
        Option("enhancer", str, "an enhance model to put in front of the segmenter", is_path=True),
        Option("average", bool, "keep a moving average of the weights (default: on for lite)"),
        UNLABELLED,
        TEACHER,
        WEIGHTS,
    ),
    predict_options=(_INTERFACE, SIZE),
)
