"""Run a site on simulated input: a face, a belt, laser beams and a drum's sensors.

Usage: python examples/simulated_site.py [FOLDER]

The first start writes the videos and trains three small models, which takes a few minutes. Then open
http://127.0.0.1:8502/. Afterwards, `minekeras monitor FOLDER/site.yaml` does the same.
"""

import shutil
import subprocess
import sys
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import numpy as np
from scenes import Belt, FaceCamera, Roadway, noisy, write_calibration

import minekeras
from minekeras.cli.main import main
from minekeras.datasets.scenery import FACE_CLASSES
from minekeras.io.classes import write_classes
from minekeras.io.images import write_image
from minekeras.io.video import VideoWriter, encodable
from minekeras.tasks.detect.writing import write_sample

BEAMS = np.array([(-600, 2800), (0, 3200), (600, 2800)])


def write_video(path: Path, frames: Iterable[np.ndarray], rate: int) -> None:
    """An MP4 file of RGB frames."""
    writer = VideoWriter(path.open("wb", buffering=0), Fraction(rate))
    for number, frame in enumerate(frames):
        writer.add(encodable(frame), number / rate)
    writer.close()


def train(task: str, folder: Path, name: str, *flags: object) -> None:
    """In a process of its own, so that the monitor's holds no TensorFlow."""
    words = ["train", task, folder / "data" / name, "--out", folder / "runs" / name, "--force", *flags]
    subprocess.run([sys.executable, "-m", "minekeras", *map(str, words)], check=True)


def make_face(folder: Path, rng: np.random.Generator) -> None:
    """A camera that travels to and fro along a face."""
    camera, data = FaceCamera((640, 360), 20, 8), folder / "data/face"
    write_classes(data, FACE_CLASSES)
    for number in range(40):
        frame, mask = camera.see(*camera.face(rng))
        write_image(data / f"images/{number}.jpg", frame)
        write_image(data / f"masks/{number}.png", mask)
    face = camera.face(rng)
    write_video(
        folder / "face.mp4", (noisy(camera.see(*face, 900 * np.sin(n * np.pi / 50))[0], rng, 1) for n in range(100)), 5
    )
    train("segment", folder, "face", "--epochs", 40, "--width", 8, "--size", 320)


def make_belt(folder: Path, rng: np.random.Generator) -> None:
    """Lumps on a belt that moves a metre a second."""
    belt, data = Belt(rng, 1200), folder / "data/belt"
    write_classes(data, Belt.CLASSES)
    for number, moved in enumerate(np.linspace(200, belt.length - 200, 96)):
        write_sample(data, str(number), belt.frame(moved, rng), belt.boxes(moved))
    belt = Belt(rng, 200)
    write_video(folder / "belt.mp4", (belt.frame(moved, rng) for moved in np.arange(0, belt.length, 25)), 10)
    train("detect", folder, "belt", "--epochs", 40, "--width", 8, "--batch-size", 8, "--learning-rate", 0.01)


def make_heading(folder: Path, rng: np.random.Generator) -> None:
    """A roadheader that sways under three beams. The `laser` starter finds them."""
    roadway, turns = Roadway((960, 800)), np.linspace(0, 2 * np.pi, 40, endpoint=False)
    poses = ((120 * np.sin(t), 1200 + 30 * np.cos(t), 2 * np.cos(t), np.sin(t), np.sin(2 * t)) for t in turns)
    write_calibration(folder / "camera.yml", roadway.size)
    write_video(folder / "beams.mp4", (roadway.frame(pose, BEAMS, rng) for pose in poses), 2)


def make_drum(folder: Path, rng: np.random.Generator) -> None:
    """Recordings of cutting coal and rock in turn."""
    minekeras.simulate("cutting", folder / "data/drum", count=40, force=True)
    shift = minekeras.simulate("cutting", folder / "data/shift", count=6, seed=1, force=True)
    for recording in shift.glob("*/*/"):
        shutil.copytree(recording, folder / "drum" / recording.name, dirs_exist_ok=True)
    train("cutting", folder, "drum", "--epochs", 18)


def make_site(folder: Path) -> Path:
    """Make what the site needs, unless it is there, and return its file."""
    if not (site := folder / "site.yaml").exists():
        if folder.exists() and any(folder.iterdir()):
            sys.exit(f"error: {folder} is not empty, and holds no finished site. Name a new folder")
        folder.mkdir(parents=True, exist_ok=True)
        for seed, make in enumerate((make_heading, make_drum, make_face, make_belt)):
            make(folder, np.random.default_rng(seed))
        shutil.copy(Path(__file__).with_name("site.yaml"), site)
    return site


if __name__ == "__main__":
    sys.exit(main(["monitor", str(make_site(Path(sys.argv[1] if sys.argv[1:] else "minekeras-site"))), *sys.argv[2:]]))
