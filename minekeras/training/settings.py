"""From what the user asked for to the settings of a run. It imports no TensorFlow, so mistakes show at once."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

from minekeras.contracts.options import TEACHER, WEIGHTS, Option, checked_options
from minekeras.contracts.spec import NETWORK, RANDOM, TaskSpec
from minekeras.errors import UserError
from minekeras.runs.folder import find_run
from minekeras.runs.manifest import Manifest, Settings
from minekeras.tasks import read_manifest

BUDGET_OPTIONS = (
    Option("epochs", int, "stop after this many passes over the data", (1, 1_000_000)),
    Option("steps", int, "stop after this many updates", (1, 10**9)),
    Option(
        "minutes", float, "stop after this much wall-clock training; the schedule fits itself to it", (0.001, 10**6)
    ),
)
MICRO_BATCH = Option("micro_batch", int, "samples in one pass; lower it if memory runs out", (1, 65_536))
OWN_LOSS = "compiled_loss"  # The key in `Settings.options` that names a loss which the user compiled the model with.
_LENT = ("batch_size", "learning_rate", "size", "micro_batch")
NO_BUDGET: dict[str, Any] = dict.fromkeys(option.name for option in BUDGET_OPTIONS)
SETTING_OPTIONS = (
    *BUDGET_OPTIONS,
    Option("batch_size", int, "samples in one update", (1, 65_536)),
    MICRO_BATCH,
    Option("learning_rate", float, "the highest learning rate", (1e-12, 1e30)),
    Option("size", int, "the working size: for images, the longer side in pixels", (16, 4096)),
    Option(
        "recipe", str, "'paper' takes the paper's optimiser, rate, batch, size and epochs", choices=("default", "paper")
    ),
    Option(
        "precision",
        str,
        "arithmetic in training; 'auto' is 16-bit where the hardware is faster at it",
        choices=("auto", "float32", "mixed_bfloat16", "mixed_float16"),
    ),
)
TRAINER_OPTIONS = (
    Option("tensorboard", bool, "log curves and pictures into RUN/tensorboard"),
    Option("keep_checkpoints", bool, "also keep the weights of every validation, in RUN/checkpoints"),
    Option("open_port", bool, "with TF_CONFIG: let TensorFlow open its port, without a password, on every interface"),
)


def _sort_options(spec: TaskSpec, model: str, given: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The checked options in three groups: the trainer's, the model's and the task's."""
    groups = (SETTING_OPTIONS, spec.model(model).switches, (*spec.data_options, *spec.train_options))
    checked = checked_options(given, [option for group in groups for option in group], f"{spec.name} {model}")
    return [{option.name: checked[option.name] for option in group if option.name in checked} for group in groups]


def new_settings(
    spec: TaskSpec, model: str, given: Mapping[str, Any], init: str | None = None, parent: Manifest | None = None
) -> Settings:
    """The recipe with the user's choices laid over it. A model to start from lends its switches."""
    general, switches, options = _sort_options(spec, model, given)
    recipe = spec.paper_settings if general.get("recipe") == "paper" else spec.model(model).settings
    if general.keys() & NO_BUDGET:
        recipe = replace(recipe, **NO_BUDGET)
    if spec.model(model).solved:
        general |= {**NO_BUDGET, "epochs": 1, "precision": "float32"}
    backbone = spec.model(model).backbone
    lent = parent.settings.switches if parent else backbone if switches.items() <= backbone.items() else {}
    return replace(
        recipe,
        **general,
        init=init,
        switches={**recipe.switches, **lent, **switches},
        options={**recipe.options, **options},
    )


def paths_in(spec: TaskSpec, settings: Settings) -> dict[str, str]:
    """The settings that may name a folder, by name. Those that do are made absolute."""
    named = {option.name: settings.options.get(option.name) for option in spec.train_options if option.is_path}
    named["init"] = settings.init
    return {name: os.path.abspath(path) if Path(path).exists() else path for name, path in named.items() if path}  # noqa: PTH100


def _with_paths(settings: Settings, paths: Mapping[str, str]) -> Settings:
    options = {name: paths.get(name, value) for name, value in settings.options.items()}
    return replace(settings, init=paths.get("init", settings.init), options=options)


def without_folders(spec: TaskSpec, manifest: Manifest) -> Manifest:
    """The manifest as it is written. It is passed on, so a path keeps only its last part."""
    names = {name: PureWindowsPath(path).name for name, path in paths_in(spec, manifest.settings).items()}
    return replace(manifest, settings=_with_paths(manifest.settings, names))


def resumed_settings(
    spec: TaskSpec, manifest: Manifest, given: Mapping[str, Any], init: str | None, paths: Mapping[str, str]
) -> Settings:
    """The stored settings with their full `paths`. Only the budget, the arithmetic and a folder's place may change."""
    stored = _with_paths(manifest.settings, paths)
    general, switches, options = _sort_options(spec, manifest.model, given)
    general["init"], before = init, paths_in(spec, stored)
    for name, path in paths_in(spec, replace(stored, init=init, options=options)).items():
        if PureWindowsPath(path).name == PureWindowsPath(before.get(name, "")).name:
            stored = _with_paths(stored, {name: (general | options)[name]})
    free = {name: general.pop(name) for name in (*NO_BUDGET, "micro_batch", "precision") if name in general}
    require_same({**general, **switches, **options}, {**vars(stored), **stored.switches, **stored.options})
    if free.keys() & NO_BUDGET:
        stored = replace(stored, **NO_BUDGET)
    return replace(stored, **free)


def require_same(given: Mapping[str, Any], stored: Mapping[str, Any]) -> None:
    """Refuse to resume a run with a choice other than the one it began with."""
    for name, value in given.items():
        if value is not None and value != stored.get(name):
            before = "its default" if stored.get(name) is None else stored[name]
            raise UserError(f"cannot resume with {name} {value}: the run began with {before}. Start a new run instead")


def new_manifest(
    spec: TaskSpec,
    model: str | None,
    given: Mapping[str, Any],
    seed: int = 0,
    init: str | None = None,
    origin: Manifest | None = None,
) -> Manifest:
    """A manifest with all that does not depend on the data. `origin` is that of a model which is already made."""
    parent = origin
    if origin:
        if origin.task != spec.name:
            raise UserError(f"the model was made for {origin.task}, not for {spec.name}")
        switches = _sort_options(spec, model := origin.model, given)[1]
        for name in (name for name, value in switches.items() if value != origin.settings.switches.get(name)):
            raise UserError(f"the model is already built. Give {name} to `create_model`")
    if init is not None and init not in (RANDOM, *spec.model(model or "lite").pretrained):
        parent = read_manifest(find_run(init).manifest)
        if parent.task != spec.name or model not in (None, parent.model):
            raise UserError(f"--init {init}: is a {parent.task} {parent.model} model, and can only start one such")
    model = model or (parent.model if parent else "lite")
    if origin:  # It keeps what `create_model` was told, and what its run was trained with.
        kept = {name: value for name, value in vars(origin.settings).items() if name in _LENT}
        dropped = (NETWORK, OWN_LOSS, WEIGHTS.name, TEACHER.name) if origin.trained_on else (NETWORK, OWN_LOSS)
        kept |= {name: value for name, value in origin.settings.options.items() if name not in dropped}
        given = ({} if given.get("recipe") else kept) | {k: v for k, v in given.items() if v is not None}
        init = init or (RANDOM if origin.settings.init == RANDOM else None)
    settings = new_settings(spec, model, given, init, origin or parent)
    return Manifest(spec.name, model, [], {}, settings, seed, inherited=sorted(parent.trained_on) if parent else [])
