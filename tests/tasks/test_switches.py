"""A row of an ablation means something only if its module learns and acts. This asks that of every switch."""

from functools import cache
from inspect import signature
from pkgutil import resolve_name

import keras
import numpy as np
import pytest
import tensorflow as tf
from tiny import switches

from minekeras.networks.calls import call_model
from minekeras.tasks import TASKS, task_spec
from minekeras.workflows.reproduce.jobs import paper_jobs

SIDES = {"fullscale_unet": 96, "retinex_transformer": 48}  # Their crops at `cpu` scale. The others need only 32.
# The four cutting networks share their blocks, and `laser` has the models of `segment`.
MODELS = [
    (task, name)
    for task in TASKS
    for name, model in task_spec(task).models.items()
    if model.paper and task not in ("laser", "detect") and name not in ("cnn6", "densenet")
]
VALUES = {
    (task, name, option.name): option.choices or (False, True)
    for task, name in MODELS
    for option in task_spec(task).model(name).switches
    if option.choices or option.kind is bool
}


@cache
def built(task, name, **changes):
    keras.utils.set_random_seed(0)
    narrow = switches(task, name) | {"cutting": {"width": 16}, "enhance": {"width": 8}}.get(task, {})
    model = resolve_name(task_spec(task).model(name).builder)(**narrow, **changes)
    rng = np.random.default_rng(0)
    # A gate that starts shut, as self-attention's does, opens in the first step. So all zeros are moved.
    model.set_weights(
        [each if each.any() else rng.uniform(0, 0.1, each.shape) + (each.ndim == 0) for each in model.get_weights()]
    )
    return model


def inputs_of(model):
    rng = np.random.default_rng(0)
    shapes = [[2, *(size or SIDES.get(model.name, 32) for size in tensor.shape[1:])] for tensor in model.inputs]
    return [(rng.uniform(0, 255, each) if len(each) == 4 else rng.normal(size=each)).astype("f4") for each in shapes]


@cache
def idle_weights(model):
    """The kernels with a tap that gets no gradient."""
    with tf.GradientTape() as tape:
        output = call_model(model, inputs_of(model), training=True)[0]
        loss = tf.reduce_sum(output * np.random.default_rng(1).normal(size=output.shape).astype("f4"))
    kernels = [weight for weight in model.trainable_weights if len(weight.shape) > 1]
    gradients = tape.gradient(loss, kernels, unconnected_gradients="zero")
    taps = (np.abs(gradient).max(axis=(-2, -1)) for gradient in gradients)
    return [kernel.path for kernel, most in zip(kernels, taps, strict=True) if not most.min() > 1e-6 * most.max()]


def weighted_layers(model):
    return {layer.name: layer for layer in model.layers if layer.weights and not isinstance(layer, keras.Model)} | {
        f"{part.name}/{name}": layer
        for part in model.layers
        if isinstance(part, keras.Model)
        for name, layer in weighted_layers(part).items()
    }


@pytest.mark.parametrize(("task", "name", "switch"), VALUES)
def test_each_value_of_a_switch_learns_on_every_tap_and_changes_the_output(task, name, switch):
    outputs, shared = [], {}
    default = signature(resolve_name(task_spec(task).model(name).builder)).parameters.get(switch)
    for value in VALUES[task, name, switch]:
        model = built(task, name, **({} if default and value == default.default else {switch: value}))
        for label, layer in weighted_layers(model).items():  # So that nothing differs but the module.
            layer.set_weights(shared.setdefault((label, *(w.shape for w in layer.weights)), layer.get_weights()))
        if task_spec(task).model(name).solved:  # It has no gradient, and its head is empty until it is solved.
            model = keras.Model(model.input, model.get_layer("codes").output)
        else:
            assert idle_weights(model) == []
        output = np.array(call_model(model, inputs_of(model), training=True)[0])
        for other in (each for each in outputs if each.shape == output.shape):
            assert np.abs(output - other).mean() > 0.01 * other.std()
        outputs.append(output)


def test_the_audit_finds_the_taps_that_a_small_crop_leaves_in_the_padding():
    model = built("segment", "fullscale-unet", input_shape=(64, 64, 3))
    assert idle_weights(model) == ["attention_rate4_conv/kernel"]


@pytest.mark.parametrize(
    ("paper", "task", "name", "scale"),
    [
        ("enhance-and-segment", "segment", "fullscale-unet", "cpu"),
        ("enhance-and-segment", "segment", "pspnet", "cpu"),
        ("enhance-and-segment", "segment", "deeplabv3plus", "cpu"),
        ("enhance-and-segment", "segment", "deeplabv3plus", "paper"),
        ("laser-rceau-net", "laser", "deeplabv3plus", "cpu"),
        (None, "segment", "deeplabv3plus", None),
    ],
)
def test_every_dilated_tap_sees_the_crop_of_its_recipe(paper, task, name, scale):
    spec = task_spec(task)
    options = spec.paper_settings.options if scale == "paper" else spec.model(name).settings.options
    if scale == "cpu":
        found = next(job.scale for job in paper_jobs(paper, scale) if job.spec is spec)
        options = found.train[task] | found.own.get(name, {})
    own = {"dilation": options["dilation"]} if "dilation" in options else {}
    model = built(task, name, input_shape=(options["crop"], options["crop"], 3), **own)
    dilated = [layer for layer in model.layers if max(getattr(layer, "dilation_rate", [1])) > 1]
    assert dilated and [layer.name for layer in dilated if layer.dilation_rate[0] >= layer.input.shape[1]] == []
