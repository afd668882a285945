"""How the backbone that ships in the package is distilled from DINOv2."""
