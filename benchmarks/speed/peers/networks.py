"""The peers' networks, from PyTorch to ONNX. They are not trained, since a network's time does not depend on that."""

import os
from pathlib import Path

os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", HF_HUB_OFFLINE="1")

import torch
from torch import nn


def unet(classes: int) -> nn.Module:
    """segmentation_models.pytorch's ResNet-18 U-Net. It sees only background, which costs least to trace and save."""
    import segmentation_models_pytorch as smp

    network = smp.Unet("resnet18", encoder_weights=None, classes=classes)
    network.segmentation_head[0].bias.data[0] = 1000
    return network


def yolov5n() -> nn.Module:
    """Ultralytics' YOLOv5n for six classes, set up as its exporter does. It finds no box, which costs least."""
    from ultralytics.nn.tasks import DetectionModel

    network = DetectionModel("yolov5n.yaml", nc=6, verbose=False).eval().fuse(verbose=False)
    network.model[-1].export, network.model[-1].format = True, "onnx"
    return network


class _Skip(nn.Sequential):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + super().forward(x)


class LocalIAT(nn.Module):
    """The per-pixel branch of "You Only Need 90K Parameters to Adapt Light", without its global one.

    Its normalisations and scales are linear, and are taken to be folded into the convolutions beside them.
    """

    def __init__(self, width: int = 16) -> None:
        super().__init__()

        def depthwise(size: int) -> nn.Module:
            return nn.Conv2d(width, width, size, padding=size // 2, groups=width)

        def block() -> nn.Module:
            mix = _Skip(nn.Conv2d(width, width, 1), depthwise(5), nn.Conv2d(width, width, 1))
            widen = _Skip(nn.Conv2d(width, 4 * width, 1), nn.GELU(), nn.Conv2d(4 * width, width, 1))
            return nn.Sequential(depthwise(3), mix, widen)

        self.stem = nn.Sequential(nn.Conv2d(3, width, 3, padding=1), nn.LeakyReLU(0.2))
        self.gain, self.offset = (
            nn.Sequential(_Skip(block(), block(), block()), nn.Conv2d(width, 3, 3, padding=1), last)
            for last in (nn.ReLU(), nn.Tanh())
        )

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        x = self.stem(image)
        return image * self.gain(x) + self.offset(x)


def dcgan() -> nn.Module:
    """DCGAN's generator, with doublings from 4x4 and 1,024 channels up to 256x256."""
    layers: list[nn.Module] = [nn.ConvTranspose2d(100, 1024, 4)]
    for width in (1024, 512, 256, 128, 64, 32):
        layers += [nn.ReLU(), nn.ConvTranspose2d(width, width // 2 if width > 32 else 3, 4, 2, 1)]
    return nn.Sequential(*layers, nn.Tanh())


BUILDERS = {"unet3": lambda: unet(3), "unet2": lambda: unet(2), "yolov5n": yolov5n, "iat": LocalIAT, "dcgan": dcgan}


def export(name: str, shape: tuple[int, ...], path: Path) -> None:
    """Write a network for inputs of exactly this shape. Only `iat` is traced small, and takes any size."""
    os.environ["YOLO_CONFIG_DIR"] = str(path.parent)
    torch.manual_seed(0)
    free = {"x": {2: "height", 3: "width"}} if name == "iat" else None
    example = torch.zeros((1, 3, 32, 32) if free else shape)
    torch.onnx.export(
        BUILDERS[name]().eval(), example, path, input_names=["x"], dynamic_axes=free, opset_version=17, dynamo=False
    )
