"""Layers, blocks and builders that tasks share. Importing this package imports TensorFlow, without its log noise."""

from minekeras.console import muted_stderr

with muted_stderr():
    import tensorflow as tf

tf.get_logger().setLevel("ERROR")

from minekeras.networks import attention, dinov2, layers  # noqa: E402, F401  (registers the layers, so that `.keras` files load)
