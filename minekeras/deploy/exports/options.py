"""The options of `export`."""

from minekeras.contracts.options import Option
from minekeras.runs.manifest import FORMATS

LEAST_GAIN = 1.5  # How many times faster 8 bits must make a network.
EXPORT_OPTIONS: tuple[Option, ...] = (
    Option("format", str, "what to write (default onnx)", choices=FORMATS),
    Option("frame", str, "for tflite and jetson: the camera's WIDTHxHEIGHT (default: that of the training images)"),
    Option("int8", bool, "for onnx and tflite: compute in 8 bits; needs --data"),
    Option("data", str, "labelled data: its training part calibrates --int8, and its validation part judges it"),
    Option(
        "keep", bool, f"keep an --int8 result even if it loses over a point, or is under {LEAST_GAIN} times as fast"
    ),
)
