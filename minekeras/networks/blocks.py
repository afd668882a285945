"""Convolutional blocks, as functions from a feature map to a feature map."""

from keras import KerasTensor, layers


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
    gate = layers.Conv2D(max(1, width // reduction), 1, activation="relu", name=f"{name}_squeeze")(gate)
    gate = layers.Conv2D(width, 1, activation="sigmoid", name=f"{name}_excite")(gate)
    return layers.Multiply(name=f"{name}_scale")([x, gate])
