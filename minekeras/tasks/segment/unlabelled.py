"""The batches of `segment` with unlabelled frames, or a teacher, or both."""

import time
import zlib
from contextlib import suppress

import numpy as np

from minekeras.console import say
from minekeras.errors import UserError
from minekeras.imaging.scaling import at_working_size
from minekeras.io.images import read_image
from minekeras.runs.graph import Engine
from minekeras.steps.pipeline import Batch, stacked
from minekeras.steps.teacher import Teacher, until
from minekeras.tasks.segment.augment import View, anchors
from minekeras.tasks.segment.distillation import Probe, cell_shares, cropped_features, patch_features
from minekeras.tasks.segment.pipeline import SegmentPipeline, exposed
from minekeras.tasks.segment.pseudo_labels import class_probabilities, corrected, sure_labels

ROUNDS = 4
FIRST_STEP, FIRST_EPOCH = 200, 30  # Until the labelled frames are learned, time is better spent on them.
ROUND_FRAMES = 300
UNLABELLED_SHARE = 0.5  # Of a batch.
MIXED_SHARE = 0.5
PROBE_FRAMES, MOST_TAUGHT = 48, 1000


class SemiSupervisedPipeline(SegmentPipeline):
    """Self-training: in each round the model labels whole frames, and then learns crops of them as of any other.

    A teacher's probe corrects those labels, and a batch then ends with {"features": the teacher's, for each crop}.
    Frames are numbered with the labelled first.
    """

    teacher_taps = (2, 5, 8)  # The last blocks add time, and nothing to the probe's score.

    def setup(self) -> None:
        super().setup()
        self.frames = self.cached(self._unlabelled_frame)
        self.lessons: dict[int, tuple[np.ndarray, np.ndarray]] = {}  # What the probe made of each frame.
        self.guesses: list[tuple[int, bytes, np.ndarray]] = []  # An unlabelled frame, its packed mask, and its aims.

    def _unlabelled_frame(self, index: int) -> tuple[np.ndarray, ...]:
        """As the model takes it and, last, as the segmenter gets it."""
        image = at_working_size(read_image(self.unlabelled[index].image), self.size)
        return (image, self.enhanced(image)) if self.manifest.preprocessing["enhancer"] else (image,)

    def consult(self, teacher: Teacher, deadline: float) -> None:
        count, rng, began = len(self.samples), np.random.default_rng([self.manifest.seed, 3]), time.monotonic()
        labelled, others = rng.permutation(count).tolist(), (count + rng.permutation(len(self.unlabelled))).tolist()

        def features(number: int) -> np.ndarray:
            frame = self.cache[number][0] if number < count else self.frames[number - count][-1]
            return patch_features(teacher, exposed(frame))

        first = until((began + deadline) / 2, labelled[:PROBE_FRAMES], "teacher, labelled frames", least=2)
        seen = {number: features(number) for number in first}
        shares = [cell_shares(self.cache[n][1], len(self.coding.classes), grid.shape) for n, grid in seen.items()]
        probe = Probe.fit(list(seen.values()), shares)
        self.lessons = {number: probe(seen.pop(number)) for number in list(seen)}
        rest = [*others, *labelled[len(self.lessons) :]][:MOST_TAUGHT]
        for number in until(deadline, rest, "teacher, other frames", least=0):
            with suppress(UserError):  # The file has gone since it was checked.
                self.lessons[number] = probe(features(number))
        took = time.monotonic() - began
        say(f"the teacher saw {len(self.lessons)} of {count + len(others)} frames in {took:.0f} s")

    def round_at(self, step: int, progress: float) -> int:
        ready = step >= max(FIRST_STEP, FIRST_EPOCH * self.examples / self.settings.batch_size)
        due = min(ROUNDS, int(progress * (ROUNDS + 1)))
        # Uncorrected, a model's errors feed on themselves. So it then has only the last round, when the rate is low.
        return due if ready and self.unlabelled and (self.lessons or due == ROUNDS) else 0

    def relabel(self, network: Engine, number: int, deadline: float) -> None:
        count, self.guesses = len(self.samples), []
        order = np.random.default_rng([self.manifest.seed, 4, number]).permutation(len(self.unlabelled)).tolist()
        chosen = [index for index in order if count + index in self.lessons or not self.lessons][:ROUND_FRAMES]
        for index in until(deadline, chosen, "labelling"):
            with suppress(UserError):
                probabilities = class_probabilities(network, self.frames[index][0])
                if self.lessons:
                    probabilities = corrected(probabilities, self.lessons[count + index][1])
                mask = sure_labels(probabilities)
                self.guesses.append((index, zlib.compress(mask.tobytes(), 1), anchors(mask)))

    def _example(self, index: int | None, rng: np.random.Generator) -> list[np.ndarray]:
        """A crop of a labelled frame or else of any guess, its labels, and with a teacher its features."""
        if index is None:
            index, packed, aims = self.guesses[rng.integers(len(self.guesses))]
            frame, index = self.frames[index][-1], len(self.samples) + index
            mask, dark = np.frombuffer(zlib.decompress(packed), np.uint8).reshape(frame.shape[:2]), self.is_dark(rng)
            dark = dark and not self.manifest.preprocessing["enhancer"]
        else:
            frame, mask, aims, dark = self.version(index, rng)
        view, lesson = View.random(mask.shape, aims, self.crop, rng), self.lessons.get(index)
        features = [cropped_features(lesson and lesson[0], view, mask.shape)] if self.lessons else []
        return [*self.augmented(frame, mask, view, dark, rng), *features]

    def make_batch(self, indices: np.ndarray, rng: np.random.Generator) -> Batch:
        if not (self.guesses or self.lessons):
            return super().make_batch(indices, rng)
        # Of the labelled frames, the same share as of the guesses takes part. So a batch of one has both in turn.
        guessed = (np.arange(len(indices)) + rng.random()) / len(indices) < UNLABELLED_SHARE * bool(self.guesses)
        examples = [
            self._example(None if g else i % len(self.samples), rng) for i, g in zip(indices, guessed, strict=True)
        ]
        for place in np.flatnonzero(guessed):
            if rng.random() < MIXED_SHARE:
                _paste(examples[-1 - place], examples[place], self.crop // 16, rng)
        images, labels, *features = stacked([tuple(each) for each in examples])
        return images, labels, *({"features": each} for each in features)


def _paste(source: list[np.ndarray], target: list[np.ndarray], cells: int, rng: np.random.Generator) -> None:
    """CutMix: copy one box of each of the source's maps into the target's."""
    size = rng.integers(max(1, cells // 3), max(1, cells * 3 // 4) + 1, 2)
    corner = rng.integers(0, cells - size + 1)
    for given, taken in zip(source, target, strict=True):
        (top, left), (bottom, right) = corner * len(given) // cells, (corner + size) * len(given) // cells
        taken[top:bottom, left:right] = given[top:bottom, left:right]
