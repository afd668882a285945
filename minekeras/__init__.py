"""Perception for coal mines on TensorFlow/Keras.

The functions here mirror the commands. Each is imported on first use, so that prediction never loads TensorFlow.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from minekeras.errors import UserError

if TYPE_CHECKING:
    from minekeras.deploy.exports.run import export
    from minekeras.deploy.monitor.run import monitor
    from minekeras.deploy.server.run import serve
    from minekeras.inference.evaluation import evaluate
    from minekeras.inference.files import predict
    from minekeras.inference.loading import load
    from minekeras.tasks import list_models
    from minekeras.training.library import create_model, load_keras, make_dataset
    from minekeras.training.run import train
    from minekeras.workflows.benchmark import benchmark
    from minekeras.workflows.compare import compare
    from minekeras.workflows.datasets import check, simulate
    from minekeras.workflows.demo import demo
    from minekeras.workflows.frames.run import frames
    from minekeras.workflows.reproduce.run import reproduce
    from minekeras.workflows.tools import tool

# The libraries read these when they are first imported, whichever module does that.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("KERAS_BACKEND", "tensorflow")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

__version__ = "0.4.0"
__all__ = [
    "UserError",
    "benchmark",
    "check",
    "compare",
    "create_model",
    "demo",
    "evaluate",
    "export",
    "frames",
    "list_models",
    "load",
    "load_keras",
    "make_dataset",
    "monitor",
    "predict",
    "reproduce",
    "serve",
    "simulate",
    "tool",
    "train",
]

_HOMES = {
    "benchmark": "workflows.benchmark",
    "check": "workflows.datasets",
    "compare": "workflows.compare",
    "create_model": "training.library",
    "demo": "workflows.demo",
    "evaluate": "inference.evaluation",
    "export": "deploy.exports.run",
    "frames": "workflows.frames.run",
    "list_models": "tasks",
    "load": "inference.loading",
    "load_keras": "training.library",
    "make_dataset": "training.library",
    "monitor": "deploy.monitor.run",
    "predict": "inference.files",
    "reproduce": "workflows.reproduce.run",
    "serve": "deploy.server.run",
    "simulate": "workflows.datasets",
    "tool": "workflows.tools",
    "train": "training.run",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'minekeras' has no attribute {name!r}")
    return getattr(import_module(f"minekeras.{_HOMES[name]}"), name)
