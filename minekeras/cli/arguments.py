"""The commands and their arguments. Each argument's `dest` is a keyword of the Python function of that command."""

import argparse
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn

import minekeras
from minekeras.contracts.options import COUNT, SEED, Option
from minekeras.contracts.spec import TaskSpec
from minekeras.deploy.exports.options import EXPORT_OPTIONS
from minekeras.deploy.monitor.options import MONITOR_OPTIONS
from minekeras.deploy.server.options import SERVE_OPTIONS
from minekeras.errors import UserError
from minekeras.inference.live.options import LIVE_OPTIONS
from minekeras.inference.options import ENGINE_OPTIONS, LABELS, TRUST_CHECK
from minekeras.tasks import TASKS, task_spec
from minekeras.training.settings import SETTING_OPTIONS, TRAINER_OPTIONS
from minekeras.workflows.frames.options import FRAMES_OPTIONS
from minekeras.workflows.reproduce.options import REPRODUCE_OPTIONS, papers, task_options

_MODEL = "a run folder, or the name of a starter model"
_LOADABLE = "a run folder, an export, or the name of a starter model"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message} (see {self.prog} --help)")


def _add_options(parser: argparse.ArgumentParser, title: str, options: Iterable[tuple[str, Option]]) -> None:
    """Add each flag once. Where several tasks or models have it, its help names them."""
    merged: dict[str, dict[Option, list[str]]] = {}
    for owner, option in options:
        merged.setdefault(option.name, {}).setdefault(option, []).append(owner)
    group = parser.add_argument_group(title)
    for meanings in merged.values():
        parts = (
            f"{', '.join(dict.fromkeys(owners))}: {option.help}" if any(owners) else option.help
            for option, owners in meanings.items()
        )
        text, option = "; ".join(parts).replace("%", "%%"), min(meanings, key=lambda each: each.kind is bool)
        kind = str if option.kind is list else option.kind
        value = "|".join(option.choices) or {list: "A,B", int: "N", float: "X"}.get(option.kind, "TEXT")
        if kind is bool:
            group.add_argument(option.flag, action=argparse.BooleanOptionalAction, help=text)
        elif any(each.kind is bool for each in meanings):  # A switch for some, and for others it takes a value.
            group.add_argument(option.flag, type=kind, metavar=value, nargs="?", const=True, help=text)
            group.add_argument(f"--no-{option.flag[2:]}", dest=option.name, action="store_const", const=False)
        else:
            group.add_argument(option.flag, type=kind, metavar=value, help=text)


def _add_common(parser: argparse.ArgumentParser, title: str, options: Iterable[Option]) -> None:
    _add_options(parser, title, (("", option) for option in options))


def _add_output(parser: argparse.ArgumentParser, flag: str, text: str, **options: bool) -> None:
    parser.add_argument(flag, metavar="DIR", help=text, **options)  # type: ignore[arg-type]
    parser.add_argument(
        "--force",
        action="store_true",
        help="write into a folder that is not empty, replacing only what minekeras wrote",
    )


