"""An export is passed on, so its manifest names none of the user's folders."""

from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Any

from minekeras.contracts.spec import TaskSpec
from minekeras.runs.folder import starter_names
from minekeras.runs.manifest import Manifest

WITHHELD = "(withheld)"


def without_folders(manifest: Manifest, spec: TaskSpec) -> Manifest:
    """The manifest without the free text among its settings, any of which may be a path. Only training reads it."""
    options = [*spec.data_options, *spec.train_options]
    public = {"none", *starter_names()}
    for model in spec.models.values():
        options += model.switches
        public.update(model.pretrained)
    public.update(choice for option in options for choice in option.choices)

    def shown(value: Any) -> Any:
        return WITHHELD if isinstance(value, str) and value not in public else value

    old = manifest.settings
    settings = replace(
        old,
        init=shown(old.init),
        switches={name: shown(value) for name, value in old.switches.items()},
        options={name: shown(value) for name, value in old.options.items()},
    )
    return replace(manifest, model=PureWindowsPath(manifest.model).name, settings=settings)
