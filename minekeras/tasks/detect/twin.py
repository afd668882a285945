"""The twin in TensorFlow of the pipeline's preprocessing, for the SavedModel's signature for encoded images."""

from minekeras.tasks.twins import at_working_size

prepare = at_working_size
