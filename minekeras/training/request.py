"""From what the user asked for to a checked manifest, data and model."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

from minekeras.contracts.options import SEED
from minekeras.contracts.spec import CUSTOM, NETWORK, TaskSpec
from minekeras.errors import UserError
from minekeras.io.files import PathLike
from minekeras.runs.folder import RunFolder
from minekeras.runs.manifest import Manifest
from minekeras.tasks import read_manifest
from minekeras.training.data import TrainingData, read_data
from minekeras.training.job import OwnModel
from minekeras.training.settings import OWN_LOSS, new_manifest, paths_in, require_same, resumed_settings
from minekeras.training.state import State

_CHANGED = "cannot resume, as {} has changed or gone since the run began"
_NOT_THE_CHIEFS = "{} is missing or differs from the chief's. Every worker needs the same data"


def needing_tensorflow(module: str) -> Any:
    """Import a module of this package that needs TensorFlow."""
    try:
        import_module("minekeras.networks")  # It mutes what TensorFlow prints before any log level applies.
        return import_module(f"minekeras.{module}")
    except ModuleNotFoundError as error:
        raise UserError(f"training needs {error.name}, which a prediction-only install lacks") from error


@dataclass(frozen=True)
class Request:
    """What the user asked for. The model is a `name`, or the user's `code`: a model, a builder or "my.py:build"."""

    spec: TaskSpec
    data: PathLike
    name: str | None
    code: Any
    seed: int | None
    init: str | None
    options: dict[str, Any]

    def new(self) -> tuple[Manifest, TrainingData, State, OwnModel | None]:
        """A new run, checked as far as it can be before it trains."""
        seed, own = SEED.checked(self.seed or 0), None

        def planned(origin: Manifest | None, quiet: bool = False) -> tuple[Manifest, TrainingData]:
            name = self.name if self.code is None else CUSTOM
            manifest = new_manifest(self.spec, name, self.options, seed, self.init, origin)
            if self.code is None and manifest.model == CUSTOM:
                raise UserError("give a model of your own as --model my.py:build, or in Python as a keras.Model")
            return manifest, read_data(self.spec, self.data, manifest, None, quiet)

        manifest, parts = planned(origin := getattr(self.code, "manifest", None))
        if self.code is not None:
            custom = needing_tensorflow("training.custom")
            model = custom.build(self.code, manifest)
            if not origin and (origin := getattr(model, "manifest", None)):  # The builder called `create_model`.
                manifest, parts = planned(origin, quiet=True)
            own = custom.own_model(model, manifest)
            manifest.settings.options[NETWORK] = custom.label(self.code)
            manifest.settings.options.update({OWN_LOSS: _loss_name(own)} if own.loss else {})
        return manifest, parts, State(paths=paths_in(self.spec, manifest.settings)), own

    def resumed(self, run: RunFolder) -> tuple[Manifest, TrainingData, State, OwnModel | None]:
        """A run that goes on. What is damaged or different is refused before anything is written."""
        manifest = read_manifest(run.manifest)
        require_same({"task": self.spec.name, "model": self.name, "seed": self.seed}, vars(manifest))
        if manifest.status != "training":
            if not run.state.exists():
                raise UserError(
                    f"{run.state}: missing, so the run cannot go on. Start a new one with --init {run.path}"
                )
            run.verify(manifest, run.keras)
        state = State.load(run.state) if run.state.exists() else State()
        manifest.settings = resumed_settings(self.spec, manifest, self.options, self.init, state.paths)
        state.paths = paths_in(self.spec, manifest.settings)
        return manifest, read_data(self.spec, self.data, manifest, _CHANGED), state, self._own(manifest, run)

    def following(self, manifest: Manifest) -> tuple[TrainingData, State, OwnModel | None]:
        """Another worker's part in the chief's run."""
        if manifest.task != self.spec.name:
            raise UserError(f"it was started for {self.spec.name}, and the chief for {manifest.task}")
        return read_data(self.spec, self.data, manifest, _NOT_THE_CHIEFS), State(), self._own(manifest, None)

    def _own(self, manifest: Manifest, run: RunFolder | None) -> OwnModel | None:
        """The user's model for a run that has begun. None if it was named, or can be read from the `run`."""
        made_by, loss = (manifest.settings.options.get(key) for key in (NETWORK, OWN_LOSS))
        if self.code is None:
            if made_by and (loss or not (run and run.keras.exists())):
                raise UserError(f"the run began with a model of your own, from {made_by}. Give that again")
            return None
        if not made_by:
            raise UserError(f"the run began with the model {manifest.model}, not with one of your own")
        custom = needing_tensorflow("training.custom")
        own: OwnModel = custom.own_model(custom.build(self.code, manifest), manifest)
        if loss != (own.loss and _loss_name(own)):
            raise UserError(f"the run began with {loss or 'the default loss'}. Compile the model as it was then")
        return own


def _loss_name(own: OwnModel) -> str:
    return own.loss if isinstance(own.loss, str) else getattr(own.loss, "__name__", type(own.loss).__name__)
