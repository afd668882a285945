"""The segmentation peer's network, a ResNet-18 U-Net at 448x256, as a unit of time.

The network comes from a folder of peers, which is not part of the project; its `yardstick.py` must offer
`milliseconds()`.
"""

import runpy
from pathlib import Path


def yardstick_ms(peers: Path) -> float:
    """The median time of the peer's network on ONNX Runtime, measured now."""
    return float(runpy.run_path(str(peers / "yardstick.py"))["milliseconds"]())
