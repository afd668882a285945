"""Two rivals in Table 2 of the Retinex Transformer's paper. Neither learns from pairs."""

import keras
from keras import KerasTensor, layers, ops

from minekeras.networks.blocks import enlarge, normalised
from minekeras.networks.layers import ANY_IMAGE, CropLike, PadToMultiple, Shape

GAMMA = 0.4
FAINTEST = 1e-3  # Of an illumination that is divided by.


def rrdnet(input_shape: Shape = ANY_IMAGE, width: int = 16) -> keras.Model:
    """RRDNet, of "Zero-Shot Restoration of Underexposed Images via Robust Retinex Decomposition".

    Three branches take the image apart as I = R S + N, and the result is S^0.4 (I - N) / S. The reflectance only
    serves the loss, so it is given by the inner model `decomposition` alone.
    """
    image = keras.Input(input_shape, name="image")
    inner = keras.Input(input_shape)

    def branch(name: str, channels: int, activation: str) -> KerasTensor:
        x = inner
        for number, factor in enumerate((1, 2, 4, 2), 1):
            x = layers.Conv2D(factor * width, 3, padding="same", activation="relu", name=f"{name}{number}")(x)
        return layers.Conv2D(channels, 3, padding="same", activation=activation, name=name)(x)

    parts = [branch("reflectance", 3, "sigmoid"), branch("illumination", 1, "sigmoid"), branch("noise", 3, "tanh")]
    x = layers.Rescaling(1 / 255, name="normalise")(image)
    _, illumination, noise = keras.Model(inner, parts, name="decomposition")(x)
    result = (x - noise) * ops.power(illumination + FAINTEST, GAMMA - 1)
    return keras.Model(image, layers.Rescaling(255, name="enhanced")(result), name="rrdnet")


def _pair(x: KerasTensor, width: int, name: str, last_norm: bool = True) -> KerasTensor:
    for number in (1, 2):
        x = layers.Conv2D(width, 3, padding="same", name=f"{name}_{number}_conv")(x)
        x = layers.LeakyReLU(0.2, name=f"{name}_{number}_relu")(x)
        x = normalised(x, f"{name}_{number}", relu=False) if last_norm or number == 1 else x
    return x


def enlightengan(input_shape: Shape = ANY_IMAGE, width: int = 32) -> keras.Model:
    """The generator of "EnlightenGAN: Deep Light Enhancement without Paired Supervision".

    It is a U-Net that adds to the image. One minus the image's brightness weighs its skips, its middle and its output,
    so that dark places change most.
    """
    image = keras.Input(input_shape, name="image")
    padded = PadToMultiple(16, name="pad")(layers.Rescaling(1 / 127.5, -1, name="normalise")(image))
    weighted = layers.Rescaling([-0.299 / 2, -0.587 / 2, -0.114 / 2], 1 / 6, name="darkness")(padded)
    darkness = [ops.sum(weighted, axis=-1, keepdims=True)]
    x, skips = layers.Concatenate(name="with_darkness")([padded, darkness[0]]), []
    for level in range(4):
        x = _pair(x, width * 2**level, f"encoder{level + 1}")
        skips.append(x * darkness[-1])
        x, darkness = layers.MaxPool2D()(x), [*darkness, layers.MaxPool2D()(darkness[-1])]
    x = _pair(x, 16 * width, "middle") * darkness[-1]
    for level in reversed(range(4)):
        name = f"decoder{level + 1}"
        x = layers.Conv2D(width * 2**level, 3, padding="same", name=f"{name}_narrow")(enlarge(x, 2, f"{name}_up"))
        x = _pair(layers.Concatenate(name=f"{name}_join")([x, skips[level]]), width * 2**level, name, level > 0)
    result = CropLike(name="crop")([padded + layers.Conv2D(3, 1, name="change")(x) * darkness[0], image])
    return keras.Model(image, layers.Rescaling(127.5, 127.5, name="enhanced")(result), name="enlightengan")


def patch_critic(width: int, halvings: int, name: str) -> keras.Model:
    """EnlightenGAN's critic, a PatchGAN without normalisation: a map of scores for an image from -1 to 1."""
    image = x = keras.Input(ANY_IMAGE)
    for level in range(halvings + 1):
        x = layers.Conv2D(width * min(8, 2**level), 4, 2 if level < halvings else 1, "same")(x)
        x = layers.LeakyReLU(0.2)(x)
    return keras.Model(image, layers.Conv2D(1, 4, padding="same")(x), name=name)
