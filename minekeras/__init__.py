"""Perception for coal mines on TensorFlow/Keras.

The functions here mirror the commands. Each is imported on first use, so that prediction never loads TensorFlow.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from minekeras.errors import UserError

if TYPE_CHECKING:
    from minekeras.deploy.exports.run import export
    from minekeras.deploy.server.run import serve
    from minekeras.inference.evaluation import evaluate
    from minekeras.inference.files import predict
    from minekeras.inference.model import load
    from minekeras.tasks.data import check, simulate
    from minekeras.training.run import train
    from minekeras.workflows.benchmark import benchmark
    from minekeras.workflows.demo import demo
    from minekeras.workflows.reproduce.run import reproduce
    from minekeras.workflows.tools import tool

__version__ = "0.4.0"
__all__ = [
    "UserError",
    "benchmark",
    "check",
    "demo",
    "evaluate",
    "export",
    "load",
    "predict",
    "reproduce",
    "serve",
    "simulate",
    "tool",
    "train",
]

_HOMES = {
    "benchmark": "workflows.benchmark",
    "check": "tasks.data",
    "demo": "workflows.demo",
    "evaluate": "inference.evaluation",
    "export": "deploy.exports.run",
    "load": "inference.model",
    "predict": "inference.files",
    "reproduce": "workflows.reproduce.run",
    "serve": "deploy.server.run",
    "simulate": "tasks.data",
    "tool": "workflows.tools",
    "train": "training.run",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'minekeras' has no attribute {name!r}")
    return getattr(import_module(f"minekeras.{_HOMES[name]}"), name)
