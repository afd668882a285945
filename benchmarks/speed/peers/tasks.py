"""What each peer does with one input."""

import json
import os
import pickle
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property, partial
from io import BytesIO
from pathlib import Path
from types import SimpleNamespace
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import cv2
import numpy as np

CORES = os.process_cpu_count() or 1
Files = Mapping[str, bytes]
Row = dict[str, Any]


def for_the_eye(image: np.ndarray) -> np.ndarray:
    """The image at the size of our overlays: halved until it is at most 1,600 pixels a side."""
    while max(image.shape) > 1600:
        height, width = (side // 2 for side in image.shape[:2])
        image = cv2.resize(image[: 2 * height, : 2 * width], (width, height))
    return image


def shrunk(image: np.ndarray, side: int, stride: int = 1) -> np.ndarray:
    """The image with its longer side at most `side`, and both rounded to `stride`."""
    scale = min(1, side / max(image.shape[:2]))
    size = tuple(round(each * scale / stride) * stride for each in image.shape[1::-1])
    return image if size == image.shape[1::-1] else cv2.resize(image, size)


class Peer:
    """What the peers share. `predict` gives a row, and functions that make the pictures that belong to it."""

    overlaid = False
    reduces = (
        False  # Whether it needs no frame at its full size, and so has the decoder scale large ones, as ours does.
    )

    def __init__(self, store: Path) -> None:
        self.store, self.threads, self._lock = store, CORES, threading.Lock()
        self._session = cache(self._open)

    def _open(self, name: str, shape: tuple[int, ...]) -> Any:
        import onnxruntime

        if not (path := self.store / f"{name}-{'x'.join(map(str, shape))}.onnx").exists():
            from benchmarks.speed.peers.networks import export

            export(name, shape, path)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.threads
        options.add_session_config_entry("session.force_spinning_stop", "1")
        return onnxruntime.InferenceSession(path, options)

    def network(self, name: str, batch: np.ndarray) -> np.ndarray:
        with self._lock:
            session = self._session(name, batch.shape)
        return session.run(None, {"x": batch})[0][0]

    def fitted(self, name: str, fit: Callable[[], Any]) -> Any:
        if not (path := self.store / f"{name}.pickle").exists():
            path.write_bytes(pickle.dumps(fit()))
        return pickle.loads(path.read_bytes())

    def decode(self, files: Files) -> Any:
        ((name, content),) = files.items()
        reduced = self.reduces and name.endswith(".jpg")  # Its only JPEG files are large.
        return cv2.imdecode(
            np.frombuffer(content, np.uint8), cv2.IMREAD_REDUCED_COLOR_2 if reduced else cv2.IMREAD_COLOR
        )

    def read(self, path: Path) -> Any:
        return self.decode({file.name: file.read_bytes() for file in (path.iterdir() if path.is_dir() else [path])})

    def predict(self, source: Any) -> tuple[Any, dict[str, Callable[[], np.ndarray]]]:
        raise NotImplementedError

    def draw(self, image: np.ndarray, products: dict[str, Callable[[], np.ndarray]]) -> np.ndarray:
        """There is nothing to draw on it, since the untrained networks find nothing."""
        return for_the_eye(image)

    def predict_files(self, paths: Sequence[Path], out: Path) -> None:
        """From files to rows and pictures."""

        def work(path: Path) -> str:
            row, products = self.predict(decoded := self.read(path))
            pictures = {f"{key}.png": make() for key, make in products.items()}
            pictures |= {"overlay.jpg": self.draw(decoded, products)} if self.overlaid else {}
            for name, picture in pictures.items():
                quality = [cv2.IMWRITE_JPEG_QUALITY, 88] if name.endswith("jpg") else []
                cv2.imwrite(str(out / f"{path.stem}-{name}"), picture, quality)
            rows = row if isinstance(row, list) else [row]
            return "".join(json.dumps({"source": str(path), **each}) + "\n" for each in rows)

        with ThreadPoolExecutor(CORES) as pool, (out / "results.jsonl").open("w") as file:
            file.writelines(pool.map(work, paths))


def blob(image: np.ndarray, size: tuple[int, int] | None = None) -> np.ndarray:
    """A batch of one image, as PyTorch's networks take it."""
    return cv2.dnn.blobFromImage(image, 1 / 255, size, swapRB=True)


class Segment(Peer):
    """A ResNet-18 U-Net at 448x256."""

    overlaid = True

    def predict(self, image: np.ndarray) -> tuple[Row, dict]:
        logits = self.network("unet3", blob(image, (448, 256)))
        coal, gangue = (cv2.resize(plane - logits[0], image.shape[1::-1]) for plane in logits[1:])
        mask = (cv2.max(coal, gangue) > 0).view(np.uint8) * ((gangue > coal).view(np.uint8) + np.uint8(1))
        shares = cv2.calcHist([mask], [0], None, [3], [0, 3]).ravel() / mask.size
        touching = cv2.dilate((mask == 2).view(np.uint8), None) & (mask == 1).view(np.uint8)
        outlines = cv2.findContours(touching, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
        return {"fractions": shares.tolist(), "interface": [each.tolist() for each in outlines]}, {"mask": lambda: mask}

    def draw(self, image: np.ndarray, products: dict) -> np.ndarray:
        image = for_the_eye(image)
        mask = cv2.resize(products["mask"](), image.shape[1::-1], interpolation=cv2.INTER_NEAREST)
        return cv2.addWeighted(image, 0.6, cv2.applyColorMap(mask, cv2.COLORMAP_JET), 0.4, 0)


class Enhance(Peer):
    """IAT's per-pixel branch, at the frame's own size."""

    def predict(self, image: np.ndarray) -> tuple[Row, dict]:
        planes = self.network("iat", blob(image))
        result = cv2.merge([cv2.convertScaleAbs(plane, alpha=255) for plane in planes[::-1]])
        return {}, {"image": lambda: result}


class Laser(Peer):
    """The same U-Net, and a line through each connected part of its mask."""

    overlaid = True

    def predict(self, image: np.ndarray) -> tuple[Row, dict]:
        background, beam = self.network("unet2", blob(image, (448, 256)))
        parts = cv2.findContours((beam > background).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
        lines = [cv2.fitLine(part, cv2.DIST_L2, 0, 0.01, 0.01).ravel().tolist() for part in parts]
        mask = cache(lambda: (cv2.resize(beam - background, image.shape[1::-1]) > 0).view(np.uint8))
        return {"lines": lines}, {"mask": mask}


class Texture(Peer):
    """scikit-image's uniform LBP at three radii, and an SVM, on at most 1,024 pixels a side as ours."""

    @cached_property
    def svm(self) -> Any:
        def fit() -> Any:
            from sklearn.svm import SVC

            return SVC().fit(np.random.default_rng(0).random((200, 54)), np.arange(200) % 2)

        return self.fitted("svm", fit)

    def predict(self, image: np.ndarray) -> tuple[Row, dict]:
        from skimage.feature import local_binary_pattern

        grey, shares = cv2.cvtColor(shrunk(image, 1024), cv2.COLOR_BGR2GRAY), []
        for radius in (1, 2, 3):
            codes = local_binary_pattern(grey, 8 * radius, radius, "uniform").astype(int)
            shares.append(np.bincount(codes.ravel(), minlength=8 * radius + 2) / codes.size)
        return {"score": self.svm.decision_function([np.concatenate(shares)]).item()}, {}


class Cutting(Peer):
    """pandas, and aeon's MiniRocket on windows of 2.56 s. It gets 100 Hz, as when it was scored, of the 800."""

    @cached_property
    def rocket(self) -> Any:
        def fit() -> Any:
            from aeon.classification.convolution_based import MiniRocketClassifier

            windows = np.random.default_rng(0).standard_normal((40, 7, 256), "float32")
            return MiniRocketClassifier(n_jobs=CORES).fit(windows, np.arange(40) % 4)

        # That module of aeon loads PyTorch if it is installed, which a user of MiniRocket would not wait for.
        sys.modules["aeon.transformations.collection.convolution_based._hydra"] = SimpleNamespace(HydraTransformer=None)
        return self.fitted("minirocket", fit)

    def decode(self, files: Files) -> list[np.ndarray]:
        import pandas as pd
        import soundfile

        tables = [pd.read_csv(BytesIO(files[f"{name}.csv"])).to_numpy()[:, 1:] for name in ("vibration", "current")]
        return [*tables, soundfile.read(BytesIO(files["audio.wav"]), always_2d=True)[0]]

    def predict(self, sensors: list[np.ndarray]) -> tuple[list[Row], dict]:
        vibration, current, audio = sensors
        table = np.hstack([vibration[::8], current.repeat(2, axis=0), audio[::8]], dtype=np.float32)
        windows = np.lib.stride_tricks.sliding_window_view(table, 256, axis=0)[::128].copy()
        with self._lock:  # Numba's threads cannot be shared.
            labels = self.rocket.predict(windows)
        rows = [{"start": 1.28 * i, "end": 1.28 * i + 2.56, "label": label} for i, label in enumerate(labels.tolist())]
        band = partial(cv2.resize, np.uint8(labels[None] * 60), (1200, 280), interpolation=cv2.INTER_NEAREST)
        return rows, {"timeline": lambda: cv2.applyColorMap(band(), cv2.COLORMAP_JET)}


class Detect(Peer):
    """Ultralytics' YOLOv5n with a longer side of 224, and OpenCV's suppression."""

    overlaid = reduces = True

    def predict(self, image: np.ndarray) -> tuple[Row, dict]:
        rows = self.network("yolov5n", blob(shrunk(image, 224, 32)))
        rows = rows[:, rows[4:].max(axis=0) > 0.25].T
        kept = cv2.dnn.NMSBoxesBatched(rows[:, :4], rows[:, 4:].max(axis=1), rows[:, 4:].argmax(axis=1), 0, 0.5)
        return {"boxes": rows[list(kept)].tolist()}, {}

    def draw(self, image: np.ndarray, products: dict) -> np.ndarray:
        zoom = 384 / max(image.shape)  # Ours enlarges a small image to make room for the names.
        return cv2.resize(image, None, fx=zoom, fy=zoom) if zoom > 1 else super().draw(image, products)


class Generate(Peer):
    """DCGAN at 256x256, scaled to 200x200. It gives no boxes."""

    def read(self, path: Path) -> np.ndarray:
        return np.random.default_rng().standard_normal((1, 100, 1, 1), np.float32)

    def predict(self, noise: np.ndarray) -> tuple[Row, dict]:
        planes = [cv2.convertScaleAbs(plane, alpha=127, beta=128) for plane in self.network("dcgan", noise)]
        image = cv2.resize(cv2.merge(planes), (200, 200))
        return {}, {"image": lambda: image}
