"""What the routes take and give, for the OpenAPI document. Answers are not passed through these, to stay quick."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from minekeras.deploy.server.uploads import MAX_NUMBER

Tensors = list[Any] | dict[str, Any]


def _like(*examples: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": list(examples)})


def _optional(description: str) -> Any:
    """A field that may be absent, and then has no value."""
    return Field(default_factory=lambda: None, description=description)


_COAL = {"label": "coal", "probabilities": {"coal": 0.98, "gangue": 0.02}}
_BLURRED = "blurred: much blurrier than in training: check the lens"


class Row(BaseModel, extra="allow"):
    """A row of results.jsonl. Its other fields are the task's own."""

    model_config = _like(
        {"source": "patch.png", **_COAL, "trusted": True},
        {"source": "patch.png", "label": "unknown", "probabilities": {"coal": 0.5, "gangue": 0.5}}
        | {"trusted": False, "reason": _BLURRED, "guess": _COAL},
    )

    source: str = _optional("The name of the uploaded file")
    trusted: bool = Field(
        description="If false, the input was unfit or unlike the training data: do not act on the row"
    )
    reason: str = _optional("Only if untrusted: a short code, a colon, and a sentence that says why")
    guess: dict[str, Any] = _optional("Only if untrusted: the task's fields as the network gave them")


class Item(BaseModel):
    """A generated image, with the boxes that it was made to fit."""

    model_config = _like(
        {"image": "data:image/png;base64,...", "source": "generated", "trusted": True}
        | {"boxes": [{"label": "coal", "score": 1.0, "xyxy": [12.0, 30.5, 58.25, 71.0]}]}
    )

    image: str = Field(description="A PNG file, as a data URL")
    source: str = Field(description="Always generated")
    trusted: bool = Field(description="Always true")
    boxes: list[dict[str, Any]] = Field(description="Each one's label, and its left, top, right and bottom in pixels")


class Wanted(BaseModel):
    """Which item to make."""

    model_config = _like({"number": 7})

    number: int = Field(ge=0, le=MAX_NUMBER, description="The same number gives the same item")


class Call(BaseModel):
    """A request in TensorFlow Serving's format."""

    model_config = _like({"instances": [[[[10, 10, 10], [20, 20, 20]]]]})

    signature_name: str = Field("serving_default", description="One of those in the model's metadata")
    instances: list[Any] = _optional("One entry for each instance. Send either this or inputs")
    inputs: Tensors = _optional("A batch, or a batch for each input's name")


class Outputs(BaseModel):
    """The graph's raw numbers, which no trust check has seen."""

    predictions: list[Any] = _optional("The answer to instances")
    outputs: Tensors = _optional("The answer to inputs")


class Status(BaseModel):
    """A model's state."""

    model_config = _like(
        {
            "model_version_status": [
                {"version": "1", "state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}
            ]
        }
    )

    model_version_status: list[dict[str, Any]] = Field(description="One entry, as a model has one version")


class Metadata(BaseModel):
    """A model's signatures."""

    model_spec: dict[str, str] = Field(description="Its name and version")
    metadata: dict[str, Any] = Field(description="Under signature_def, the inputs and outputs of each signature")


class Model(BaseModel):
    """A model that is served."""

    name: str = Field(description="What stands for {name} in paths")
    version: str = Field(description="What stands for {version}")
    task: str = Field(description="Such as segment")
    model: str = Field(description="The architecture, such as lite")
    summary: str = Field(description="What its task does")
    classes: list[str] = Field(description="In the order of their indices")
    colours: list[str] = Field(description="Each class's colour in masks and overlays, as #rrggbb")
    sensors: list[dict[str, Any]] = Field(description="The name, channels and rate of each that a recording must have")
    upload: Literal["image", "recording"] | None = Field(description="What :upload takes: image, recording or null")
    suffixes: list[str] = Field(description="The usual ones of the files that it takes")
    rows: int = Field(description="How many rows it has answered with")
    untrusted: dict[str, int] = Field(description="How many of them were untrusted, by the code of the reason")


class Models(BaseModel):
    """All models that are served."""

    models: list[Model] = Field(description="One entry for each")


class Health(BaseModel):
    """The server is up."""

    model_config = _like({"status": "ok"})

    status: Literal["ok"] = Field(description="Always ok")


class Error(BaseModel):
    """Every answer with a status of 400 or more."""

    model_config = _like({"error": "Servable not found for request: Latest(face)"})

    error: str = Field(description="The cause")
