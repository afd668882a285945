"""The models and options of `cutting`."""

from dataclasses import replace

from minekeras.contracts.options import WIDTH, Option
from minekeras.contracts.spec import ModelSpec, Paper, TaskSpec
from minekeras.runs.manifest import Settings

_HERE = "minekeras.tasks.cutting"
_PAPER = (
    "ACI-GNN: Lightweight All-Channel Interaction Graph Neural Network for Multi-Sensor Coal-Rock Cutting Recognition"
)
_SWITCHES = (
    WIDTH,
    Option("block", str, "the attention block (default aci)", choices=("aci", "se", "ca", "none")),
    Option("after", list, "the stages, of 1,2,3, that the block follows"),
    Option("coder", bool, "ACI's encoder and decoder"),
    Option("messages", bool, "ACI's message passing"),
    Option("norm", bool, "batch normalisation and ReLU at the end of ACI"),
)

_WINDOW = Option("window", float, "seconds in a window (default 2.56)", (0.001, 600))
_RESAMPLE = Option("resample", float, "one rate in Hz for all sensors (the paper's models: the slowest)", (0.01, 10**6))

_LITE = Settings(batch_size=64, learning_rate=4e-3, minutes=5, weight_decay=0.05)
_LARGE = replace(_LITE, learning_rate=2e-3)

SPEC = TaskSpec(
    name="cutting",
    summary="the cutting state from sensor recordings",
    runtime=f"{_HERE}.task:CuttingTask",
    training=f"{_HERE}.training:TRAINING",
    score="accuracy",
    models={
        "lite": ModelSpec(f"{_HERE}.models:lite", _LITE, (WIDTH,)),
        **{
            name: ModelSpec(f"{_HERE}.models:{name}", _LARGE, _SWITCHES, _PAPER)
            for name in ("cnn3", "cnn6", "resnet", "densenet")
        },
    },
    paper=Paper(
        "cutting-aci-gnn",
        _PAPER,
        f"{_HERE}.experiments:STUDY",
        (_WINDOW, replace(_RESAMPLE, help="one rate in Hz for all sensors (default 50)")),
    ),
    paper_settings=Settings(
        batch_size=128, learning_rate=5e-4, epochs=200, decay_per_epoch=1.0, recipe="paper", options={"augment": False}
    ),
    data_options=(
        Option("rate", list, "sampling rate in Hz for files that state none, or SENSOR=HZ to overrule a file"),
        Option("columns", list, "the columns or sensors to use (default: all)"),
        Option("rename", list, "OLD=NEW names of columns or sensors"),
        Option("clocks", bool, "align sensors by their clocks (default on); off, they start together"),
    ),
    train_options=(
        _WINDOW,
        Option("step", float, "seconds from one window to the next (default half a window)", (0.001, 600)),
        _RESAMPLE,
        Option("audio", str, "what the paper's models do with a one-channel sensor", choices=("repeat", "pad", "drop")),
        Option("augment", bool, "shift and scale the training windows (default on)"),
    ),
    predict_options=(
        Option("step", float, "seconds from one window to the next", (0.001, 600)),
        Option("smooth", float, "average the probabilities over about this many past seconds", (0, 3600)),
    ),
)
