"""Opening a trained model."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import cv2

from minekeras.concurrency.parallel import WORKERS
from minekeras.contracts.options import checked_options
from minekeras.contracts.predictor import Predictor
from minekeras.inference.exported import open_network
from minekeras.inference.options import ENGINE_OPTIONS, TRUST_CHECK
from minekeras.io.files import PathLike, reading
from minekeras.runs.fields import require
from minekeras.runs.folder import find_run
from minekeras.runs.graph import Engine, name_outputs
from minekeras.runs.manifest import KIND, NOVELTY, Manifest
from minekeras.tasks import make_predictor, read_manifest, task_spec


def _check_outputs(manifest: Manifest, network: Engine, names: tuple[str, ...]) -> None:
    found = name_outputs(names, network.outputs)
    require(manifest.outputs in ({}, found), "outputs", f"does not describe the graph, which gives {found}")
    require(NOVELTY not in found or NOVELTY in manifest.trust, "trust.novelty", "is missing, though the graph gives it")


def load(model: PathLike, **options: Any) -> Predictor[Any]:
    """Open a model for prediction. This never imports TensorFlow, unless the model is a SavedModel.

    Args:
        model: A run folder, an export, or the name of a starter.
        **options: The flags of `predict` that belong to the task or the engine, such as `trust_check=False`.

    Returns:
        A predictor. Its `predict` takes a path or arrays, and gives the task's result. Threads may share it.

    Example:
        >>> faces = minekeras.simulate("segment", "faces", count=1)
        >>> result = minekeras.load("segment", trust_check=False).predict(faces / "images/simulated_00000.jpg")
        >>> result.mask.shape, list(result.fractions)
        ((384, 640), ['background', 'coal', 'gangue'])
    """
    run = find_run(model)
    manifest = read_manifest(run.manifest)
    spec = task_spec(manifest.task)
    how = {option.name: options.pop(option.name, None) for option in ENGINE_OPTIONS}
    options = checked_options(options, (*spec.data_options, *spec.predict_options, TRUST_CHECK), spec.name)
    run.verify(manifest)
    network = open_network(run, manifest.export, **checked_options(how, ENGINE_OPTIONS, "load"))
    spec.task().require_fit(manifest, network.inputs.values(), network.outputs.values(), run.path)
    with reading(run.manifest, KIND):
        _check_outputs(manifest, network, spec.task().outputs)
    predictor = make_predictor(manifest, network, options)
    predictor.run = run
    return predictor


@contextmanager
def for_workers[P: Predictor[Any]](predictor: P) -> Iterator[P]:
    """The predictor for `attempt_each`, whose workers fill the cores. Libraries' own threads would fight them."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        yield predictor.with_network(predictor.network.for_callers(WORKERS))
    finally:
        cv2.setNumThreads(before)
