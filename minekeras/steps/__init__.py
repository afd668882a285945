"""What the trainer asks of a task: its batches, its training step and its calibration. This is Keras."""
