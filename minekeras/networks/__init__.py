"""Layers, blocks and builders that tasks share. Importing this package imports TensorFlow, without its log noise."""

import os

from minekeras.console import muted_stderr

os.environ.setdefault("KERAS_BACKEND", "tensorflow")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

with muted_stderr():
    import tensorflow as tf

tf.get_logger().setLevel("ERROR")

from minekeras.networks import attention, layers  # noqa: E402, F401  (registers the layers, so that `.keras` files load)
