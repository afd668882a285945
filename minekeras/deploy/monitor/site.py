"""The site file: inputs, their measures, alarms and outputs. Reading it opens the models, and no camera or broker."""

import re
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from minekeras.contracts.predictor import Predictor
from minekeras.deploy.monitor.alarms import Alarm
from minekeras.deploy.monitor.entries import Entry, by_name, number
from minekeras.deploy.monitor.measures import Measure, offered, read_measure
from minekeras.deploy.monitor.view import VIEW_FIELDS, View
from minekeras.deploy.server.options import HOST
from minekeras.imaging.scaling import resize
from minekeras.inference.loading import load
from minekeras.inference.options import ENGINE_OPTIONS, TRUST_CHECK
from minekeras.inference.sources import Source, find_sources, live_source
from minekeras.io.addresses import BROKERS, Address, without_secrets
from minekeras.io.writing import check_output
from minekeras.runs.folder import STARTERS, RunFolder, find_run, starter_names
from minekeras.tasks import read_manifest, task_spec

MOST_INPUTS, MOST_MEASURES, MOST_ALARMS = 16, 32, 256
ALARM = "alarm"  # The unit of an alarm.
_PACKAGES = {"modbus": "pymodbus", "opcua": "asyncua"}
_LISTENER = re.compile(r"(?:(?:\[([0-9A-Fa-f:.]+)\]|([\w.-]*)):)?([0-9]{1,5})")


class Listener(NamedTuple):
    """Where an output listens."""

    host: str
    port: int

    def __str__(self) -> str:
        return f"{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"


@dataclass
class Input:
    """A camera, a sensor stream or some files, with its model and its measures."""

    name: str
    predictor: Predictor[Any]
    sources: list[Source]  # One that is live, or files in order.
    view: View
    measures: list[Measure]
    stale_s: float  # 0: the default.
    rate: float  # 0: the default.
    repeat: bool

    @property
    def files(self) -> list[Path]:
        """Empty if it is live."""
        return [source.place for source in self.sources if isinstance(source.place, Path)]

    @property
    def units(self) -> dict[str, str]:
        """By the names of its values."""
        return {name: unit for measure in self.measures for name, unit in measure.units.items()}


@dataclass
class Site:
    """A checked site file."""

    out: Path
    inputs: dict[str, Input]
    alarms: dict[str, Alarm]
    listeners: dict[str, Listener]  # Of "modbus", "opcua" and "page".
    broker: Address | None
    mqtt_5: bool
    log_bytes: float
    frame_bytes: float

    @property
    def tags(self) -> dict[str, str]:
        """The unit of everything that is published, by its full name, in the file's order."""
        alarms = {f"alarms.{name}": ALARM for name in self.alarms}
        return _values(self.inputs) | alarms


def _values(inputs: dict[str, Input]) -> dict[str, str]:
    return {f"{each.name}.{name}": unit for each in inputs.values() for name, unit in each.units.items()}


def _predictor(fields: dict[str, Entry]) -> Predictor[Any]:
    entry = fields["model"]
    if without_secrets(text := entry.text()) != text and not entry.path().exists():
        raise entry.mistake("must be a run folder, an export or the name of a starter")
    with entry.blamed():
        starter = text in starter_names() and not RunFolder(entry.path()).manifest.exists()
        model = STARTERS / text if starter else entry.path().absolute()
        spec = task_spec(read_manifest(find_run(model).manifest).task)
        known = {each.name: each for each in (*spec.data_options, *spec.predict_options, TRUST_CHECK, *ENGINE_OPTIONS)}
        # A task that takes a calibration gives its lines in the undistorted frame.
        calibrated = known.pop("calibration", None) and "calibration" in fields
        options = {"calibration": fields["calibration"].path()} if calibrated else {}
        for name, each in (fields["options"].fields((), known) if "options" in fields else {}).items():
            with each.blamed():
                options[name] = known[name].checked(each.of_kind(known[name].kind))
        predictor = load(model, **options)
    if not predictor.takes:
        raise entry.mistake(f"a {spec.name} model takes no input")
    return predictor


def _sources(name: str, entry: Entry, predictor: Predictor[Any], out: Path) -> list[Source]:
    with entry.blamed():
        text = entry.text()
        if not (text.isdecimal() and entry.path().exists()) and (source := live_source(text, predictor, name)):
            source.session = f"{out.resolve()} {name}"
            if source.kind == "samples" and isinstance(source.place, Address):
                from minekeras.inference.live.mqtt import check_topic

                check_topic(source.place, listening=True)
            return [source]
        if not entry.path().exists():
            raise entry.mistake(f"{without_secrets(text)}: no such file or folder")
        check_output(out, True, [entry.path()])
        if out.resolve().is_relative_to(entry.path().resolve()):
            raise entry.mistake("holds the folder `out`, whose frames would be read as input")
        return find_sources(entry.path().absolute(), predictor)


