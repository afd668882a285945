"""Opening the models to serve, and naming them."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from minekeras.contracts.options import checked_options
from minekeras.contracts.predictor import Predictor
from minekeras.deploy.server.signatures import Signatures
from minekeras.deploy.server.uploads import Uploads
from minekeras.errors import UserError
from minekeras.inference.loading import load
from minekeras.inference.options import ENGINE_OPTIONS, TRUST_CHECK
from minekeras.io.class_colours import class_colours
from minekeras.io.classes import hex_colour
from minekeras.io.files import PathLike
from minekeras.runs.folder import RunFolder, SavedModelFolder, find_run
from minekeras.runs.manifest import Manifest
from minekeras.tasks import task_spec


@dataclass(frozen=True)
class Served:
    """A model under its name, with its two ways in."""

    name: str
    version: str
    model: Predictor[Any]
    uploads: Uploads
    signatures: Signatures

    def describe(self) -> dict[str, Any]:
        """What clients are told of it. That includes no path and nothing of its training data."""
        manifest = self.model.manifest
        return {
            "name": self.name,
            "version": self.version,
            "task": manifest.task,
            "model": manifest.model,
            "summary": self.model.task.spec.summary,
            "classes": manifest.classes,
            "colours": [hex_colour(*colour) for colour in class_colours(manifest.classes)],
            "sensors": [
                {key: sensor[key] for key in ("name", "channels", "rate")}
                for sensor in manifest.labels.get("sensors", [])
            ],
            "upload": self.uploads.kind,
            "suffixes": sorted(self.uploads.suffixes),
        }


def _identity(run: RunFolder, manifest: Manifest) -> tuple[str, str]:
    """The name and version that TensorFlow Serving would give it. A link keeps its own name, so it can be repointed."""
    path = Path(os.path.abspath(run.path))  # noqa: PTH100
    if isinstance(run, SavedModelFolder) and path.name.isdecimal():
        return path.parent.name, str(int(path.name))
    return path.name, str(manifest.export.version if manifest.export else 1)


def open_models(
    models: PathLike | Iterable[PathLike], names: list[str] | None, options: Mapping[str, Any]
) -> dict[str, Served]:
    """Load each model with those of the options that its task knows."""
    models = [models] if isinstance(models, str | os.PathLike) else list(models)
    if not models:
        raise UserError("name at least one model to serve")
    runs = [find_run(model) for model in models]
    manifests = [Manifest.read(run.manifest) for run in runs]
    names = names or [_identity(*each)[0] for each in zip(runs, manifests, strict=True)]
    if len(names) != len(models):
        raise UserError(f"--names must give one name for each of the {len(models)} models")
    for name in names:
        if names.count(name) > 1:
            raise UserError(f"two models would be named {name}. Tell them apart with --names")
        if not re.fullmatch(r"[^/:]+", name) or not name.isprintable() or name in (".", ".."):
            raise UserError(f"{name!r} cannot be a model's name in a URL. Give it another with --names")
    piped = [bool(manifest.export and manifest.export.format == "jetson") for manifest in manifests]
    known = [
        (*(ENGINE_OPTIONS if bundle else ()), *spec.data_options, *spec.predict_options, TRUST_CHECK)
        for spec, bundle in zip((task_spec(manifest.task) for manifest in manifests), piped, strict=True)
    ]
    options = checked_options(options, (option for each in known for option in each), f"serving {', '.join(names)}")
    served = {}
    for name, model, own in zip(names, models, known, strict=True):
        loaded = load(model, **{option.name: options[option.name] for option in own if option.name in options})
        served[name] = Served(
            name, _identity(loaded.run, loaded.manifest)[1], loaded, Uploads(loaded), Signatures(loaded)
        )
    return served
