"""From what the user asked for to the settings of a run. It imports no TensorFlow, so mistakes show at once."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from minekeras.contracts.options import Option, checked_options
from minekeras.contracts.spec import TaskSpec
from minekeras.errors import UserError
from minekeras.runs.manifest import Manifest, Settings

BUDGET_OPTIONS = (
    Option("epochs", int, "stop after this many passes over the data", (1, 1_000_000)),
    Option("steps", int, "stop after this many updates", (1, 10**9)),
    Option(
        "minutes", float, "stop after this much wall-clock training; the schedule fits itself to it", (0.001, 10**6)
    ),
)
MICRO_BATCH = Option("micro_batch", int, "samples in one pass; lower it if memory runs out", (1, 65_536))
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


def _sort_options(spec: TaskSpec, model: str, given: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The checked options in three groups: the trainer's, the model's and the task's."""
    groups = (SETTING_OPTIONS, spec.model(model).switches, (*spec.data_options, *spec.train_options))
    checked = checked_options(given, [option for group in groups for option in group], f"{spec.name} {model}")
    return [{option.name: checked[option.name] for option in group if option.name in checked} for group in groups]


def new_settings(
    spec: TaskSpec, model: str, given: Mapping[str, Any], init: str | None, parent: Manifest | None
) -> Settings:
    """The recipe with the user's choices laid over it. A model to start from lends its switches."""
    general, switches, options = _sort_options(spec, model, given)
    recipe = spec.paper_settings if general.get("recipe") == "paper" else spec.model(model).settings
    if general.keys() & NO_BUDGET:
        recipe = replace(recipe, **NO_BUDGET)
    if spec.model(model).solved:
        general |= {**NO_BUDGET, "epochs": 1, "precision": "float32"}
    lent = parent.settings.switches if parent else {}
    return replace(
        recipe,
        **general,
        init=init,
        switches={**recipe.switches, **lent, **switches},
        options={**recipe.options, **options},
    )


def resumed_settings(spec: TaskSpec, manifest: Manifest, given: Mapping[str, Any]) -> Settings:
    """The stored settings. Only the budget, and how the arithmetic is done, may be changed."""
    stored = manifest.settings
    general, switches, options = _sort_options(spec, manifest.model, given)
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
