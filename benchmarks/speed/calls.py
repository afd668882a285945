"""Timing inside a process, the same for ours and for a peer. Linux only."""

import json
import os
import re
import statistics
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

CPU_TIME = "SPEED_CPU_TIME"  # Set in the environment, it has every process count processor time.
TURN_SECONDS = 0.15

Clock = Callable[[], float]
Turn = Callable[[], float]  # Does a job, and gives its milliseconds.


def counts_cpu_time() -> bool:
    """Whether times are the processor's, which a busy computer changes little."""
    return CPU_TIME in os.environ


def clock_of(process: int = 0) -> Clock:
    """The wall clock, or else the processor time of a running process: by default this one."""
    if not counts_cpu_time():
        return time.perf_counter
    return lambda: time.clock_gettime(~process << 3 | 2)  # The id that `clock_getcpuclockid` gives.


def ms(work: Callable[[], object], clock: Clock | None = None) -> float:
    """The time of one call."""
    clock = clock or clock_of()
    start = clock()
    work()
    return (clock() - start) * 1000


def median_ms(work: Callable[[], object], clock: Clock | None = None) -> float:
    """The median of the calls that fill a turn. The first only counts if it is alone."""
    found = [ms(work, clock)]
    while sum(found) < 1000 * TURN_SECONDS:
        found.append(ms(work, clock))
    return statistics.median(found[1:] or found)


def peak_megabytes(process: int | str = "self") -> float:
    """The most resident memory that a running process has had."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0]) / 1024


def report(*figures: float) -> None:
    """Print figures and the peak memory so far, as a line for the benchmark to read."""
    print(json.dumps([*figures, peak_megabytes()]), flush=True)


def take_turns(make: Callable[..., Turn]) -> None:
    """For each line of arguments on standard input, report a turn of the job that `make` sets up from them."""
    job = cache(make)
    for line in sys.stdin:
        report(job(*json.loads(line))())
