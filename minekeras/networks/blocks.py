"""Convolutional blocks, as functions from a feature map to a feature map."""

from collections.abc import Callable

import keras
from keras import KerasTensor, layers

from minekeras.networks.calls import first_output
from minekeras.networks.layers import ANY_IMAGE, BinAverage, CropLike, PadToMultiple, PixelShuffle, ResizeLike


def image_normalisation() -> layers.Layer:
    """From 0 to 255 to about ImageNet's standard scores.

    All channels share the constants: ONNX Runtime takes a fifth of a small model's time to apply three of each.
    """
    return layers.Rescaling(1 / 57.6, -2.0, name="normalise")


def normalised(x: KerasTensor, name: str, relu: bool = True) -> KerasTensor:
    """Batch normalisation and ReLU. The constants are PyTorch's: Keras's momentum of 0.99 lags in a short run."""
    x = layers.BatchNormalization(momentum=0.9, epsilon=1e-5, name=f"{name}_norm")(x)
    return layers.ReLU(name=f"{name}_relu")(x) if relu else x


def conv_block(
    x: KerasTensor, width: int, size: int = 3, *, name: str, stride: int = 1, dilation: int = 1, relu: bool = True
) -> KerasTensor:
    """Convolution, batch normalisation and ReLU."""
    x = layers.Conv2D(width, size, stride, "same", dilation_rate=dilation, use_bias=False, name=f"{name}_conv")(x)
    return normalised(x, name, relu)


def depthwise_block(
    x: KerasTensor, size: int, *, name: str, stride: int = 1, dilation: int = 1, relu: bool = True
) -> KerasTensor:
    """A `conv_block` that filters each channel alone."""
    x = layers.DepthwiseConv2D(size, stride, "same", dilation_rate=dilation, use_bias=False, name=f"{name}_conv")(x)
    return normalised(x, name, relu)


def conv_stack(x: KerasTensor, widths: list[int], name: str) -> KerasTensor:
    """3x3 `conv_block`s in a row."""
    for index, width in enumerate(widths, 1):
        x = conv_block(x, width, name=f"{name}_{index}")
    return x


def double_conv(x: KerasTensor, width: int, name: str) -> KerasTensor:
    """U-Net's block: two 3x3 `conv_block`s."""
    return conv_stack(x, [width, width], name)


def add_shortcut(x: KerasTensor, branch: KerasTensor, name: str, stride: int = 1) -> KerasTensor:
    """ReLU(x + branch), where a 1x1 convolution brings `x` to the branch's shape if it differs."""
    if stride != 1 or x.shape[-1] != branch.shape[-1]:
        x = conv_block(x, branch.shape[-1], 1, stride=stride, relu=False, name=f"{name}_shortcut")
    return layers.ReLU(name=f"{name}_relu")(layers.Add(name=f"{name}_add")([x, branch]))


def residual_block(x: KerasTensor, width: int, name: str, stride: int = 1) -> KerasTensor:
    """Two 3x3 convolutions and a shortcut ("Deep Residual Learning for Image Recognition")."""
    branch = conv_block(x, width, stride=stride, name=f"{name}_1")
    return add_shortcut(x, conv_block(branch, width, relu=False, name=f"{name}_2"), name, stride)


def bottleneck_block(x: KerasTensor, width: int, name: str, stride: int = 1, dilation: int = 1) -> KerasTensor:
    """ResNet-50's block: 1x1 to `width`, 3x3, 1x1 to four times `width`, and a shortcut."""
    branch = conv_block(x, width, 1, name=f"{name}_1")
    branch = conv_block(branch, width, stride=stride, dilation=dilation, name=f"{name}_2")
    return add_shortcut(x, conv_block(branch, 4 * width, 1, relu=False, name=f"{name}_3"), name, stride)


def squeeze_excite(x: KerasTensor, name: str, reduction: int = 16) -> KerasTensor:
    """Scale each channel by sigmoid(W2 ReLU(W1 mean(x))) ("Squeeze-and-Excitation Networks")."""
    width = x.shape[-1]
    gate = layers.GlobalAveragePooling2D(keepdims=True, name=f"{name}_pool")(x)
    start = keras.initializers.RandomUniform(0, 2 / width)  # Means of ReLUs are positive, so no unit starts dead.
    hidden = max(1, width // reduction)
    gate = layers.Conv2D(hidden, 1, activation="relu", kernel_initializer=start, name=f"{name}_squeeze")(gate)
    gate = layers.Conv2D(width, 1, activation="sigmoid", name=f"{name}_excite")(gate)
    return layers.Multiply(name=f"{name}_scale")([x, gate])


def pooled_context(x: KerasTensor, bins: int, width: int, name: str) -> KerasTensor:
    """Averages over a grid, projected and spread back. No normalisation: a small batch has too few values here."""
    pooled = BinAverage(bins, name=f"{name}_pool")(x)
    return ResizeLike(name=f"{name}_up")([layers.Conv2D(width, 1, activation="relu", name=f"{name}_conv")(pooled), x])


def enlarge(x: KerasTensor, factor: int, name: str) -> KerasTensor:
    """Bilinear upsampling."""
    return layers.UpSampling2D(factor, interpolation="bilinear", name=name)(x)


def doubled(x: KerasTensor, name: str) -> KerasTensor:
    """Nearest-neighbour upsampling by two, in a form that every runtime takes."""
    return PixelShuffle(2, name=f"{name}_up")(layers.Concatenate(name=f"{name}_repeat")([x] * 4))


def merge_levels(coarse: KerasTensor, skip: KerasTensor, width: int, name: str) -> KerasTensor:
    """One step of a top-down pyramid: double the resolution of `coarse`, add `skip`, and mix."""
    coarse = doubled(conv_block(coarse, width, 1, name=f"{name}_narrow"), name)
    if skip.shape[-1] != width:
        skip = conv_block(skip, width, 1, name=f"{name}_skip")
    return conv_block(layers.Add(name=f"{name}_add")([coarse, skip]), width, name=name)


def u_shape(
    x: KerasTensor,
    widths: list[int],
    block: Callable[[KerasTensor, int, str], KerasTensor],
    middle: Callable[[KerasTensor], KerasTensor],
    *,
    encoder: Callable[[KerasTensor, int, str], KerasTensor] | None = None,
    bridge: Callable[[KerasTensor, KerasTensor, str], KerasTensor] = lambda skip, *_: skip,
) -> KerasTensor:
    """A U-Net of `block`s, or of `encoder`s on the way down. `bridge` gets each skip and the map that it will join."""
    skips = []
    for level, width in enumerate(widths, 1):
        skips.append((encoder or block)(x, width, f"encoder{level}"))
        x = layers.MaxPool2D(name=f"encoder{level}_pool")(skips[-1])
    x = middle(x)
    for level, width in reversed(list(enumerate(widths, 1))):
        x = enlarge(x, 2, f"decoder{level}_up")
        joined = layers.Concatenate(name=f"decoder{level}_join")([bridge(skips.pop(), x, f"skip{level}"), x])
        x = block(joined, width, f"decoder{level}")
    return x


def at_any_size(network: keras.Model, output: str = "result") -> keras.Model:
    """A network from images to maps of their size, padded so that it only meets sides that are multiples of 32."""
    image = keras.Input(ANY_IMAGE, name="image")
    taken = ("image", "pad", output, "normalise", "head_scale", "exposure", "enhancer")  # Segmenters are read by these.
    result = first_output(network, [PadToMultiple(32, name="pad")(image)], taken)
    return keras.Model(image, CropLike(name=output)([result, image]), name=network.name)
