"""The two baselines on a dilated ResNet-50: PSPNet and DeepLabv3+."""

import keras
from keras import KerasTensor, layers

from minekeras.networks.blocks import bottleneck_block, conv_block, depthwise_block, pooled_context
from minekeras.networks.layers import ANY_IMAGE, Shape
from minekeras.tasks.segment.models.frame import segmenter


def resnet50(x: KerasTensor, width: int, output_stride: int) -> list[KerasTensor]:
    """The outputs of ResNet-50's four stages. Past `output_stride` they dilate instead of striding."""
    x = layers.MaxPool2D(3, 2, "same", name="stem_pool")(conv_block(x, width, 7, stride=2, name="stem"))
    outputs = []
    for stage, blocks in enumerate((3, 4, 6, 3)):
        dilation = max(1, 4 * 2**stage // output_stride)
        for block in range(blocks):
            stride = 2 if stage and not block and dilation == 1 else 1
            x = bottleneck_block(x, width * 2**stage, f"stage{stage + 1}_{block + 1}", stride, dilation)
        outputs.append(x)
    return outputs


def _separable_block(x: KerasTensor, width: int, name: str, dilation: int = 1) -> KerasTensor:
    return conv_block(depthwise_block(x, 3, dilation=dilation, name=f"{name}_depthwise"), width, 1, name=name)


def pspnet(classes: int = 2, input_shape: Shape = ANY_IMAGE, width: int = 64) -> keras.Model:
    """PSPNet: features at stride 8, joined with their averages over 1, 2, 3 and 6 bins a side."""

    def body(x: KerasTensor) -> KerasTensor:
        x = resnet50(x, width, 8)[-1]
        pyramid = [pooled_context(x, bins, 8 * width, f"pyramid{bins}") for bins in (1, 2, 3, 6)]
        x = conv_block(layers.Concatenate(name="pyramid_join")([x, *pyramid]), 8 * width, name="fuse")
        return layers.SpatialDropout2D(0.1, name="dropout")(x)

    return segmenter(body, classes, input_shape, "pspnet", multiple=8, stride=8)


def deeplabv3plus(classes: int = 2, input_shape: Shape = ANY_IMAGE, width: int = 64, dilation: int = 6) -> keras.Model:
    """DeepLabv3+: atrous spatial pyramid pooling at stride 16, and a decoder that adds detail from stride 4.

    The pyramid's rates are 1, 2 and 3 times `dilation`. Its outer taps learn only from crops of over 48 times that.
    """

    def body(x: KerasTensor) -> KerasTensor:
        detail, *_, x = resnet50(x, width, 16)
        branches = [conv_block(x, 4 * width, 1, name="aspp_point"), pooled_context(x, 1, 4 * width, "aspp_image")]
        branches += [_separable_block(x, 4 * width, f"aspp_rate{6 * n}", dilation * n) for n in (1, 2, 3)]
        x = conv_block(layers.Concatenate(name="aspp_join")(branches), 4 * width, 1, name="aspp")
        x = layers.UpSampling2D(4, interpolation="bilinear", name="decoder_up")(x)
        x = layers.Concatenate(name="decoder_join")([x, conv_block(detail, 3 * width // 4, 1, name="decoder_detail")])
        return _separable_block(_separable_block(x, 4 * width, "decoder1"), 4 * width, "decoder2")

    return segmenter(body, classes, input_shape, "deeplabv3plus", multiple=16, stride=4)
