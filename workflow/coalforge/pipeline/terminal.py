"""A quiet run: what Snakemake and its jobs print goes to a log, and the screen gets progress and a failure's cause."""

import logging
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from coalforge.pipeline.bars import Bars
from coalforge.pipeline.job import FAILED
from coalforge.pipeline.launch import begun

LINES_KEPT, LINES_SHOWN = 1000, 25
IDLE = "Nothing to be done"


def run_quietly(snakemake: Callable[[], int]) -> int:
    """After a dry run or a wrong flag, all of Snakemake's words are shown."""
    log = Path(".snakemake", "log", f"{time.strftime('%Y-%m-%dT%H%M%S')}.coalforge.log").absolute()
    with suppress(OSError):
        log.parent.mkdir(parents=True, exist_ok=True)
    last_lines = deque[str](maxlen=LINES_KEPT)
    with os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace") as screen:
        bars = Bars(screen)
        with _logging_to(screen, bars), _diverted(screen, last_lines, log, bars), _redrawn(bars):
            status = snakemake()
        if begun and not bars.stages and any(line.startswith(IDLE) for line in last_lines):
            print(f"{IDLE}.\n{begun[0].closing_words()}", file=screen)
        elif not bars.stages:
            screen.writelines(last_lines)
        elif status:
            print(f"\n{_cause(bars, last_lines)}\n\nSnakemake's own log: {log}", file=screen)
            print("Finished work is kept, so the same command goes on from here.", file=screen)
    return status


@contextmanager
def _logging_to(screen: TextIO, bars: Bars) -> Iterator[None]:
    theirs, ours = logging.getLogger("snakemake"), logging.getLogger("coalforge")
    before = ours.handlers, ours.propagate
    theirs.addHandler(bars)
    ours.handlers = [logging.StreamHandler(screen)]
    try:
        yield
    finally:
        theirs.removeHandler(bars)
        ours.handlers, ours.propagate = before


@contextmanager
def _diverted(screen: TextIO, last_lines: deque[str], log: Path, bars: Bars) -> Iterator[None]:
    """Standard error, also of child processes, passes through memory: a full disk must not hide its own message."""
    source, sink = os.pipe()

    def copy() -> None:
        n_unwritten = 0
        with os.fdopen(source, errors="replace") as lines:
            for line in lines:
                last_lines.append(line)
                n_unwritten += 1
                if bars.stages:
                    with suppress(OSError), log.open("a", encoding="utf-8") as file:
                        file.writelines(last_lines[i] for i in range(-min(n_unwritten, len(last_lines)), 0))
                    n_unwritten = 0

    copier = threading.Thread(target=copy, daemon=True)
    copier.start()
    os.dup2(sink, 2)
    os.close(sink)
    try:
        yield
    finally:
        sys.stderr.flush()
        os.dup2(screen.fileno(), 2)
        copier.join(2)  # a job that is still ending holds the pipe open


@contextmanager
def _redrawn(bars: Bars) -> Iterator[None]:
    ended = threading.Event()

    def redraw() -> None:
        while not ended.wait(0.5):
            bars.redraw()

    threading.Thread(target=redraw, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
        bars.close()


def _cause(bars: Bars, last_lines: deque[str]) -> str:
    """What the first failed job of each rule said. One that was killed leaves only Snakemake's words."""
    causes: dict[str, str] = {}
    for rule, logs in bars.failed.values():
        for log in filter(Path.is_file, logs):
            if said := log.read_text(encoding="utf-8", errors="replace").partition(FAILED)[2].strip():
                causes.setdefault(rule, f"error in {rule}: {said}\nlog: {log}")
    if causes:
        return "\n\n".join(causes.values())
    lines = [line.rstrip() for line in last_lines if line.strip()]
    first = next((i for i, line in enumerate(lines) if "error" in line.lower()), len(lines))
    return "\n".join(["The run stopped early.", *lines[first : first + LINES_SHOWN]])
