import re

import pytest

import minekeras
from minekeras.cli.arguments import make_parser, parse
from minekeras.tasks import TASKS, task_spec


def spellings(option):
    """Words that give the option, with the value that they mean."""
    if option.kind is bool:
        return [([option.flag], True), ([f"--no-{option.flag[2:]}"], False)]
    values = option.choices or [{str: "text", list: ["a", "b"]}.get(option.kind) or option.kind(option.bounds[1])]
    return [([option.flag, ",".join(value) if option.kind is list else str(value)], value) for value in values]


@pytest.mark.parametrize("task", TASKS)
def test_each_option_of_a_task_arrives_with_its_value(task):
    spec, parser = task_spec(task), make_parser()
    switches = [option for model in spec.models.values() for option in model.switches]
    commands = {
        f"train {task} data --out run": (*spec.data_options, *spec.train_options, *switches),
        "predict model input --out results": (*spec.data_options, *spec.predict_options),
        f"simulate {task} out": spec.simulate_options,
    }
    for line, options in commands.items():
        for option in options:
            assert option.name not in parser.parse_args(line.split())
            for words, value in spellings(option):
                assert option.checked(vars(parser.parse_args([*line.split(), *words]))[option.name]) == value


def test_a_switch_takes_no_value(tmp_path):
    with pytest.raises(minekeras.UserError, match="--augment is only on or off"):
        minekeras.train("texture", tmp_path, tmp_path / "run", augment="none")


@pytest.mark.parametrize("task", TASKS)
def test_help_for_a_task_shows_its_flags_alone(task, capsys):
    def flags(spec):
        switches = (option for model in spec.models.values() for option in model.switches)
        return {option.flag for option in (*spec.data_options, *spec.train_options, *switches)}

    with pytest.raises(SystemExit):
        parse(["train", task, "--help"])
    shown = set(re.findall(r"^  (--[\w-]+)", capsys.readouterr().out, re.MULTILINE))
    assert shown & set().union(*(flags(task_spec(name)) for name in TASKS)) == flags(task_spec(task))
