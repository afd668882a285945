"""From uploaded files to the rows of `results.jsonl`. Where such a row names a picture, it holds a data URL."""

import os
import re
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import orjson

from minekeras.contracts.images import ImagePredictor
from minekeras.contracts.predictor import Predictor
from minekeras.contracts.result import Extent, Pictures, Row
from minekeras.deploy.server.forms import Upload
from minekeras.deploy.server.pictures import data_urls
from minekeras.errors import UserError
from minekeras.io.limits import TooLarge
from minekeras.runs.graph import Engine, Wrapped

MAX_ROWS = 200_000
MAX_NUMBER = 2**31 - 1
_LONGEST_CALL = 1000  # Bytes.
_NOT_IN_NAMES = r'[<>:"|?*\x00-\x1f]|^\.'
_WINDOWS_DEVICES = r"(?i)(con(in\$|out\$)?|prn|aux|nul|(com|lpt)[\d¹²³]) *(\..*)?"


def _run(network: Engine, *inputs: np.ndarray) -> list[np.ndarray]:
    try:
        return network(*inputs)
    except UserError as error:  # That user is whoever runs the server, and the message is for their log.
        raise RuntimeError("the engine failed") from error


class Uploads:
    """Predicts what is uploaded for one model."""

    def __init__(self, model: Predictor[Any]) -> None:
        self.predictor = model.with_network(Wrapped(model.network, partial(_run, model.network)))
        self.task, self.suffixes, self.kind = model.manifest.task, model.task.suffixes, model.takes
        self._urls = partial(data_urls, model.classes)
        # An option may name a file, such as a calibration, and a message about an upload may mention it.
        self._private = [
            Path(text) for text in model.options.values() if isinstance(text, str) and Path(text).is_file()
        ]

    def predict(self, files: list[Upload], pictures: Extent) -> Row | list[Row]:
        """An image's row, or a recording's rows."""
        if not isinstance(self.predictor, ImagePredictor):
            return self._recording(files, pictures)
        if len(files) > 1:
            raise UserError(f"a {self.task} model takes one image a request, not {len(files)}")
        return self._image(self.predictor, *files[0], pictures)

    def create(self, body: bytes) -> Row:
        """The row of the item that a body of {"number": N} asks for."""
        if self.kind:
            raise UserError(f"a {self.task} model makes nothing without an input. Send a file to :upload")
        try:
            number = orjson.loads(body[:_LONGEST_CALL])["number"]
        except ValueError, TypeError, KeyError:
            number = None
        if type(number) is not int or not 0 <= number <= MAX_NUMBER:
            raise UserError(f'the request must be {{"number": N}}, with a whole number from 0 to {MAX_NUMBER:,}')
        return next(self.predictor.deliver(self.predictor.predict(number), None, self._urls, "results"))

    def _image(self, predictor: ImagePredictor[Any], name: str, content: bytes, pictures: Extent) -> Row:
        try:  # The path only names it in messages.
            return {"source": name, **next(predictor.predict_file(Path(name), self._urls, pictures, content))}
        except UserError as error:
            message = str(error)
            for path in self._private:
                message = message.replace(str(path), path.name)
            raise type(error)(message) from None

    def _store(self, files: list[Upload], folder: Path) -> Path:
        """Write the files for their readers. A sensor is known by its file's name, so that is kept where it is safe."""
        folder.mkdir()
        for name, content in files:
            path = folder / re.sub(_NOT_IN_NAMES, "_", name)
            if os.name == "nt" and re.fullmatch(_WINDOWS_DEVICES, path.name):
                raise UserError(f"{name}: is the name of a device on Windows")
            if path.exists():
                raise UserError(f"{name}: was sent twice")
            path.write_bytes(content)
        return path if len(files) == 1 else folder

    def _recording(self, files: list[Upload], pictures: Extent) -> list[Row]:
        name, urls = ", ".join(file.name for file in files), dict[str, str]()

        def for_first_row(drawn: Pictures) -> dict[str, str]:
            urls.update(self._urls(drawn, compress=True))
            return {}

        with TemporaryDirectory(prefix="minekeras-") as scratch:
            folder = Path(scratch, "in")
            try:
                made = self.predictor.predict_file(self._store(files, folder), for_first_row, pictures)
            except UserError as error:
                raise type(error)(str(error).replace(f"{folder}{os.sep}", "").replace(str(folder), name)) from None
        rows = [{"source": name, **row} for row in islice(made, MAX_ROWS + 1)]
        if len(rows) > MAX_ROWS:
            raise TooLarge(f"{name}: gives more than the limit of {MAX_ROWS:,} rows")
        return [rows[0] | urls, *rows[1:]]
