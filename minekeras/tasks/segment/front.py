"""What stands in front of a segmenter, so that it survives the dark: one gain for the frame, or an enhancer."""

from collections.abc import Mapping
from typing import Any

from minekeras.contracts.spec import NETWORK
from minekeras.errors import UserError
from minekeras.runs.folder import find_run
from minekeras.runs.manifest import Manifest

LEVEL, MAX_GAIN = 100.0, 12.0  # A darker frame is lifted to this mean level, by at most this gain.


def exposure_gain(level: float) -> float:
    """The gain for a frame of this mean level."""
    return LEVEL / min(max(level, LEVEL / MAX_GAIN), LEVEL)


def plan_front(options: Mapping[str, Any]) -> dict[str, Any]:
    """What the manifest records of it. That is enough to build the model again without the enhancer's folder."""
    name = options.get("enhancer")
    if name is None:
        return {"exposure": options.get("exposure", options.get("dark", True)), "enhancer": None}
    if options.get("exposure"):
        raise UserError("--exposure and --enhancer do the same job; give one of them")
    enhancer = Manifest.read(find_run(name).manifest)
    if enhancer.task != "enhance":
        raise UserError(f"--enhancer {name}: is a {enhancer.task} model, not an enhance model")
    if NETWORK in enhancer.settings.options:
        raise UserError(f"--enhancer {name}: was trained from a keras.Model. Use one that was trained by name")
    if enhancer.preprocessing["clahe"]:
        raise UserError(f"--enhancer {name}: CLAHE cannot be part of a graph. Use another enhancer")
    return {"exposure": False, "enhancer": {"model": enhancer.model, "switches": enhancer.settings.switches}}
