"""Make `.venv` with the Python that `.python-version` names. Any Python from 3.6 on can run this.

It takes an installed Python if there is one. Otherwise conda or uv fetches one into `.python/`.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VERSION = (ROOT / ".python-version").read_text().strip()
FETCHED = ROOT / ".python"
SCRIPTS, PYTHON = ("Scripts", "python.exe") if os.name == "nt" else ("bin", "python")


def run(*command: object) -> None:
    subprocess.run([str(word) for word in command], cwd=ROOT, check=True)


def is_wanted(*python: object) -> bool:
    """Whether this command starts the right Python."""
    try:
        answer = subprocess.check_output([*map(str, python), "--version"], cwd=ROOT, stderr=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError):
        return False
    return answer.decode().startswith(f"Python {VERSION}.")


def main() -> None:
    if is_wanted(ROOT / ".venv" / SCRIPTS / PYTHON):
        return
    from_conda = FETCHED / "conda" / (PYTHON if os.name == "nt" else "bin/python")
    for python in ([sys.executable], [f"python{VERSION}"], ["py", f"-{VERSION}"], [from_conda]):
        if is_wanted(*python):
            return run(*python, "-m", "venv", "--clear", ".venv")
    print(f"Python {VERSION} is not installed, so it is fetched into {FETCHED}", file=sys.stderr)
    if conda := shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda"):
        channel = "--override-channels", "--channel", "conda-forge"
        run(conda, "create", "--yes", "--prefix", FETCHED / "conda", *channel, f"python={VERSION}")
        return run(from_conda, "-m", "venv", "--clear", ".venv")
    run(sys.executable, "-m", "venv", FETCHED / "uv")
    run(FETCHED / "uv" / SCRIPTS / PYTHON, "-m", "pip", "install", "uv")
    os.environ["UV_PYTHON_INSTALL_DIR"] = str(FETCHED)
    run(FETCHED / "uv" / SCRIPTS / "uv", "venv", "--clear", "--seed", "--python", VERSION, ".venv")


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError:
        sys.exit(f"error: could not make .venv. Install Python {VERSION} (see docs/install.md), and run this again")
