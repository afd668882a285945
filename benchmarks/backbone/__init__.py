"""How the backbones that ship in the package are distilled from DINOv2."""
