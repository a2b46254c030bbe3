"""A progress bar for each stage, drawn from the events that Snakemake logs."""

import logging
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO

from snakemake_interface_logger_plugins.common import LogEvent
from tqdm import tqdm

from coalforge.core import progress
from coalforge.pipeline.launch import begun

# With more jobs running than this, their count tells the progress well enough.
MOST_ASKED = 32
_BAR = "{desc:<14}{percentage:3.0f}% |{bar:30}| {elapsed}, {remaining} left{postfix}"


@dataclass
class _Stage:
    n_jobs: int
    n_done: int = 0
    started: float | None = None
    running: dict[int, list[Path]] = field(default_factory=dict)
    bar: Any = None


class Bars(logging.Handler):
    """A stage that ends leaves one line. Where `screen` is no terminal, these lines are all.

    Attributes:
        failed: the rule and the logs of each job whose last attempt failed.
    """

    def __init__(self, screen: TextIO):
        super().__init__()
        self.screen = screen
        self.stages: dict[str, _Stage] = {}
        self.failed: dict[int, tuple[str, list[Path]]] = {}
        self._rules: dict[int, str] = {}

    def emit(self, record: Any) -> None:
        match getattr(record, "event", None):
            case LogEvent.RUN_INFO if begun:
                self.stages = {name: _Stage(n) for name, n in record.stats.items() if name not in ("all", "total")}
            case LogEvent.JOB_INFO if record.rule_name in self.stages:
                self._start(record.rule_name, record.jobid, _logs(record))
            case LogEvent.JOB_FINISHED if record.job_id in self._rules:
                self._finish(self._rules[record.job_id], record.job_id)
            case LogEvent.JOB_ERROR:
                self.failed[record.jobid] = record.rule_name, _logs(record)

    def _start(self, name: str, job: int, logs: list[Path]) -> None:
        stage, self._rules[job] = self.stages[name], name
        stage.running[job] = logs
        if stage.started is None:
            stage.started = time.monotonic()
            options = {"bar_format": _BAR, "smoothing": 0, "leave": False, "disable": None}
            stage.bar = tqdm(desc=name, total=stage.n_jobs, file=self.screen, **options)

    def _finish(self, name: str, job: int) -> None:
        stage = self.stages[name]
        stage.n_done += 1
        stage.running.pop(job, None)
        self.failed.pop(job, None)
        if stage.n_done == stage.n_jobs:
            stage.bar.close()
            jobs = f", {stage.n_jobs:,} jobs" * (stage.n_jobs > 1)
            self.write(f"{name:<14} done in {tqdm.format_interval(time.monotonic() - (stage.started or 0))}{jobs}")

    def write(self, line: str) -> None:
        tqdm.write(line, file=self.screen)
        self.screen.flush()

    def redraw(self) -> None:
        with self.lock:  # type: ignore[union-attr]
            for stage in self.stages.values():
                if stage.bar is not None and not stage.bar.disable:
                    asked = stage.running.values() if len(stage.running) <= MOST_ASKED else ()
                    done = stage.n_done + sum(progress.share_done(logs[0]) for logs in asked if logs)
                    stage.bar.n = max(stage.bar.n, done)
                    stage.bar.set_postfix_str(f"{stage.n_done} of {stage.n_jobs} jobs" * (stage.n_jobs > 1))

    def close(self) -> None:
        for stage in self.stages.values():
            if stage.bar is not None:
                stage.bar.close()
        super().close()


def _logs(record: Any) -> list[Path]:
    return [Path(name).absolute() for name in record.log]
