"""The segmentation networks. Each builder returns a functional `keras.Model` from RGB in 0 to 255 to logits."""

import minekeras.networks  # noqa: F401  (must come first, to keep TensorFlow quiet)
from minekeras.tasks.segment.models.dilated import deeplabv3plus, pspnet
from minekeras.tasks.segment.models.exposure import Exposure
from minekeras.tasks.segment.models.large import dinov2
from minekeras.tasks.segment.models.rceau import EfficientMultiScaleAttention, cascade_multi_scale, rceau_net
from minekeras.tasks.segment.models.small import lite, load_imagenet
from minekeras.tasks.segment.models.swin import swin_unet
from minekeras.tasks.segment.models.unets import attention_unet, unet3plus
from minekeras.tasks.segment.models.vgg import dilated_residual_attention, fullscale_unet, res2_block, segnet, unet

__all__ = [
    "EfficientMultiScaleAttention",
    "Exposure",
    "attention_unet",
    "cascade_multi_scale",
    "deeplabv3plus",
    "dilated_residual_attention",
    "dinov2",
    "fullscale_unet",
    "lite",
    "load_imagenet",
    "pspnet",
    "rceau_net",
    "res2_block",
    "segnet",
    "swin_unet",
    "unet",
    "unet3plus",
]
