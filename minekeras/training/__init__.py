"""The one trainer: schedule, budget, checkpoints, resume, ONNX and the report."""
