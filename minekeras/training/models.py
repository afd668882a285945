"""Building a run's Keras model, and giving it its first weights."""

import zipfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import keras

from minekeras.contracts.spec import BACKBONE, CUSTOM, NETWORK, RANDOM
from minekeras.errors import UserError
from minekeras.io.files import reading
from minekeras.io.writing import atomic
from minekeras.networks.backbone import HEAD, load_backbone
from minekeras.networks.foreign import foreign_classes, saveable
from minekeras.runs.folder import RunFolder, find_run
from minekeras.runs.manifest import Manifest
from minekeras.tasks import TASKS, read_manifest, task_spec


class NeedsUsersCode(UserError):
    """A model has layers that this process does not know."""


def import_layers() -> None:
    """Register the layers of every task, as a run may hold another task's model."""
    for builder in {model.builder for task in TASKS for model in task_spec(task).models.values()}:
        resolve_name(builder)


def build_model(manifest: Manifest, network: keras.Model | None = None) -> keras.Model:
    """The manifest's whole model: around a user's `network`, or else with random weights."""
    spec = task_spec(manifest.task)
    training = spec.training_of(manifest.model)
    if network is None:
        builder = resolve_name(spec.model(manifest.model).builder)
        network = builder(**training.builder_arguments(manifest), **manifest.settings.switches)
    return training.assemble(network, manifest)


def save_model(model: keras.Model, path: Path) -> None:
    """Write a `.keras` file atomically."""
    with atomic(path) as scratch, saveable(model):
        model.save(scratch)


def load_model(run: RunFolder, custom_objects: Mapping[str, Any] | None = None, verify: bool = True) -> keras.Model:
    """A run's Keras model. Keras's safe mode keeps it from running code that the file holds."""
    manifest = read_manifest(run.manifest)
    manifest.require_run(run.path)
    if verify and manifest.status != "training":
        run.verify(manifest, run.keras)
    import_layers()
    with reading(run.require(run.keras), "a Keras model"):
        zipfile.ZipFile(run.keras).close()  # Keras would say of a cut-off file that it is not there.
        try:
            model = keras.saving.load_model(run.keras, custom_objects, compile=False)
        except (TypeError, ValueError, NotImplementedError) as error:
            if made_by := manifest.settings.options.get(NETWORK):
                raise NeedsUsersCode(
                    f"{run.keras}: has layers of your own, from {made_by}. To resume, give the model again; "
                    "to load it, give their classes as custom_objects"
                ) from error
            raise
    inputs, outputs = ([tensor.shape for tensor in side] for side in (model.inputs, model.outputs))
    task_spec(manifest.task).task().require_fit(manifest, inputs, outputs, run.keras)
    return model


def start_from_backbone(model: keras.Model, manifest: Manifest) -> None:
    """Give a new model the package's pretrained weights, if there are some for its shape, and record that."""
    task_spec(manifest.task).training_of(manifest.model).start(model, manifest)
    if task_spec(manifest.task).model(manifest.model).fits_backbone(manifest.settings):
        if takes_rgb := model.input_shape[-1] == 3:
            load_backbone(model, manifest.task)
        manifest.settings = replace(manifest.settings, init=BACKBONE if takes_rgb else RANDOM)


def initialise(model: keras.Model, manifest: Manifest) -> None:
    """Load borrowed layers, and the weights that `--init` names or else a backbone's.

    The head stays random if the classes differ.
    """
    spec, init = task_spec(manifest.task), manifest.settings.init
    borrowed, pretrained = spec.training_of(manifest.model).borrowed(manifest), spec.model(manifest.model).pretrained
    for name, owner in borrowed.items():
        model.get_layer(name).set_weights(load_model(find_run(owner), verify=False).get_weights())
    if init in (None, BACKBONE) and NETWORK not in manifest.settings.options:  # A user's model keeps its weights.
        start_from_backbone(model, manifest)
    if init in (None, BACKBONE, RANDOM):
        return
    if init in pretrained:
        resolve_name(pretrained[init])(model)
        return
    run = find_run(init)
    source = {layer.name: layer.get_weights() for layer in load_model(run, foreign_classes(model), verify=False).layers}
    if manifest.model == CUSTOM:  # Keras numbers unnamed layers anew each time, so their order counts.
        names = (layer.name for layer in model.layers if layer.weights)
        source = dict(zip(names, filter(None, source.values()), strict=False))
    same_classes = Manifest.read(run.manifest).classes == manifest.classes
    for layer in model.layers:
        if not layer.weights or layer.name in borrowed or (layer.name.startswith(HEAD) and not same_classes):
            continue
        weights = source.get(layer.name, [])
        if [array.shape for array in weights] != [tuple(variable.shape) for variable in layer.weights]:
            raise UserError(f"--init {init}: its layer {layer.name} does not fit. Keep that model's width and switches")
        layer.set_weights(weights)
