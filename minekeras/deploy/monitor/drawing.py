"""`monitor --draw`: a frame from each camera, with what the site says about it."""

from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from minekeras.console import say
from minekeras.deploy.monitor.site import Input, Site
from minekeras.errors import UserError
from minekeras.inference.live.frames import open_frames
from minekeras.io.files import PathLike
from minekeras.io.images import read_image, write_image
from minekeras.io.outputs import output_folder


def _first_frame(given: Input) -> np.ndarray:
    source = given.sources[0]
    assert source.place is not None
    if source.kind == "file" and isinstance(source.place, Path):
        return read_image(source.place)
    with closing(open_frames(source.place, given.predictor.preprocessing.get("bit_depth"))) as frames:
        for frame in frames:
            return frame.rgb()
    raise UserError(f"{source.name}: has no frame that can be decoded")


def draw_views(site: Site, out: PathLike, force: bool) -> dict[str, Any]:
    """Write `NAME.jpg` for each camera, and the bare frame to read pixels from as `frames/NAME.png`."""
    pictures, errors = [], []
    with output_folder(out, force, (file for each in site.inputs.values() for file in each.files)) as folder:
        for name, given in ((name, each) for name, each in site.inputs.items() if each.predictor.takes == "image"):
            try:
                frame = _first_frame(given)
                size = frame.shape[1], frame.shape[0]
                write_image(folder.path / f"frames/{name}.png", frame)
                write_image(path := folder.path / f"{name}.jpg", given.view.draw(frame, size), 92)
                pictures.append({"input": name, "frame": list(size), "picture": str(path)})
                given.view.fit(*size)
            except UserError as error:
                errors.append(f"{name}: {error}")
                say(f"error: {errors[-1]}")
    return {"pictures": pictures, "errors": errors}
