"""The signatures of an exported SavedModel, answered by whichever engine the model has."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from starlette.responses import Response

from minekeras.contracts.predictor import Predictor
from minekeras.deploy.server.tensors import MAX_NUMBERS, columns, parse_call, reply, to_bytes, to_tensor
from minekeras.deploy.signatures import ENCODED, IMAGE_BYTES, WITH_NOVELTY
from minekeras.errors import UserError, out_of_memory
from minekeras.inference.device import runner
from minekeras.io.images import check_pixels, read_image
from minekeras.io.limits import TooLarge
from minekeras.runs.graph import answer_tensors
from minekeras.runs.manifest import NOVELTY, Shapes
from minekeras.tasks import make_predictor

TENSORS = runner.SIGNATURE
MAX_INSTANCES = 4096
MAX_ANSWER = 3 * MAX_NUMBERS
MAX_PAPER_IMAGE = 3 * 2**20  # Values. The papers' feature maps take gigabytes for each megapixel.


def _described(shapes: Shapes) -> dict[str, Any]:
    """Tensors in the JSON form of TensorFlow's `TensorInfo`."""
    return {
        name: {
            "dtype": "DT_STRING" if name == IMAGE_BYTES else "DT_FLOAT",
            "tensor_shape": {"dim": [{"size": str(size or -1), "name": ""} for size in shape], "unknown_rank": False},
            "name": f"{name}:0",
        }
        for name, shape in shapes.items()
    }


class Signatures:
    """Runs one model's graph for `:predict`."""

    def __init__(self, model: Predictor[Any]) -> None:
        # A SavedModel knows no prediction options, and runs a frame whole, where `feed` would give its first tile.
        whole = {key: None if key == "tile" else value for key, value in model.manifest.preprocessing.items()}
        self.network, self.bit_depth = model.network, model.preprocessing.get("bit_depth")
        self.predictor = make_predictor(replace(model.manifest, preprocessing=whole), model.network, {})
        self.inputs: dict[str, Shapes] = {TENSORS: self.network.inputs}
        self.largest = MAX_NUMBERS  # Of an instance's values.
        if self.predictor.takes == "image":
            self.inputs[ENCODED] = {IMAGE_BYTES: [None]}
            if model.task.spec.model(model.manifest.model).paper:
                self.largest = max(MAX_PAPER_IMAGE, model.feed(model.example())[0].size)
        self.outputs = dict.fromkeys(self.inputs, answer_tensors(self.network.outputs))
        if NOVELTY in self.network.outputs:
            twins = {WITH_NOVELTY[name]: inputs for name, inputs in self.inputs.items()}
            self.inputs |= twins
            self.outputs |= {name: list(self.network.outputs) for name in twins}

    def describe(self) -> dict[str, Any]:
        """Each signature in the JSON form of TensorFlow's `SignatureDef`."""
        return {
            name: {
                "inputs": _described(inputs),
                "outputs": _described({tensor: self.network.outputs[tensor] for tensor in self.outputs[name]}),
                "method_name": "tensorflow/serving/predict",
                "defaults": {},
            }
            for name, inputs in self.inputs.items()
        }

    def _decoded(self, files: list[Any]) -> Iterator[list[np.ndarray]]:
        for index, file in enumerate(files):
            name = f"{IMAGE_BYTES}[{index}]"
            yield self.predictor.feed(read_image(Path(name), to_bytes(file, name), self.bit_depth))

    def _run(self, feeds: Iterable[list[np.ndarray]], count: int, wanted: list[str]) -> dict[str, np.ndarray]:
        """The outputs of `count` instances. They run one by one, so the graph's memory does not grow with `count`."""
        batches: list[np.ndarray] = []
        for index, feed in enumerate(feeds):
            shapes = ", ".join(str(list(batch.shape[1:])) for batch in feed)
            if sum(batch.size for batch in feed) > self.largest:
                raise TooLarge(f"an instance of {shapes} is over the limit of {self.largest:,} values")
            try:
                named = dict(zip(self.network.outputs, self.network(*feed), strict=True))
            except UserError as error:
                raise RuntimeError("the engine failed") from error
            except Exception as error:  # Each engine has its own kinds, and its texts name files.
                if out_of_memory(error):
                    raise
                raise UserError(f"the graph cannot run on an instance of {shapes}; it may be too small") from None
            outputs = [named[name] for name in wanted]
            if count * sum(output.size for output in outputs) > MAX_ANSWER:
                raise TooLarge(f"the answer would be over the limit of {MAX_ANSWER:,} values")
            batches = batches or [np.empty((count, *output.shape[1:]), np.float32) for output in outputs]
            for batch, output in zip(batches, outputs, strict=True):
                if batch.shape[1:] != output.shape[1:]:
                    raise UserError("the images of one request must come to the same size")
                batch[index] = output[0]
        return dict(zip(wanted, batches, strict=True))

    def predict(self, body: bytes) -> Response:
        """The answer to a request."""
        call = parse_call(body)
        signature = call.signature or TENSORS
        if signature not in self.inputs:
            known = ", ".join(self.inputs)
            raise UserError(f'Serving signature name: "{signature}" not found in signature def. There are: {known}')
        inputs, wanted = self.inputs[signature], self.outputs[signature]
        values = columns(call, list(inputs))
        if (count := len(values[0])) > MAX_INSTANCES:
            raise TooLarge(f"the request holds more than the limit of {MAX_INSTANCES:,} instances")
        if IMAGE_BYTES in inputs:
            return reply(self._run(self._decoded(values[0]), count, wanted), call.by_rows)
        tensors = [to_tensor(column, *tensor) for column, tensor in zip(values, inputs.items(), strict=True)]
        if ENCODED in self.inputs:
            check_pixels(tensors[0].shape[2], tensors[0].shape[1], "an instance")
        feeds = ([tensor[index : index + 1] for tensor in tensors] for index in range(count))
        return reply(self._run(feeds, count, wanted), call.by_rows)
