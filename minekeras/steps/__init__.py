"""What the trainer asks of a task: a data pipeline, a training step and calibration. This is Keras."""
