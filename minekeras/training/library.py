"""minekeras as a Keras library: compiled models, and `tf.data` pipelines for them."""

import inspect
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from tempfile import gettempdir
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from minekeras.contracts.options import SEED
from minekeras.contracts.scanning import scan
from minekeras.contracts.spec import CUSTOM, RANDOM
from minekeras.errors import UserError
from minekeras.io.files import PathLike
from minekeras.runs.folder import find_run
from minekeras.tasks import read_manifest, task_spec
from minekeras.training import custom
from minekeras.training.data import read_data
from minekeras.training.models import import_layers, load_model, start_from_backbone
from minekeras.training.settings import new_manifest
from minekeras.training.task_model import TaskModel

import_layers()  # So that `keras.saving.load_model` reads whatever these functions made.


def create_model(
    task: str,
    name: str = "lite",
    *,
    classes: int | Sequence[str] | None = None,
    data: PathLike | None = None,
    pretrained: bool = True,
    **options: Any,
) -> keras.Model:
    """A functional model, compiled with its own optimiser, loss and metrics.

    Args:
        task: Such as "segment".
        name: One of `list_models(task)`.
        classes: How many there are, or their names. The default is the data's, or else the builder's.
        data: A data set's folder, for what only the data can say: classes, sensors, anchors and sizes.
        pretrained: Start from the package's backbone, if there is one for this model and width.
        **options: The model's switches, such as `width`; other arguments of its builder, such as `input_shape` or a
            block of your own; and options of `train`, such as `learning_rate`.

    Returns:
        A `keras.Model` for `fit` on `make_dataset`, or for `train`.

    Example:
        >>> minekeras.create_model("segment", classes=3, width=4).output_shape
        (None, None, None, 3)
    """
    spec = task_spec(task)
    if name == CUSTOM:
        raise UserError(f"a model of your own needs no `create_model`. {task}'s models are: {', '.join(spec.models)}")
    builder = resolve_name(spec.model(name).builder)
    accepted, switches = inspect.signature(builder).parameters, {each.name for each in spec.model(name).switches}
    own = {k: v for k, v in options.items() if k in accepted and (callable(v) or k not in switches | {"size"})}
    given = {key: value for key, value in options.items() if key not in own}
    manifest = new_manifest(spec, name, given, init=None if pretrained else RANDOM)
    arguments = {"size": options["size"]} if options.get("size") and "size" in accepted else {}
    if data is not None:
        read_data(spec, data, manifest, None, quiet=True, labelled_only=True)
        arguments = spec.training_of(name).builder_arguments(manifest)
        manifest.split = {}  # It has learned nothing yet.
    if classes is not None or (data is None and "classes" in accepted):
        classes = (accepted["classes"].default or 2) if classes is None else classes
        names = [str(each) for each in (range(classes) if isinstance(classes, int | np.integer) else classes)]
        if "classes" not in accepted or not names or len(manifest.classes) not in (0, len(names)):
            raise UserError(f"classes={classes!r} does not fit: {f'the data has {manifest.classes}' if data else task}")
        manifest.classes, arguments["classes"] = manifest.classes or names, len(names)
    model = TaskModel(builder(**arguments | manifest.settings.switches | own), manifest)
    if pretrained:
        start_from_backbone(model, manifest)
    model.compile()
    return model


def make_dataset(
    task: str,
    data: PathLike,
    *,
    model: keras.Model | str | None = None,
    split: str = "train",
    batch_size: int | None = None,
    seed: int = 0,
    **options: Any,
) -> tf.data.Dataset:
    """One epoch of a data set, as batches of `(x, y)`. It is read, split and augmented as `train` does it.

    Args:
        task: Such as "segment".
        data: The data set's folder.
        model: The model that the batches are for, or its name (default "lite"). One that does not fit is refused.
        split: "train", which is shuffled and augmented anew on each pass; "val"; or "test".
        batch_size: The default is the model's recipe's.
        seed: Of the order and the augmentation.
        **options: The task's options of `train`, such as `crop` and `size`.

    Returns:
        A finite `tf.data.Dataset`. `x` is float32; `docs/keras.md` has the shapes of `x` and `y`.

    Example:
        >>> data = minekeras.simulate("segment", "data", count=4)
        >>> images, masks = next(iter(minekeras.make_dataset("segment", data, batch_size=2, crop=32)))
        >>> tuple(images.shape), tuple(masks.shape)
        ((2, 32, 32, 3), (2, 32, 32))
    """
    if split not in ("train", "val", "test"):
        raise UserError(f'split must be "train", "val" or "test", not {split!r}')
    spec, origin, named = task_spec(task), getattr(model, "manifest", None), not isinstance(model, keras.Model)
    if not getattr(model, "assembled", False) and any(each.name == "exposure" for each in spec.train_options):
        options = {"exposure": False, **options}
    given = {**options, "batch_size": batch_size}
    manifest = new_manifest(spec, model if named else CUSTOM, given, SEED.checked(seed), origin=origin)
    parts = read_data(spec, data, manifest, None, quiet=True, labelled_only=True)
    samples = parts.training if split == "train" else parts.validation
    if split == "test":
        samples = scan(parts.task, data, manifest.settings.options, _test_split, manifest).splits["test"]
    network = None if named else custom.checked(model, manifest, own=False)
    training = spec.training_of(manifest.model)
    pipeline = training.pipeline(network, manifest, samples, Path(gettempdir()), training=split == "train")
    as_float = tf.autograph.experimental.do_not_convert(lambda x, y: (tf.nest.map_structure(_float32, x), y))
    return pipeline.epoch().map(as_float)


def _float32(tensor: tf.Tensor) -> tf.Tensor:
    return tf.cast(tensor, tf.float32)


def _test_split(present: Collection[str]) -> list[str]:
    if "test" not in present:
        raise UserError("the data has no test/")
    return ["test"]


def load_keras(run: PathLike, custom_objects: Mapping[str, Any] | None = None) -> keras.Model:
    """A run's Keras model with its best weights, compiled as `create_model` compiles. It runs no code from the run.

    Args:
        run: A run folder, or the name of a starter model.
        custom_objects: The classes of layers of your own, by name, unless Keras has them registered.

    Returns:
        A functional `keras.Model`. It takes raw input, such as RGB from 0 to 255.

    Example:
        >>> minekeras.load_keras("texture").input_shape
        (None, None, None, 3)
    """
    folder = find_run(run)
    model = TaskModel(load_model(folder, custom_objects), read_manifest(folder.manifest), assembled=True)
    model.compile()
    return model
