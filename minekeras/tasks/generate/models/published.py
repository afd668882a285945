"""DCGAN, the improved DCGAN and SAGAN: one generator and one critic, whose switches are the differences.

With `classes`, both also get the layout of the boxes, at each resolution. With none they are the papers' own
unconditional networks.
"""

import keras
from keras import KerasTensor, layers

from minekeras.networks.blocks import doubled, normalised
from minekeras.tasks.generate.conditions import LATENT, PLACE
from minekeras.tasks.generate.models.attention import Wrap, self_attention

WIDTH = 64
_PROJECTIONS = {False: 4, True: 16}  # The side that the noise is projected to, by `dense`.


def _wrapper(spectral: bool) -> Wrap:
    return lambda layer: layers.SpectralNormalization(layer, name=f"{layer.name}_spectral") if spectral else layer


def resolutions(size: int, dense: bool) -> list[int]:
    """The resolutions from the projection's to the image's."""
    if size & (size - 1) or not 32 <= size <= 512:
        raise ValueError(f"size must be a power of two from 32 to 512, not {size}")
    return [side for side in (4, 8, 16, 32, 64, 128, 256, 512) if _PROJECTIONS[dense] <= side <= size]


def layout_input(classes: int, size: int) -> list[KerasTensor]:
    """The layout's input, if there are classes."""
    return [keras.Input((size, size, classes + PLACE), name="layout")] if classes else []


def as_image(x: KerasTensor, grey: bool) -> KerasTensor:
    """From one or three channels of -1 to 1, to RGB from 0 to 255."""
    return layers.Rescaling(127.5, 127.5, name="image")(layers.Concatenate(name="grey")([x] * 3) if grey else x)


def with_layout(x: KerasTensor, layout: list[KerasTensor], factor: int, name: str) -> KerasTensor:
    """`x` beside the layout, if there is one, averaged over cells of `factor` pixels."""
    pooled = [layers.AveragePooling2D(factor, name=f"{name}_layout")(each) for each in layout]
    return layers.Concatenate(name=f"{name}_told")([x, *pooled]) if layout else x


def up_block(x: KerasTensor, width: int, name: str, wrap: Wrap) -> KerasTensor:
    """F(x) + x at twice the resolution (Figure 5a), where F has two normalised 3x3 convolutions."""
    branch = wrap(layers.Conv2D(width, 3, padding="same", use_bias=False, name=f"{name}_1"))(doubled(x, f"{name}_1"))
    branch = wrap(layers.Conv2D(width, 3, padding="same", name=f"{name}_2"))(normalised(branch, f"{name}_1"))
    shortcut = doubled(wrap(layers.Conv2D(width, 1, name=f"{name}_shortcut"))(x), f"{name}_shortcut")
    return layers.Add(name=f"{name}_add")([branch, shortcut])


def down_block(x: KerasTensor, width: int, name: str, wrap: Wrap) -> KerasTensor:
    """F(x) + x at half the resolution (Figure 5b)."""
    branch = layers.LeakyReLU(0.2)(wrap(layers.Conv2D(width, 3, 2, "same", name=f"{name}_1"))(x))
    branch = wrap(layers.Conv2D(width, 3, padding="same", name=f"{name}_2"))(branch)
    shortcut = wrap(layers.Conv2D(width, 1, name=f"{name}_shortcut"))(layers.AveragePooling2D(2)(x))
    return layers.Add(name=f"{name}_add")([branch, shortcut])


def improved_dcgan(
    classes: int = 0,
    size: int = 512,
    width: int = WIDTH,
    grey: bool = False,
    dense: bool = True,
    residual: bool = True,
    attention: bool = True,
    spectral: bool = False,
) -> keras.Model:
    """The generator. As in Table 1, it has 2 `width` channels at half the image's size, doubling up to 16 `width`."""
    noise, layout, wrap = keras.Input((LATENT,), name="noise"), layout_input(classes, size), _wrapper(spectral)
    sides = resolutions(size, dense)
    widths = [min(16, size // side) * width for side in sides]
    x = wrap(layers.Dense(sides[0] ** 2 * widths[0], use_bias=False, name="project"))(noise)
    x = layers.Reshape((sides[0], sides[0], widths[0]), name="reshape")(x)
    colours = 1 if grey else 3
    for side, after in zip(sides[:-1], widths[1:], strict=True):
        name, last = f"up{side}", 2 * side == size
        x = normalised(x, name)
        x = self_attention(x, "attention", wrap) if attention and side == 16 else x
        x = with_layout(x, layout, size // side, name)
        if residual:
            x = up_block(x, after, name, wrap)
        else:
            x = wrap(layers.Conv2DTranspose(colours if last else after, 5, 2, "same", use_bias=last, name=name))(x)
    if residual:
        x = wrap(layers.Conv2D(colours, 3, padding="same", name="colour"))(normalised(x, "colour"))
    return keras.Model([noise, *layout] if layout else noise, as_image(layers.Activation("tanh", name="tanh")(x), grey))


def dcgan(classes: int = 0, size: int = 64, width: int = WIDTH, grey: bool = False) -> keras.Model:
    """DCGAN's generator: 5x5 transposed convolutions from 4x4 (Table 1)."""
    return improved_dcgan(classes, size, width, grey, dense=False, residual=False, attention=False)


def sagan(classes: int = 0, size: int = 128, width: int = WIDTH, grey: bool = False) -> keras.Model:
    """SAGAN's generator: residual blocks from 4x4, self-attention and spectral normalisation."""
    return improved_dcgan(classes, size, width, grey, dense=False, spectral=True)


def critic(
    classes: int = 0,
    size: int = 512,
    width: int = WIDTH,
    dense: bool = True,
    residual: bool = True,
    attention: bool = True,
    spectral: bool = False,
    batch_norm: bool = False,
) -> keras.Model:
    """The generator's mirror image (Table 2), down to one score. A gradient penalty rules out `batch_norm`."""
    image, layout, wrap = keras.Input((size, size, 3), name="image"), layout_input(classes, size), _wrapper(spectral)
    x = image
    for side in resolutions(size, dense)[-2::-1]:
        name, after = f"down{side}", min(16, size // side // 2) * width
        x = with_layout(x, layout, size // side // 2, name)
        x = down_block(x, after, name, wrap) if residual else wrap(layers.Conv2D(after, 5, 2, "same", name=name))(x)
        x = layers.LeakyReLU(0.2)(normalised(x, name, relu=False) if batch_norm and 2 * side < size else x)
        x = self_attention(x, "attention", wrap) if attention and side == 16 else x
    score = wrap(layers.Dense(1, name="score"))(layers.Flatten()(x))
    return keras.Model([image, *layout] if layout else image, score, name="critic")
