"""From a recording to its `States`."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from minekeras.contracts.predictor import PictureSink, Predictor
from minekeras.contracts.result import Extent, Row
from minekeras.contracts.task import Task
from minekeras.errors import UserError
from minekeras.io.files import files_under
from minekeras.io.signals.recording import Reading, Recording, TrainedSensor, fold, read_recording, sensor_files
from minekeras.io.signals.sensor import Sensor, Timeline
from minekeras.runs.graph import Engine
from minekeras.runs.manifest import Manifest
from minekeras.tasks.cutting.classifier import Classifier
from minekeras.tasks.cutting.listener import SensorListener
from minekeras.tasks.cutting.plan import Plan
from minekeras.tasks.cutting.result import States
from minekeras.tasks.cutting.rig import describe, select
from minekeras.tasks.cutting.stream import Stream
from minekeras.tasks.cutting.timing import Timing
from minekeras.tasks.cutting.trust.check import Check
from minekeras.tasks.cutting.windows import as_samples, window_starts


def reading_for(options: Mapping[str, Any], manifest: Manifest | None) -> Reading:
    """How to read files: as in the model's training, but for what `options` say.

    A rate for files that state none does not carry over, as that would be a guess.
    """
    if manifest is None:
        return Reading.from_options(options)
    earlier, overruled = manifest.settings.options, manifest.labels.get("overruled", {})
    rates, trained = Reading.from_options(earlier).rates, []
    for sensor in manifest.labels["sensors"]:
        # A format-1 run does not say what its files stated, so only the true rate is beyond doubt.
        safe = [[sensor["rate"]] * 2] if fold(sensor["name"]) in rates else []
        trained.append(TrainedSensor(sensor["name"], sensor["channels"], overruled.get(sensor["name"], safe)))
    renamed = [*earlier.get("rename", []), *options.get("rename", [])]
    how = Reading.from_options({"clocks": earlier.get("clocks", True), **options, "rename": renamed})
    return replace(how, trained=trained, only_trained="columns" in earlier)


class CuttingPredictor(Predictor[States]):
    """Takes a path, a `Recording`, or arrays (samples, channels) at the model's rates that start together.

    Arrays come in a dictionary by sensor name, or in a list in the model's order; one sensor's may come alone.
    """

    takes = "recording"

    def __init__(self, task: Task[Any], manifest: Manifest, network: Engine, options: Mapping[str, Any]) -> None:
        super().__init__(task, manifest, network, options)
        plan = Plan.read(manifest.preprocessing)
        self.plan, self.smooth = replace(plan, step=options.get("step", plan.step)), options.get("smooth", 0.0)
        self.how = reading_for(options, manifest)
        self.check = Check(plan, manifest.trust.get("sensors")) if self.checks_trust else None

    def _classifier(self) -> Classifier:
        return Classifier(self.plan, self.classes, self.network, self.check, self.smooth)

    def _from_arrays(self, source: Any) -> list[Sensor | None]:
        wanted = self.plan.sensors
        if isinstance(source, Mapping):
            arrays = {fold(name): values for name, values in source.items()}
        else:
            listed = source if isinstance(source, Sequence) else [source]
            arrays = {
                fold(s.name): values for s, values in zip(wanted, listed, strict=False) if len(listed) == len(wanted)
            }
        if not arrays or not arrays.keys() <= {fold(sensor.name) for sensor in wanted}:
            raise UserError(f"the model takes a path, or one array for each of {describe(wanted)}")
        sensors: list[Sensor | None] = []
        for sensor in wanted:
            values = as_samples(arrays.get(fold(sensor.name), ()), sensor)
            timing = Timeline.regular(sensor.rate, [(0, len(values))])
            sensors.append(Sensor(sensor.name, sensor.channels, values, timing) if len(values) else None)
        return sensors

    def _windows(self, source: Any) -> tuple[list[Sensor | None], np.ndarray]:
        if isinstance(source, str | os.PathLike):
            source = read_recording(Path(source), self.how)
        is_recording = isinstance(source, Recording)
        sensors = select(self.plan.sensors, source.sensors, source.path) if is_recording else self._from_arrays(source)
        timelines = [sensor.timeline for sensor in sensors if sensor]
        return sensors, window_starts(timelines, self.plan.window, self.plan.step) if timelines else np.empty(0)

    def predict(self, source: Any) -> States:
        return self._classifier().classify(*self._windows(source))

    def stream(self, **options: Any) -> Stream:
        return Stream(self._classifier(), **options)

    def listener(self, name: str) -> SensorListener:
        return SensorListener(Timing(self._classifier, self.how, name), self.how, name)

    def feed(self, source: Any) -> list[np.ndarray]:
        sensors, starts = self._windows(source)
        for index in range(len(starts)):
            raw = self.plan.cut(sensors, starts[index : index + 1])
            if not Check(self.plan, None).reasons(raw):
                return self.plan.arrange(raw)
        raise UserError(f"{getattr(source, 'path', 'the input')}: has no window in which every sensor works")

    def predict_file(self, path: Path, sink: PictureSink, extent: Extent = "saved") -> Iterator[Row]:
        if not len(states := self.predict(path)):
            raise UserError(f"{path}: has no unbroken window of {self.plan.window:g} s")
        return self.deliver(states, path, sink, extent)

    def inputs(self, folder: Path) -> list[Path]:
        """A folder is one recording if its files are named after the model's sensors, or are as many as several."""
        names = [fold(sensor["name"]) for sensor in self.manifest.labels["sensors"]]
        found = []
        for parent in dict.fromkeys(path.parent for path in files_under(folder)):
            files = sensor_files(parent)
            named = [sum(name in fold(file.stem) for file in files) for name in names]
            is_one = max(named) == 1 or (len(files) == len(names) > 1 and not names[0].startswith("signal"))
            found += [parent] if is_one and not (len(files) > 1 and names == ["signal"]) else files
        return found

    def example(self) -> list[np.ndarray]:
        """One window of noise over each channel's training range, which passes the health checks."""
        rng, arrays = np.random.default_rng(0), []
        for sensor in self.plan.sensors:
            shape = int(np.ceil(self.plan.window * sensor.rate)), len(sensor.channels)
            arrays.append(rng.uniform(sensor.limits.lowest, sensor.limits.highest, shape).astype(np.float32))
        return arrays
