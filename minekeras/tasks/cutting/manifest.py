"""What a `cutting` manifest must hold."""

from dataclasses import astuple
from typing import Annotated, NotRequired, TypedDict

import numpy as np
from msgspec import Meta

from minekeras.runs.fields import FieldError, Positive, checked, require
from minekeras.runs.manifest import Manifest
from minekeras.tasks.cutting.plan import Plan
from minekeras.tasks.cutting.rig import Expected
from minekeras.tasks.cutting.trust.features import Features
from minekeras.tasks.cutting.trust.scores import Statistics, Stored
from minekeras.tasks.cutting.windowing import MAX_WINDOW_VALUES


class Labels(TypedDict):
    """The sensors of the training recordings, and `TrainedSensor.rates` for those that --rate overruled."""

    sensors: Annotated[list[Expected], Meta(min_length=1)]
    overruled: NotRequired[dict[str, list[Annotated[list[Positive], Meta(min_length=2, max_length=2)]]]]


def check_sizes(manifest: Manifest) -> None:
    """Refuse fields that disagree on how many channels or features there are."""
    plan = Plan.read(manifest.preprocessing)
    fed = sum(sensor.samples * len(sensor.channels) for sensor in plan.sensors)
    require(max(plan.window_values, fed) <= 2 * MAX_WINDOW_VALUES, "preprocessing.sensors", "give too long a window")
    for number, sensor in enumerate(plan.sensors):
        place, limits = f"preprocessing.sensors[{number}]", sensor.limits
        lengths = {len(each) for each in (sensor.mean, sensor.spread, *astuple(limits)[:-1])}
        require(lengths == {len(sensor.channels)}, place, "must have one of each statistic for each channel")
        require(np.less_equal(limits.lowest, limits.highest).all(), f"{place}.limits.lowest", "is above `highest`")
    if (stored := manifest.trust.get("sensors")) is not None:
        stored = checked(stored, Stored, "trust.sensors")
        try:
            fits = Statistics.restored(stored).fits(Features(plan.sensors, plan.window))
        except ValueError:
            raise FieldError("trust.sensors", "is damaged") from None
        require(fits, "trust.sensors", "is not of these sensors and this window")
