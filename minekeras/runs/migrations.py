"""Bringing the manifests of earlier formats up to date, in memory. Each step describes a released format for good."""

from collections.abc import Callable
from typing import Any

Fields = dict[str, Any]


def _from_1(fields: Fields) -> Fields:
    """Format 1 did not name its graph's outputs. Its lack of hashes and of trust statistics cannot be made up for."""
    task, preprocessing = fields.get("task"), fields.get("preprocessing")
    first = "image" if task in ("enhance", "generate") else "candidates" if task == "detect" else "logits"
    has_cells = task == "texture" and isinstance(preprocessing, dict) and preprocessing.get("stride")
    settings = fields.get("settings")
    published = task == "cutting" and fields.get("model") in ("cnn3", "cnn6", "resnet", "densenet")
    if published and isinstance(settings, dict) and isinstance(switches := settings.get("switches", {}), dict):
        fields = {**fields, "settings": {**settings, "switches": {**switches, "norm": False}}}  # Its ACI had none.
    return {**fields, "outputs": {first: "output_0", **({"cell_logits": "output_1"} if has_cells else {})}}


MIGRATIONS: dict[int, Callable[[Fields], Fields]] = {1: _from_1}
"""From each earlier format to the next."""
