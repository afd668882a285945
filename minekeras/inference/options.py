"""The options that say how a model's network is run."""

from minekeras.contracts.options import Option

TRUST_CHECK = Option(
    "trust_check", bool, "withhold the answer for input that is unfit or unlike the training data (default on)"
)
LABELS = Option(
    "labels",
    str,
    "write a data set: copies of the images, with labels in this format to correct",
    choices=("labelme", "coco", "yolo"),
)
ENGINE_OPTIONS: tuple[Option, ...] = (
    Option("python", str, "for a Jetson bundle: the Python that has TensorRT or TensorFlow, such as /usr/bin/python3"),
    Option(
        "engine",
        str,
        "for a Jetson bundle: what that Python runs it with (default: the first of these that has been built)",
        choices=("tensorrt", "tf-trt", "tensorflow", "onnxruntime"),
    ),
)