def make_parser(only: str | None = None, wanted: str | None = None) -> argparse.ArgumentParser:
    """The parser of the `minekeras` command, with the flags of all tasks or of `only` one.

    If a command is `wanted`, the others are left out, as building them would slow each start.
    """
    parser = _Parser(prog="minekeras", description="Perception for coal mines.")
    parser.add_argument("--version", action="version", version=f"minekeras {minekeras.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    specs = [task_spec(name) for name in ([only] if only else TASKS)]

    def add_task_options(sub: argparse.ArgumentParser, pick: Callable[[TaskSpec], Iterable[Option]]) -> None:
        options = (("" if only else spec.name, option) for spec in specs for option in pick(spec))
        _add_options(sub, f"options of {only or 'tasks'}", options)

    def command(
        name: str, text: str, *, task: bool = False, model: str = "", many: bool = False
    ) -> argparse.ArgumentParser | None:
        if wanted not in (None, name):
            return None
        sub = commands.add_parser(
            name, help=text, description=text, argument_default=argparse.SUPPRESS, allow_abbrev=False
        )
        if task:
            sub.add_argument("task", metavar="TASK", help="; ".join(f"{spec.name}: {spec.summary}" for spec in specs))
        if model:
            sub.add_argument("models" if many else "model", metavar="MODEL", nargs="+" if many else None, help=model)
            _add_common(sub, "model", (TRUST_CHECK, *ENGINE_OPTIONS))
            add_task_options(sub, lambda spec: (*spec.data_options, *spec.predict_options))
        sub.add_argument("--json", action="store_true", help="print the result as one JSON object")
        return sub

    if sub := command("demo", "try the starters and a short training on simulated frames, and write a page to look at"):
        _add_output(sub, "--out", "where to write (default: minekeras-demo)")

    if sub := command("simulate", "write a labelled synthetic data set", task=True):
        _add_output(sub, "out", "the data set's folder")
        _add_common(sub, "simulation", (COUNT, SEED))
        add_task_options(sub, lambda spec: spec.simulate_options)

    if sub := command("frames", "pick the frames that are worth labelling"):
        sub.add_argument("inputs", metavar="INPUT", nargs="+", help="videos, streams, cameras, images or folders")
        _add_output(sub, "--out", "where to write images/, unlabelled/ and a contact sheet", required=True)
        sub.add_argument(
            "--model", metavar="MODEL", help=f"prefer what this model distrusts or is unsure of: {_LOADABLE}"
        )
        _add_common(sub, "picking", FRAMES_OPTIONS)

    if sub := command("check", "report what a data set holds and what is wrong with it", task=True):
        sub.add_argument("data", metavar="DATA")
        sub.add_argument(
            "--model", metavar="MODEL", help=f"also list the labels that it most disagrees with: {_LOADABLE}"
        )
        add_task_options(sub, lambda spec: spec.data_options)

    if sub := command("train", "train a model and write a run folder", task=True):
        sub.add_argument("data", metavar="DATA")
        _add_output(sub, "--out", "the run folder", required=True)
        models = "; ".join(f"{spec.name}: {', '.join(spec.models)}" for spec in specs)
        sub.add_argument("--model", metavar="NAME", help=f"default: lite. FILE.py:FUNCTION builds your own. {models}")
        sub.add_argument(
            "--init", metavar="MODEL", help=f"first weights: {_MODEL}, 'random' or 'imagenet' (a download)"
        )
        sub.add_argument("--resume", action="store_true", help="go on with the run in --out")
        _add_common(sub, "training", (SEED, *SETTING_OPTIONS, *TRAINER_OPTIONS))
        switches = (
            (name, option) for spec in specs for name, model in spec.models.items() for option in model.switches
        )
        _add_options(sub, "switches of models", switches)
        add_task_options(sub, lambda spec: (*spec.data_options, *spec.train_options))

    if sub := command("evaluate", "score against labelled data", model=f"{_LOADABLE}; with --predictions, a task"):
        sub.add_argument("data", metavar="DATA")
        sub.add_argument("--predictions", metavar="DIR", help="score the results in this folder instead of a model")
        _add_output(sub, "--out", "also write DIR/index.html, which explains the scores and shows where it fails")

    if sub := command("compare", "score several models side by side", model=_LOADABLE, many=True):
        sub.add_argument("data", metavar="DATA")
        _add_output(sub, "--out", "also write DIR/index.html, with pictures of the samples on which they differ most")

    if sub := command("predict", "predict into DIR/results.jsonl and pictures", model=_LOADABLE):
        sub.add_argument("inputs", metavar="INPUT", nargs="*", help="files, folders, videos, cameras or streams")
        _add_output(sub, "--out", "where to write", required=True)
        _add_common(sub, "labelling", (LABELS,))
        _add_common(sub, "videos and live input", LIVE_OPTIONS)

    if sub := command("export", "write a model for another runtime, and check it"):
        sub.add_argument("model", metavar="MODEL", help=_MODEL)
        _add_output(sub, "--out", "where to write", required=True)
        _add_common(sub, "export", EXPORT_OPTIONS)
        add_task_options(sub, lambda spec: spec.data_options)

    if sub := command("serve", "answer requests over HTTP", model=_LOADABLE, many=True):
        _add_common(sub, "server", SERVE_OPTIONS)

    if sub := command(
        "monitor", "measure cameras and sensors all shift long, and publish values and alarms to the plant"
    ):
        sub.add_argument("site", metavar="SITE.yaml", help="the inputs, measures, alarms and outputs")
        _add_common(sub, "monitor", MONITOR_OPTIONS)
        _add_output(sub, "--draw", "only draw each camera's region, plane and lines on one of its frames, into DIR")

    if sub := command("benchmark", "time a model on this computer", model=_LOADABLE):
        sub.add_argument("--input", dest="source", metavar="FILE", help="time this input instead of a simulated one")

    if sub := command("reproduce", "run a paper's comparisons and ablations, and write its tables and plots"):
        sub.add_argument("paper", metavar="PAPER", help=", ".join(papers()))
        _add_output(sub, "--out", "where to write", required=True)
        sub.add_argument("--resume", action="store_true", help="go on with the reproduction in --out (the default)")
        text = "DIR, TASK=DIR or TABLE=DIR; may be given several times (default: simulated data)"
        sub.add_argument("--data", action="extend", nargs="+", metavar="DIR", help=text)
        _add_common(sub, "reproduction", REPRODUCE_OPTIONS)
        add_task_options(sub, task_options)

    for name, tool in (item for spec in specs for item in spec.tools.items()):
        if not (sub := command(name, tool.help)):
            continue
        sub.set_defaults(command="tool", name=name)
        sub.add_argument("inputs", metavar="INPUT", nargs="+")
        _add_output(sub, "--out", "where to write", required=tool.needs_out)
        if tool.starter:
            sub.add_argument("--model", metavar="MODEL", help=f"{_MODEL} (default: {tool.starter})")
        _add_options(sub, "its own options", (("", option) for option in tool.options))
    return parser if commands.choices else make_parser(only)


def parse(words: Sequence[str]) -> dict[str, Any]:
    """A command line as keywords. Help for a line that names a task shows that task's flags alone."""
    only = next((word for word in words[1:] if word in TASKS), None) if {"-h", "--help"} & set(words) else None
    return vars(make_parser(only, words[0] if words else None).parse_args(words))
