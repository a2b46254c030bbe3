"""Clocks, and the rows that they fill."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

# A child inherits its parent's peak memory, so a small process starts the command and reports on it.
_REPORTER = (
    "import resource, subprocess, sys; code = subprocess.run(sys.argv[1:], stdout=sys.stderr).returncode;"
    "used = resource.getrusage(resource.RUSAGE_CHILDREN); print(used.ru_utime + used.ru_stime, used.ru_maxrss);"
    "sys.exit(code)"
)


class Ratio(NamedTuple):
    """Our seconds and those of the work beside it. The target is `times_faster` (0 for none) or `at_most` so long."""

    work: str
    beside: str
    ours: float
    theirs: float
    times_faster: float | None = None
    at_most: float | None = None


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float


def cpu_seconds(work: Callable[..., object], *arguments: Any, **options: Any) -> float:
    start = time.process_time()
    work(*arguments, **options)
    return time.process_time() - start


def best_of(rounds: int, *works: Callable[[], float]) -> list[float]:
    """The least that each of `works` returns. They take turns, so that a busy spell of the machine hits all alike."""
    return [min(own) for own in zip(*([work() for work in works] for _ in range(rounds)), strict=True)]


def command(folder: Path, *arguments: object, python: str | Path = sys.executable) -> Usage:
    """Run `python ARGUMENTS` in `folder`. Its children count too."""
    start = time.perf_counter()
    line = [sys.executable, "-c", _REPORTER, python, *map(str, arguments)]
    finished = subprocess.run(line, cwd=folder, capture_output=True, text=True, check=False)
    if finished.returncode:
        sys.exit(finished.stderr)
    cpu, peak = map(float, finished.stdout.split())
    return Usage(time.perf_counter() - start, cpu, peak / (2**20 if os.uname().sysname == "Darwin" else 2**10))


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
