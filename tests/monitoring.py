"""For the monitor: models whose answers can be worked out by hand, and real clients of its outputs."""

import json
import struct

import onnx
import requests
import yaml
from helpers import RELEASED
from pymodbus.client import ModbusTcpClient


def _run(task, folder, graph, change):
    manifest = json.loads((RELEASED / task / "run/manifest.json").read_text())
    change(manifest)
    folder.mkdir(parents=True)
    (folder / "manifest.json").write_text(json.dumps(manifest))
    onnx.save(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 13]> {graph}'), folder / "model.onnx")
    return folder


def threshold_model(folder, size=(128, 96)):
    """A `segment` run for which bright pixels are rock, and dark ones coal."""
    graph = """
        threshold (float[N, H, W, 3] image) => (float[N, H, W, 2] logits) <float middle = {127.5}> {
            grey = ReduceMean<axes = [3]>(image)
            rock = Sub(grey, middle)
            coal = Neg(rock)
            logits = Concat<axis = 3>(rock, coal)
        }"""
    return _run("segment", folder, graph, lambda each: each["preprocessing"].update(size=max(size), frame=size))


def level_model(folder):
    """A `cutting` run whose log odds of rock are the mean of a `current` at 50 Hz, over 0.32 s, each 0.16 s."""
    graph = """
        level (float[N, 16, 3] sensor1) => (float[N, 2] logits) <float[3, 2] first = {0, 1, 0, 0, 0, 0}> {
            mean = ReduceMean<axes = [1], keepdims = 0>(sensor1)
            logits = MatMul(mean, first)
        }"""

    def change(manifest):
        for part in ("preprocessing", "labels"):
            manifest[part]["sensors"] = manifest[part]["sensors"][1:2]

    return _run("cutting", folder, graph, change)


def write_site(folder, inputs, **rest):
    (path := folder / "site.yaml").write_text(yaml.safe_dump({"out": "log", "inputs": inputs, **rest}, sort_keys=False))
    return path


def logged(folder):
    """The rows of all parts of a site's log, in order. A row that is being written is left out."""
    parts = sorted((folder / "log").glob("measurements*.jsonl"))
    return [json.loads(line) for part in parts for line in part.read_text().split("\n")[:-1]]


class Plc(ModbusTcpClient):
    """Reads a site's registers as its printed map describes them."""

    def __init__(self, port, rows):
        super().__init__("127.0.0.1", port=port, timeout=1, retries=0)
        self.rows = rows

    def values(self):
        """Each name's raw value and quality."""
        words = self.read_input_registers(0, count=self.rows[-1]["quality"] + 1).registers
        data, layouts = struct.pack(f">{len(words)}H", *words), {"float32": ">f", "uint32": ">I", "uint16": ">H"}
        return {
            row["name"]: (
                struct.unpack_from(layouts[row["type"]], data, 2 * row["register"])[0],
                row["quality"] and words[row["quality"]],
            )
            for row in self.rows
        }


def ask_page(port, path="state", **headers):
    with requests.Session() as session:
        session.trust_env = False
        return session.get(f"http://127.0.0.1:{port}/{path}", headers=headers, timeout=5)
