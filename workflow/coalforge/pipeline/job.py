"""Running one job: its frozen settings, its log, and an output that appears whole or not at all."""

import atexit
import gc
import logging
import os
import resource
import socket
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from coalforge.core import files, plugins, progress
from coalforge.core.errors import InputError
from coalforge.pipeline import lock
from coalforge.pipeline.chunking import chunk_range
from coalforge.pipeline.store import Store

T = TypeVar("T")
log = logging.getLogger("coalforge")
# In a job's log, this comes before the cause of its failure.
FAILED = "Failed: "


def log_path(target: Path) -> Path:
    """Of the job that makes `target`. Its time and memory lie beside it, as JSON."""
    return target.parent / "logs" / f"{target.stem}.log"


class Job:
    """
    Attributes:
        target: `<store>/<stage>/<key>/<name>`, which says what to make.
        output: where to write it. It becomes `target` if the stage succeeds.
    """

    def __init__(self, target: Path, output: Path):
        self.target, self.output, self.store = target, output, Store(target.parents[2])
        self.stage = self.store.load(target.parent)

    def progress(self, items: Iterable[T], verb: str) -> Iterable[T]:
        """The simulations of this job's chunk, counted as they are taken."""
        start, stop = chunk_range(self.target)
        return progress.counted(items, stop - start, f"{verb} {start}-{stop}")

    @contextmanager
    def context(self) -> Iterator[None]:
        """With the job's plugins in reach, and its log open."""
        log_path(self.target).parent.mkdir(exist_ok=True)
        handler = logging.FileHandler(log_path(self.target), encoding="utf-8")
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
        log.addHandler(handler)
        log.setLevel(logging.INFO)
        try:
            with plugins.using(self.stage.plugins), progress.noting(log_path(self.target)):
                yield
        except Exception as error:
            log.info("%s%s", FAILED, error, exc_info=not isinstance(error, InputError))
            raise
        finally:
            log.removeHandler(handler)
            handler.close()


def run(target: Path, cpu_seconds_before: float = 0) -> Job:
    with files.atomic(target) as draft:
        started, job = time.monotonic(), Job(target, draft)
        with job.context():
            job.store.require_unchanged_inputs(target.parent)
            job.stage.run(job)
            job.store.require_unchanged_inputs(target.parent)
            log.info("Made %s on %s", target, socket.gethostname())
            files.write_json(
                log_path(target).with_suffix(".json"), _usage(time.monotonic() - started, cpu_seconds_before)
            )
    return job


def main(find_work: Callable[[], tuple[Path, float]]) -> None:
    """Be a job's process. `find_work` gives the arguments of `run`."""
    # Importing torch and numba makes millions of lasting objects, which full collections would scan again and again.
    gc.set_threshold(700, 10, 200)
    done = None

    @atexit.register  # before any library's handler, so that it runs after them
    def leave() -> None:
        """Only a plugin might have left a file open. Without one, Python need not take its modules apart."""
        if done and not done.stage.plugins:
            sys.stdout.flush()
            os._exit(0)
        gc.freeze()

    target, cpu_seconds_before = find_work()
    lock.end_with_owner()
    try:
        done = run(target, cpu_seconds_before)
    except (InputError, OSError) as error:
        problem = f"{target} could not be written: {error}" if isinstance(error, OSError) else error
        sys.exit(f"\nerror: {problem}\nlog: {log_path(target)}\n")
    except KeyboardInterrupt:
        sys.exit(130)


def _usage(seconds: float, cpu_seconds_before: float) -> dict[str, float]:
    own, children = (resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return {
        "seconds": round(seconds, 2),
        "cpu_seconds": round(cpu_seconds_before + sum(used.ru_utime + used.ru_stime for used in (own, children)), 2),
        "peak_mb": round(max(own.ru_maxrss, children.ru_maxrss) / (2**20 if sys.platform == "darwin" else 2**10)),
    }
