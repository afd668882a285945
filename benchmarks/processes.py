"""Wall-clock time and peak memory of a whole process. Linux only."""

import subprocess
import sys
from collections.abc import Sequence

# A child inherits its parent's peak, so a small process starts the command and reports on it.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def measure(command: Sequence[object]) -> tuple[float, float]:
    """Run a command, and return its seconds and its peak resident megabytes."""
    done = subprocess.run([sys.executable, "-c", _LAUNCHER, *map(str, command)], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    seconds, megabytes = map(float, done.stdout.split())
    return seconds, megabytes
