"""The page `docs/performance.md`."""

import os
import platform
import re
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from types import ModuleType

from benchmarks.timing import Ratio, table

INTRODUCTION = """# Performance

The benchmarks write this page. Both sides of a ratio were timed in one run, with kernels compiled, in CPU seconds on
one thread unless noted. A ratio varies by about a tenth between runs.

```sh
python3.12 -m venv flexsweep && flexsweep/bin/pip install flexsweep==2.0 keras==3.8.0
python -m benchmarks --flexsweep flexsweep/bin/python
```

It takes about 40 minutes, and needs Linux, bgzip and tabix."""
GPU = """## On a GPU

`python -m benchmarks.gpu` gives training's speed-up, and the share of time spent waiting for batches. It has not yet
run on a GPU."""


def page(topics: Sequence[ModuleType], results: Sequence[Ratio | str]) -> str:
    methods = [f"**{topic.TITLE}.** {topic.__doc__}" for topic in topics if topic.TITLE]
    sections = [result for result in results if isinstance(result, str)]
    return "\n\n".join([f"{INTRODUCTION} {_machine()}", "## Speed", ratios(results), *methods, *sections, GPU]) + "\n"


def ratios(results: Sequence[Ratio | str]) -> str:
    header = ["work", "seconds", "beside", "seconds", "ratio", "target"]
    return table(header, (_row(result) for result in results if isinstance(result, Ratio)))


def _row(ratio: Ratio) -> list[str]:
    if ratio.times_faster is not None:
        found = ratio.theirs / ratio.ours
        met, words = found >= ratio.times_faster, "times as fast"
        target = f"{ratio.times_faster:g}" if ratio.times_faster else ""
    else:
        found = ratio.ours / ratio.theirs
        met, words = ratio.at_most is None or found <= ratio.at_most, "times as long"
        target = "" if ratio.at_most is None else f"at most {ratio.at_most:g}"
    verdict = target if met else f"{target}, **missed**"
    return [ratio.work, f"{ratio.ours:.3g}", ratio.beside, f"{ratio.theirs:.3g}", f"{found:.3g} {words}", verdict]


def _machine() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    libraries = ", ".join(f"{name} {version(name)}" for name in ("msprime", "numba", "torch", "snakemake"))
    return (
        f"This run had {os.cpu_count()} cores ({named[1] if named else platform.machine()}) and {memory:.0f} GB,\n"
        f"with {platform.system()}, Python {platform.python_version()}, {libraries}."
    )
