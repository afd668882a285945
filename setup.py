"""Packaging. The dependencies are listed once, in the requirements files."""

import re
from pathlib import Path

from setuptools import find_packages, setup

HERE = Path(__file__).parent


def requirements(name: str) -> list[str]:
    """The requirements in a file, with those of the files that it includes."""
    found = []
    for line in (HERE / name).read_text(encoding="utf-8").splitlines():
        if entry := line.partition("#")[0].strip():
            found += requirements(entry[3:]) if entry.startswith("-r ") else [entry]
    return found


setup(
    name="minekeras",
    version=re.findall(r'__version__ = "(.+)"', (HERE / "minekeras/__init__.py").read_text(encoding="utf-8"))[0],
    description="Perception for coal mines on TensorFlow/Keras",
    long_description=(HERE / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    python_requires=">=3.11",
    packages=find_packages(include=["minekeras", "minekeras.*"]),
    package_data={"minekeras": ["py.typed", "starters/*/*", "deploy/server/page.html"]},
    install_requires=requirements("requirements.txt"),
    extras_require={
        "gpu": ['tensorflow[and-cuda]; platform_system == "Linux"'],
        "dev": requirements("requirements-dev.txt"),
    },
    entry_points={
        "console_scripts": ["minekeras = minekeras.cli.main:main", "minekeras-train = minekeras.cli.main:train_main"]
    },
)
