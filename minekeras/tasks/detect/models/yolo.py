"""YOLOv5, from the descriptions in the literature: a CSP backbone, fast spatial pyramid pooling and a PAN neck."""

import math

import keras
from keras import KerasTensor, layers

from minekeras.networks.blocks import conv_block, doubled
from minekeras.networks.layers import ANY_IMAGE, Shape
from minekeras.tasks.detect.anchors import COCO
from minekeras.tasks.detect.models.decode import Anchors, detector

WIDTHS = {"n": 16, "s": 32}


def silu_block(x: KerasTensor, width: int, size: int, name: str, stride: int = 1) -> KerasTensor:
    """Convolution, batch normalisation and SiLU."""
    x = conv_block(x, width, size, stride=stride, relu=False, name=name)
    return layers.Activation("silu", name=f"{name}_silu")(x)


def csp_block(x: KerasTensor, width: int, depth: int, name: str, shortcuts: bool = True) -> KerasTensor:
    """Half of the channels pass `depth` bottlenecks and half go round them: a cross-stage partial block."""
    half = width // 2
    y = silu_block(x, half, 1, f"{name}_in")
    for number in range(depth):
        branch = silu_block(silu_block(y, half, 1, f"{name}_{number}a"), half, 3, f"{name}_{number}b")
        y = layers.Add(name=f"{name}_{number}_add")([y, branch]) if shortcuts else branch
    joined = layers.Concatenate(name=f"{name}_join")([y, silu_block(x, half, 1, f"{name}_round")])
    return silu_block(joined, width, 1, f"{name}_out")


def pyramid_pool(x: KerasTensor, name: str) -> KerasTensor:
    """Three 5x5 maxima in a row, which see 5, 9 and 13 cells, beside their input."""
    maps = [silu_block(x, x.shape[-1] // 2, 1, f"{name}_in")]
    for number in range(3):
        maps.append(layers.MaxPool2D(5, 1, "same", name=f"{name}_{number}")(maps[-1]))
    return silu_block(layers.Concatenate(name=f"{name}_join")(maps), x.shape[-1], 1, f"{name}_out")


def path_aggregation(features: list[KerasTensor]) -> list[KerasTensor]:
    """A top-down path and then a bottom-up one ("Path Aggregation Network for Instance Segmentation")."""

    def fuse(maps: list[KerasTensor], width: int, name: str) -> KerasTensor:
        return csp_block(layers.Concatenate(name=f"{name}_meet")(maps), width, 1, name, shortcuts=False)

    x, laterals = features[-1], []
    for level, skip in enumerate(features[-2::-1]):
        laterals.append(silu_block(x, skip.shape[-1], 1, f"lateral{level}"))
        x = fuse([doubled(laterals[-1], f"lateral{level}"), skip], skip.shape[-1], f"top_down{level}")
    outputs = [x]
    for level, lateral in enumerate(laterals[::-1]):
        x = silu_block(outputs[-1], lateral.shape[-1], 3, f"shrink{level}", stride=2)
        outputs.append(fuse([x, lateral], 2 * lateral.shape[-1], f"bottom_up{level}"))
    return outputs


def yolov5(
    classes: int = 2,
    input_shape: Shape = ANY_IMAGE,
    variant: str = "n",
    width: int | None = None,
    anchors: Anchors = COCO,
) -> keras.Model:
    """YOLOv5n or YOLOv5s. A row of its output has the box, the objectness logit and the class logits."""
    first = width or WIDTHS[variant]

    def body(x: KerasTensor) -> list[KerasTensor]:
        x, stages = silu_block(x, first, 6, "stem", stride=2), []
        for stage, depth in enumerate((1, 2, 3, 1), 1):
            x = csp_block(silu_block(x, first << stage, 3, f"down{stage}", 2), first << stage, depth, f"stage{stage}")
            stages.append(x)
        return path_aggregation([*stages[1:3], pyramid_pool(x, "pool")])

    return detector(body, [-5.0, *[-math.log(classes)] * classes], input_shape, "yolov5", anchors)
