"""Packaging. The metadata is in pyproject.toml, and the dependencies are in the requirements files."""

import sys
from pathlib import Path

from setuptools import setup

if sys.version_info[:2] != (3, 14):
    sys.exit(
        f"minekeras needs Python 3.14, and this is {sys.version.split()[0]}. TensorFlow and ONNX Runtime have no build "
        "for 3.15 yet. In a clone, run `python3 make_venv.py` and install with .venv/bin/pip."
    )


def requirements(name: str) -> list[str]:
    """The requirements in a file, with those of the files that it includes."""
    found = []
    for line in Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines():
        if entry := line.partition("#")[0].strip():
            found += requirements(entry[3:]) if entry.startswith("-r ") else [entry]
    return found


setup(
    install_requires=requirements("requirements.txt"),
    extras_require={
        "gpu": ['tensorflow[and-cuda]; platform_system == "Linux"'],
        "dev": requirements("requirements-dev.txt"),
    },
)
