"""Learning from unlabelled images, whose classes a teacher or the model itself guesses."""

import time
from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from minekeras.console import say
from minekeras.imaging.scaling import resize
from minekeras.io.images import read_image
from minekeras.runs.graph import Engine
from minekeras.steps.pipeline import Batch
from minekeras.steps.teacher import Teacher, until
from minekeras.tasks.texture.discriminant import discriminant, moments
from minekeras.tasks.texture.geometry import dinov2_frame
from minekeras.tasks.texture.models.large import TAPS
from minekeras.tasks.texture.pipeline import TexturePipeline, in_turns

GUESSED_SHARE = 0.6  # Of a batch, at most.
CONFIDENT = 0.8  # The least probability at which a model's own answer is taken as a label.
ROUNDS, FIRST_STEP = (0.3, 0.6), 90  # The shares of the budget after which it answers, and the fewest steps.
_AT_ONCE = 8
_FEWEST = 8  # Labelled images of each class that the teacher sees, however little time there is.


class GuessingPipeline(TexturePipeline):
    """A share of each batch is unlabelled images, each with a class that is drawn from its guessed probabilities.

    Their indices follow those of the samples.
    """

    teacher_taps = TAPS

    def setup(self) -> None:
        super().setup()
        # A whole frame among patches has no one class.
        largest = 4 * np.prod(self.manifest.preprocessing["frame"])
        indices = range(len(self.samples), len(self.samples) + len(self.unlabelled))
        self.pool = [index for index in indices if self.cache[index][0][..., 0].size <= largest]
        if frames := len(indices) - len(self.pool):
            say(f"warning: {frames} unlabelled images are left out, as they are far larger than the labelled ones")
        self.guesses: dict[int, np.ndarray] = {}

    def read(self, index: int) -> np.ndarray:
        beyond = index - len(self.samples)
        return super().read(index) if beyond < 0 else read_image(self.unlabelled[beyond].image)

    def consult(self, teacher: Teacher, deadline: float) -> None:
        """The guesses are `dinov2`'s. Its head is solved on the labelled images for at most half of the time."""
        if not self.pool:
            say("note: the teacher labels the images in unlabelled/, and there are none to use")
            return
        classes, frame = len(self.manifest.classes), dinov2_frame(self.manifest.preprocessing["patch"])

        def batches(indices: Sequence[int]) -> list[list[int]]:
            return [list(indices[start : start + _AT_ONCE]) for start in range(0, len(indices), _AT_ONCE)]

        def features(indices: list[int]) -> np.ndarray:
            patches, tokens = teacher(np.stack([resize(self.cache[index][0], *frame) for index in indices]))
            return np.hstack([np.split(tokens, len(TAPS), axis=1)[-1], patches.mean(axis=(1, 2))])

        rng, halfway = np.random.default_rng(self.manifest.seed), (time.monotonic() + deadline) / 2
        labelled = until(
            halfway, batches(in_turns(self.truth, rng).tolist()), "teaching", _FEWEST * classes // _AT_ONCE
        )
        sums = sum(np.asarray(moments(features(batch), self.truth[batch], classes)) for batch in labelled)
        kernel, bias = map(np.asarray, discriminant(sums, classes))
        for batch in until(deadline, batches(rng.permutation(self.pool).tolist()), "labelling"):
            self.guesses |= zip(batch, softmax((features(batch) @ kernel + bias).astype(float), axis=1), strict=True)

    def round_at(self, step: int, progress: float) -> int:
        ready = self.pool and step >= FIRST_STEP and not self.options.get("teacher")
        return sum(progress >= share for share in ROUNDS) if ready else 0

    def relabel(self, network: Engine, number: int, deadline: float) -> None:
        """The guesses are those of the model's own answers that it is sure of."""
        self.guesses, rng = {}, np.random.default_rng([self.manifest.seed, 4, number])
        for index in until(deadline, rng.permutation(self.pool).tolist(), "labelling"):
            probabilities = softmax(network(self.cache[index][0][None].astype(np.float32))[0][0])
            if probabilities.max() >= CONFIDENT:
                self.guesses[index] = np.eye(len(probabilities))[probabilities.argmax()]

    def make_batch(self, indices: np.ndarray, rng: np.random.Generator) -> Batch:
        share = min(GUESSED_SHARE, len(self.guesses) / (len(self.guesses) + len(self.samples)))
        if not (count := min(len(indices) - 1, rng.binomial(len(indices), share)) if self.guesses else 0):
            return super().make_batch(indices, rng)
        images, labels = super().make_batch(indices[count:], rng)
        drawn = rng.choice(list(self.guesses), count).tolist()
        guessed = [rng.choice(len(self.guesses[index]), p=self.guesses[index]) for index in drawn]
        more = np.stack([self.example(index, rng) for index in drawn])
        return np.concatenate([images, more]), np.concatenate([labels, np.array(guessed, labels.dtype)])
