"""A user's own model: built, checked against the task's input and output, and made functional."""

import inspect
import runpy
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np

from minekeras.console import say
from minekeras.contracts.spec import CUSTOM
from minekeras.errors import UserError
from minekeras.networks.calls import call_model
from minekeras.runs.graph import Pattern, matches, spelled
from minekeras.runs.manifest import Manifest
from minekeras.tasks import task_spec
from minekeras.training.job import OwnModel
from minekeras.training.task_model import TaskModel

Builder = Callable[..., keras.Model]
_PROBE = {"batch": 2, "height": 96, "width": 128}


def label(model: keras.Model | Builder | str) -> str:
    """What the manifest says of where the model came from. It names no folder."""
    if isinstance(model, str):
        return Path(model).name
    return "keras.Model" if isinstance(model, keras.Model) else getattr(model, "__name__", "builder")


def _from_file(name: str) -> Builder:
    """The function of "my.py:build". As in a script, the file may import those beside it."""
    file, _, function = name.rpartition(":")
    if not Path(file).is_file():
        raise UserError(f"--model {name}: there is no file {file}")
    sys.path.append(str(Path(file).resolve().parent))
    if not callable(builder := runpy.run_path(file, run_name="user_model").get(function)):
        raise UserError(f"--model {name}: the file has no function {function}")
    return builder


def _open_shape(pattern: Pattern) -> list[int | None]:
    return [size if isinstance(size, int) else None for size in pattern[1:]]


def build(model: keras.Model | Builder | str, manifest: Manifest) -> keras.Model:
    """The model itself, or what its builder makes. A builder gets those of the offered arguments that it names."""
    if isinstance(model, keras.Model):
        return model
    spec, builder = task_spec(manifest.task), _from_file(model) if isinstance(model, str) else model
    if not callable(builder):
        raise UserError(f"model must be a name, a keras.Model or a function that builds one, not {model!r}")
    offered = {"input_shape": tuple(_open_shape(spec.task().signature(manifest)[0][0]))}
    offered |= spec.training_of(manifest.model).builder_arguments(manifest) | manifest.settings.switches
    signature = inspect.signature(builder)
    asked = manifest.settings.switches if manifest.model == CUSTOM else {}  # Else the builder itself chose them.
    arguments = {name: value for name, value in offered.items() if name in signature.parameters}
    if any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values()):
        arguments |= {name: offered[name] for name in ("classes", *asked) if name in offered}
    try:
        signature.bind(**arguments | asked)
    except TypeError as error:
        raise UserError(f"{label(model)}: {error}. A builder may take: {', '.join(offered)}") from None
    keras.utils.set_random_seed(manifest.seed)
    if not isinstance(built := builder(**arguments), keras.Model):
        raise UserError(f"{label(model)}: must return a keras.Model, not {type(built).__name__}")
    return built


def _probe(network: keras.Model, takes: list[Pattern], gives: Pattern) -> str | None:
    """What is wrong with the output for random input. Shapes alone do not show a map's size, or a softmax."""
    sizes, rng, inputs = dict[object, Any](), np.random.default_rng(0), []
    for tensor, pattern in zip(network.inputs, takes, strict=True):
        shape = [size or _PROBE.get(str(axis), axis) for size, axis in zip(tensor.shape, pattern, strict=True)]
        sizes |= dict(zip(pattern, shape, strict=True))
        inputs.append(rng.uniform(0, 255, shape).astype(np.float32))
        if tensor.shape[0] or ("height" in gives and any(tensor.shape[1:3]) and "height" in pattern):
            return f"it takes only {spelled(tensor.shape)}. Leave the batch, and a map's height and width, as None"
    output = np.asarray(call_model(network, inputs)[0], np.float32)
    if not matches(output.shape, [sizes.get(axis, axis) if isinstance(axis, str) else axis for axis in gives]):
        return f"for {spelled(*(each.shape for each in inputs))} it gives {spelled(output.shape)}"
    if output.min() >= 0 and np.allclose(output.sum(axis=-1), 1, atol=1e-2):
        return "it gives probabilities, where logits are needed. Leave out the last softmax"
    return None


def checked(model: keras.Model, manifest: Manifest, own: bool) -> keras.Model:
    """A plain functional model of the same layers, or an error that says what the task expects.

    The manifest is made to fit it. A model that is the user's `own`, and not from `create_model`, is also tried out.
    """
    spec = task_spec(manifest.task)
    takes, gives = spec.task().signature(manifest)
    try:
        if not getattr(model, "inputs", None):  # A subclass, or a Sequential without an Input.
            inputs: Any = [keras.Input(_open_shape(each), name=f"input_{n}") for n, each in enumerate(takes)]
            model = keras.Model(inputs := inputs[0] if len(inputs) == 1 else inputs, model(inputs), name=model.name)
        sides = (model.inputs, model.outputs[:1] if own else model.outputs)
        network = keras.Model(*(side[0] if len(side) == 1 else side for side in sides), name=model.name)
        spec.task().require_fit(manifest, [x.shape for x in sides[0]], [x.shape for x in sides[1]], model.name)
        spec.training_of(manifest.model).adapt(network, manifest)
        fault = _probe(network, takes, gives) if own else None
    except UserError:
        raise
    except Exception as error:  # The user's code may raise anything.
        fault = f"it fails on that: {str(error).strip()}"
    if fault:
        raise UserError(f"{model.name}: must take {spelled(*takes)} and give {spelled(gives)}, but {fault}")
    return network


def own_model(model: keras.Model, manifest: Manifest) -> OwnModel:
    """What the trainer needs of a model. One that it would train wrongly is refused."""
    made = isinstance(model, TaskModel)
    network, loss = checked(model, manifest, own=not made), model.loss if model.compiled else None
    if not made and type(model).train_step is not keras.Model.train_step:
        raise UserError(f"{model.name}: has a train_step of its own, which `train` would not run. Use `model.fit`")
    if not network.trainable_weights:
        raise UserError(f"{model.name}: has no trainable weights")
    if made and (not model.compiled or model.step.has_own_loss):
        loss = None
    if model.compiled and model.optimizer and not (made and model.own_optimizer):
        say("note: `train` uses its own optimiser, not the compiled one. Set learning_rate=, or use a callback")
    return OwnModel(network, loss, made and model.assembled)
