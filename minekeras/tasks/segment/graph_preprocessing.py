"""The preprocessing in TensorFlow, for the SavedModel's signature for encoded images."""

from minekeras.networks.pixels import at_working_size

prepare = at_working_size
