"""Processor seconds and peak memory, of a call or of a process, and how they are printed."""

import gc
import os
import subprocess
import sys
import time
import timeit
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

# A child of the benchmark would count the benchmark's memory in its peak. One of this does not.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss // 1024)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: int


def seconds(job: Callable[[], object], repeats: int = 1) -> float:
    """The best of so many. Left to itself, timeit would stop the garbage collector."""
    return min(timeit.repeat(job, gc.enable, time.process_time, repeats, number=1))


def elapsed(job: Callable[[], object]) -> float:
    """Seconds by the clock, for work that other processes do."""
    return timeit.timeit(job, gc.enable, number=1)


def processor_time(job: Callable[[], object]) -> tuple[object, float]:
    """The result, and the processor seconds that it took."""
    began = time.process_time()
    return job(), time.process_time() - began


def cost(job: Callable[[], object], repeats: int = 1) -> Cost:
    """The memory is what the call allocates, in a run of its own."""
    spent = seconds(job, repeats)
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return Cost(spent, -(-peak // 2**20))


def process(*words: object) -> Cost:
    """Of a whole Python process."""
    line = [sys.executable, "-c", LAUNCHER, sys.executable, *map(str, words)]
    done = subprocess.run(line, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(done.stderr)
    spent, peak = done.stdout.split()
    return Cost(float(spent), int(peak))


def command(*words: object) -> Cost:
    return process("-m", "oncodrift", *words)


def peak_of(pid: int) -> int:
    """The megabytes that a running process has held at most."""
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) // 1024


def spent_by(pid: int) -> float:
    """The processor seconds that a running process has used."""
    ticks = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def figure(value: float) -> str:
    """Three significant digits, or all those before the point."""
    return f"{value:,.0f}" if value >= 99.5 else f"{value:#.3g}"


def ratio(over: float, under: float) -> str:
    return f"{figure(over / under)}x"
