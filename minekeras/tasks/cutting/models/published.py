"""The paper's networks (Table 4). They read Algorithm 1's array as a one-channel image of time by sensor channel.

Each has three stages. `block` ("aci", "se", "ca" or "none") follows the stages in `after`, by default the best place
in Table 6.
"""

from collections.abc import Callable, Sequence
from typing import Any

import keras
from keras import KerasTensor, layers

from minekeras.errors import UserError
from minekeras.networks.blocks import add_shortcut, conv_block, squeeze_excite
from minekeras.tasks.cutting.models.attention import AllChannelInteraction, coordinate_attention
from minekeras.tasks.cutting.models.inputs import Window, standardised_input

PAPER_INPUT = (Window(128, 9),)


def _network(
    name: str,
    stage: Callable[[KerasTensor, int], KerasTensor],
    pool: keras.Layer,
    classes: int,
    inputs: Sequence[Window],
    after: Sequence[int | str],
    block: str = "aci",
    coder: bool = True,
    messages: bool = True,
    norm: bool = True,
) -> keras.Model:
    places = {str(place) for place in after}
    if not places <= {"1", "2", "3"}:
        raise UserError(f"--after takes stages of 1,2,3, not {','.join(sorted(places))}")
    if not (coder or messages):
        raise UserError("without its coder and its messages there is no ACI block. Use --block none")
    blocks: dict[str, Callable[[KerasTensor, str], KerasTensor]] = {
        "aci": lambda x, label: AllChannelInteraction(coder=coder, messages=messages, norm=norm, name=label)(x),
        "se": squeeze_excite,
        "ca": coordinate_attention,
        "none": lambda x, label: x,
    }
    (window,) = inputs
    raw, x = standardised_input(window, "signals")
    x = layers.Reshape((window.samples, window.channels, 1), name="as_image")(x)
    for number in (1, 2, 3):
        x = stage(x, number)
        x = blocks[block](x, f"{block}{number}") if str(number) in places else x
        x = layers.Identity(name=f"features{number}")(x)
    return keras.Model(raw, layers.Dense(classes, name="head")(pool(x)), name=name)


def _plain_stage(width: int, depth: int) -> Callable[[KerasTensor, int], KerasTensor]:
    def stage(x: KerasTensor, number: int) -> KerasTensor:
        for layer in range(1, depth + 1):
            x = layers.Conv2D(
                width * 2 ** (number - 1), 3, padding="same", activation="relu", name=f"conv{number}_{layer}"
            )(x)
        return layers.MaxPool2D(padding="same", name=f"pool{number}")(x)

    return stage


def cnn3(
    classes: int = 4, inputs: Sequence[Window] = PAPER_INPUT, width: int = 32, after: Sequence[int] = (2,), **block: Any
) -> keras.Model:
    """Three 3x3 convolutions without normalisation, each pooled, and a dense layer."""
    return _network("cnn3", _plain_stage(width, 1), layers.Flatten(name="flat"), classes, inputs, after, **block)


def cnn6(
    classes: int = 4, inputs: Sequence[Window] = PAPER_INPUT, width: int = 32, after: Sequence[int] = (2,), **block: Any
) -> keras.Model:
    """`cnn3` with two convolutions in each stage."""
    return _network("cnn6", _plain_stage(width, 2), layers.Flatten(name="flat"), classes, inputs, after, **block)


def resnet(
    classes: int = 4, inputs: Sequence[Window] = PAPER_INPUT, width: int = 64, after: Sequence[int] = (3,), **block: Any
) -> keras.Model:
    """Three pairs of convolutions: one of stride 2, then one with a shortcut around it."""

    def stage(x: KerasTensor, number: int) -> KerasTensor:
        channels, first = width * 2 ** (number - 1), number == 1
        x = conv_block(x, channels, 7 if first else 3, stride=2, relu=not first, name=f"stage{number}_down")
        return add_shortcut(x, conv_block(x, channels, relu=False, name=f"stage{number}_branch"), f"stage{number}")

    return _network("resnet", stage, layers.GlobalAveragePooling2D(name="pool"), classes, inputs, after, **block)


def densenet(
    classes: int = 4, inputs: Sequence[Window] = PAPER_INPUT, width: int = 64, after: Sequence[int] = (3,), **block: Any
) -> keras.Model:
    """A 7x7 stem, and three dense blocks of one convolution each, with a pooled transition between them."""

    def stage(x: KerasTensor, number: int) -> KerasTensor:
        if number == 1:
            x = conv_block(x, width, 7, stride=2, name="stem")
        else:
            x = conv_block(x, width // 2, name=f"transition{number}")
            x = layers.AveragePooling2D(2, padding="same", name=f"transition{number}_pool")(x)
        return layers.Concatenate(name=f"dense{number}_join")([x, conv_block(x, width // 2, name=f"dense{number}")])

    return _network("densenet", stage, layers.GlobalAveragePooling2D(name="pool"), classes, inputs, after, **block)
