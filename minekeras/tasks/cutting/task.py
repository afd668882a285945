"""The runtime half of `cutting`."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from minekeras.contracts.task import Task
from minekeras.datasets.dataset import Choice, Dataset
from minekeras.errors import UserError
from minekeras.io.files import passed_over
from minekeras.io.signals.instruments import READERS
from minekeras.io.signals.recording import Recording, holds_samples, read_recording, sensor_files
from minekeras.runs.graph import Pattern
from minekeras.runs.manifest import Manifest, Settings
from minekeras.tasks.cutting import data, simulator, splits
from minekeras.tasks.cutting.data import LabelledRecording
from minekeras.tasks.cutting.manifest import Labels, check_sizes
from minekeras.tasks.cutting.plan import Plan
from minekeras.tasks.cutting.predictor import CuttingPredictor, reading_for
from minekeras.tasks.cutting.rig import Expected
from minekeras.tasks.cutting.scoring import CuttingScorer
from minekeras.tasks.cutting.windowing import make_plan
from minekeras.tasks.cutting.windows import WINDOW


class CuttingTask(Task[LabelledRecording]):
    """Classification of windows from any number of sensors."""

    predictor = CuttingPredictor
    preprocessing_type, labels_type = Plan, Labels
    suffixes = frozenset(READERS)

    def scan(
        self, root: Path, choose: Choice, options: Mapping[str, Any], manifest: Manifest | None = None
    ) -> Dataset[LabelledRecording]:
        return data.scan(root, choose, reading_for(options, manifest), manifest.classes if manifest else None)

    def inspect(self, path: Path, options: Mapping[str, Any]) -> dict[str, Any] | None:
        if not data.is_unlabelled(path):
            return None
        recording, files = read_recording(path, reading_for(options, None)), sensor_files(path)
        return {
            "sensors": [sensor.summary() for sensor in recording.sensors],
            "clock": recording.clock,
            "unread": [*recording.unread, *(passed_over(path, files.__contains__) if path.is_dir() else ())],
        }

    def reads(self, path: Path) -> bool:
        return path.suffix.lower() in self.suffixes or holds_samples(path)

    def describe(self, samples: Sequence[LabelledRecording], dataset: Dataset[LabelledRecording]) -> dict[str, Any]:
        seconds = dict.fromkeys(dataset.classes, 0.0)
        for span in (span for sample in samples for span in sample.spans):
            seconds[span.label] += span.end - span.start
        recordings = Counter(label for sample in samples for label in {span.label for span in sample.spans})
        total, units = sum(seconds.values()), defaultdict[str, set[str]](set)
        for channel, unit in (pair for sample in samples for pair in sample.units):
            units[channel].add(unit)
        return {
            "seconds": total,
            "class_shares": {name: value / (total or 1) for name, value in seconds.items()},
            "recordings": {name: recordings[name] for name in dataset.classes},
            **dataset.labels,
            "units": {channel: " or ".join(sorted(found)) for channel, found in units.items()},
            "gaps": sum(sample.gaps for sample in samples),
        }

    def hold_out(
        self, samples: Sequence[LabelledRecording], seen: Collection[str], settings: Settings
    ) -> tuple[list[LabelledRecording], list[LabelledRecording]]:
        return splits.hold_out(samples, seen, settings.options.get("window", WINDOW))

    def plan(
        self, samples: Sequence[LabelledRecording], dataset: Dataset[LabelledRecording], model: str, settings: Settings
    ) -> dict[str, Any]:
        if settings.size:
            raise UserError("cutting has no --size. Set --window in seconds")
        rig = [Expected(**sensor) for sensor in dataset.labels["sensors"]]
        return asdict(make_plan(samples, rig, self.spec.model(model).paper is not None, settings.options))

    def check_manifest(self, manifest: Manifest) -> None:
        super().check_manifest(manifest)
        check_sizes(manifest)

    def signature(self, manifest: Manifest) -> tuple[list[Pattern], Pattern]:
        plan, logits = Plan.read(manifest.preprocessing), ("batch", len(manifest.classes))
        if plan.audio:
            return [("batch", "samples", "channels")], logits
        return [("batch", sensor.samples, len(sensor.channels)) for sensor in plan.sensors], logits

    def scorer(
        self, dataset: Dataset[LabelledRecording], options: Mapping[str, Any], manifest: Manifest | None
    ) -> CuttingScorer:
        return CuttingScorer(dataset.classes)

    def source(self, sample: LabelledRecording) -> Recording:
        return sample.read()

    def simulate(self, out: Path, count: int, seed: int, **options: Any) -> None:
        simulator.write_dataset(out, count, seed)