def _example(predictor: Predictor[Any], view: View) -> Any:
    """A calibration takes only frames of its own size."""
    if predictor.takes != "image" or not view.camera:
        return predictor.example()
    width, height = view.camera.size if len(view.camera.size) == 2 else 2 * view.camera.matrix[:2, 2]
    return resize(predictor.example(), round(width), round(height))


def _input(name: str, entry: Entry, out: Path) -> Input:
    if name in ("alarms", "heartbeat"):
        raise entry.mistake("this name is taken. Give the input another")
    fields = entry.fields(("source", "model", "measure"), (*VIEW_FIELDS, "options", "stale_s", "rate", "repeat"))
    view, predictor = View(fields), _predictor(fields)
    sources = _sources(name, fields["source"], predictor, out)
    for key in (key for key in (*VIEW_FIELDS, "rate") if key in fields and predictor.takes != "image"):
        raise fields[key].mistake("is only for cameras, videos and images")
    with fields["model"].blamed():
        offers = offered(predictor.predict(_example(predictor, view)))
    entries = by_name(fields["measure"], MOST_MEASURES)
    measures = [read_measure(key, each, offers, predictor.classes, view) for key, each in entries.items()]
    if not measures:
        raise fields["measure"].mistake("is empty")
    if "region" in fields and any(measure.needs == "probabilities" for measure in measures):
        if any(measure.needs != "probabilities" for measure in measures):
            raise fields["region"].mistake("with a region, a probability needs an input of its own")
        view.crops = True
    stale_s, rate = number(fields, "stale_s", 0, 0.05), number(fields, "rate", 0, 0.001, 1000)
    return Input(
        name, predictor, sources, view, measures, stale_s, rate, "repeat" in fields and fields["repeat"].flag()
    )


def _listeners(outputs: dict[str, Entry], token: str | None) -> dict[str, Listener]:
    listeners: dict[str, Listener] = {}
    for name, entry in ((name, entry) for name, entry in outputs.items() if name in (*_PACKAGES, "page")):
        if not ((found := _LISTENER.fullmatch(entry.text())) and 0 < int(found[3]) < 2**16):
            raise entry.mistake(f"must be PORT or HOST:PORT, as in {HOST}:5020")
        if (listener := Listener(found[1] or found[2] or HOST, int(found[3]))) in listeners.values():
            raise entry.mistake("another output has this port")
        if name in _PACKAGES and not find_spec(package := _PACKAGES[name]):
            raise entry.mistake(f"needs the package {package}, which this install lacks. Run: pip install {package}")
        if name == "page" and not (token or re.fullmatch(r"localhost|127(\.[0-9]+){3}|::1", listener.host)):
            raise entry.mistake("other computers could reach it, so it needs --token, or MINEKERAS_TOKEN set")
        listeners[name] = listener
    return listeners


def read_site(path: Path, token: str | None = None) -> Site:
    """Read and check a site file. The error for a mistake names its line."""
    top = Entry.read(path).fields(("out", "inputs"), ("alarms", "outputs", "keep"))
    outputs = top["outputs"].fields((), ("mqtt", "mqtt_version", *_PACKAGES, "page")) if "outputs" in top else {}
    listeners, broker = _listeners(outputs, token), None
    if entry := outputs.get("mqtt"):
        from minekeras.inference.live.mqtt import check_topic

        with entry.blamed():
            check_topic(broker := Address.parse(entry.text(), BROKERS), listening=False)
    mqtt_5 = "mqtt_version" not in outputs or outputs["mqtt_version"].choice(("5", "3.1.1"), "versions") == 0
    keep = top["keep"].fields((), ("log_gb", "frames_gb")) if "keep" in top else {}
    rooms = number(keep, "log_gb", 10, 0.0001, 10**6) * 1e9, number(keep, "frames_gb", 1, 0, 10**6) * 1e9
    with top["out"].blamed():
        out = check_output(top["out"].path(), True)
    entries = by_name(top["inputs"], MOST_INPUTS)
    inputs = {name: _input(name, entry, out) for name, entry in entries.items()}
    if not inputs:
        raise top["inputs"].mistake("is empty")
    for name in [name for name, each in inputs.items() if each.sources[0].place is None][1:]:
        raise entries[name].mistake("only one input can read standard input")
    names = list(_values(inputs))
    alarms = {name: Alarm(entry, names) for name, entry in by_name(top.get("alarms"), MOST_ALARMS).items()}
    if "modbus" in listeners and 3 * (len(names) + len(alarms)) >= 2**16:
        raise outputs["modbus"].mistake("the site has more values than Modbus has registers")
    return Site(out, inputs, alarms, listeners, broker, mqtt_5, *rooms)
