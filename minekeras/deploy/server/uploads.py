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

from minekeras.deploy.server.forms import Upload
from minekeras.deploy.server.pictures import data_url, data_urls
from minekeras.errors import UserError
from minekeras.inference.model import Model
from minekeras.io.images import as_rgb, read_pixels
from minekeras.io.limits import TooLarge
from minekeras.tasks.base import Network
from minekeras.tasks.frames import FramePipeline
from minekeras.tasks.seeded import SeededPipeline

PICTURES = ("results", "all", "none")
MAX_ROWS = 200_000
MAX_NUMBER = 2**31 - 1
_LONGEST_CALL = 1000  # Bytes.
_NOT_IN_NAMES = r'[<>:"|?*\x00-\x1f]|^\.'
_WINDOWS_DEVICES = r"(?i)(con(in\$|out\$)?|prn|aux|nul|(com|lpt)[\d¹²³]) *\..*"

Row = dict[str, Any]


def _run(network: Network, *inputs: np.ndarray) -> list[np.ndarray]:
    try:
        return network(*inputs)
    except UserError as error:  # That user is whoever runs the server, and the message is for their log.
        raise RuntimeError("the engine failed") from error


class Uploads:
    """Predicts what is uploaded for one model."""

    def __init__(self, model: Model) -> None:
        self.pipeline = model.task.pipeline(model.manifest, partial(_run, model.network), model.options)
        self.task, self.suffixes = model.manifest.task, model.task.suffixes
        # An option may name a file, such as a calibration, and a message about an upload may mention it.
        self._private = [
            Path(text) for text in model.options.values() if isinstance(text, str) and Path(text).is_file()
        ]
        self.kind = "image" if isinstance(self.pipeline, FramePipeline) else "recording" if self.suffixes else None

    def predict(self, files: list[Upload], pictures: str) -> Row | list[Row]:
        """An image's row, or a recording's rows. `pictures` is one of `PICTURES`."""
        if not isinstance(self.pipeline, FramePipeline):
            return self._recording(files, pictures)
        if len(files) > 1:
            raise UserError(f"a {self.task} model takes one image a request, not {len(files)}")
        return self._image(self.pipeline, *files[0], pictures)

    def create(self, body: bytes) -> Row:
        """The row of the item that a body of {"number": N} asks for."""
        if not isinstance(self.pipeline, SeededPipeline):
            raise UserError(f"a {self.task} model makes nothing without an input. Send a file to :upload")
        try:
            number = orjson.loads(body[:_LONGEST_CALL])["number"]
        except ValueError, TypeError, KeyError:
            number = None
        if type(number) is not int or not 0 <= number <= MAX_NUMBER:
            raise UserError(f'the request must be {{"number": N}}, with a whole number from 0 to {MAX_NUMBER:,}')
        result = self.pipeline.predict(number)
        return self.pipeline.row(result) | data_urls(self.pipeline.products(result))

    def _image(self, pipeline: FramePipeline, name: str, content: bytes, pictures: str) -> Row:
        pixels = read_pixels(Path(name), content)  # The path only names it in messages.
        made: dict[str, np.ndarray] = {}
        try:
            result = pipeline.predict(pixels)
            if pictures == "all":
                image = as_rgb(pixels)
                made = pipeline.pictures(image, result) or {"overlay": pipeline.draw(image, result)}
            elif pictures == "results":
                made = pipeline.products(result)
            row = {"source": name, **data_urls(made)}
        except UserError as error:
            message = str(error)
            for path in self._private:
                message = message.replace(str(path), path.name)
            raise type(error)(f"{name}: {message}") from None
        return row | pipeline.row(result)

    def _store(self, files: list[Upload], folder: Path) -> Path:
        """Write the files for their readers. A sensor is known by its file's name, so that is kept where it is safe."""
        folder.mkdir()
        for name, content in files:
            path = folder / re.sub(_NOT_IN_NAMES, "_", name)
            if path.suffix.lower() not in self.suffixes:
                kinds = " ".join(sorted(self.suffixes))
                raise UserError(f"{name}: a recording's name must end in one of {kinds}. Give it as ?name=")
            if os.name == "nt" and re.fullmatch(_WINDOWS_DEVICES, path.name):
                raise UserError(f"{name}: is the name of a device on Windows")
            if path.exists():
                raise UserError(f"{name}: was sent twice")
            path.write_bytes(content)
        return path if len(files) == 1 else folder

    def _recording(self, files: list[Upload], pictures: str) -> list[Row]:
        name = ", ".join(file.name for file in files)
        with TemporaryDirectory(prefix="minekeras-") as scratch:
            folder, out = Path(scratch, "in"), Path(scratch, "out")
            try:
                source = self._store(files, folder)
                made = (
                    self.pipeline.write(source, out, "0") if pictures == "all" else self.pipeline.predict(source).rows()
                )
                rows = [{"source": name, **row} for row in islice(made, MAX_ROWS + 1)]
            except UserError as error:
                raise type(error)(str(error).replace(f"{folder}{os.sep}", "").replace(str(folder), name)) from None
            if not rows:
                raise UserError(f"{name}: has no unbroken stretch as long as the model's window")
            if len(rows) > MAX_ROWS:
                raise TooLarge(f"{name}: gives more than the limit of {MAX_ROWS:,} rows")
            # All rows name the same picture, and only the first gets it.
            drawn = {path.relative_to(out).as_posix(): path for path in out.rglob("*.*")}
            for key in [key for key, value in rows[0].items() if isinstance(value, str) and value in drawn]:
                path = drawn[rows[0][key]]
                for row in rows:
                    del row[key]
                rows[0][key] = data_url(path.read_bytes(), path.suffix)
        return rows
