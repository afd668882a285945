"""Wall-clock time and peak memory of a whole process. Linux only."""

import subprocess
import sys
from collections.abc import Sequence

# A child inherits its parent's peak, so a small process starts the command and reports on it.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
seconds, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
print(seconds, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""


def measure(command: Sequence[object], cpu_time: bool = False) -> tuple[float, float]:
    """Run a command, and return its seconds (on the wall clock, or of `cpu_time`) and its peak resident megabytes."""
    done = subprocess.run([sys.executable, "-c", _LAUNCHER, *map(str, command)], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    seconds, busy, megabytes = map(float, done.stdout.split())
    return busy if cpu_time else seconds, megabytes
