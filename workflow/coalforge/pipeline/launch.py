"""What the Snakefile needs: the plan of a run, and the pieces of a rule."""

import functools
import logging
import os
import shlex
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from snakemake.io import ancient

import coalforge
from coalforge.core import files
from coalforge.core.errors import InputError
from coalforge.pipeline import bundle, lock, starter
from coalforge.pipeline.delivery import Delivery
from coalforge.pipeline.job import log_path
from coalforge.pipeline.resources import Request
from coalforge.pipeline.stage import Stage
from coalforge.pipeline.store import Store

log = logging.getLogger("coalforge")
# By default glibc hands back the megabytes that msprime frees after each simulation, and faults them in again.
JOB_ENVIRONMENT = ["NUMBA_NUM_THREADS=1", f"MALLOC_TRIM_THRESHOLD_={2**26}", f"MALLOC_MMAP_THRESHOLD_={2**25}"]
# Each `use rule` parses a module anew, so one process may hold several runs. They share these.
_store = functools.cache(Store)
# Those that mean to run jobs, and are no dry runs. The first takes the lock.
begun: list["Run"] = []


@contextmanager
def _plain_errors() -> Iterator[None]:
    """Snakemake would wrap the message in a traceback, even that of `sys.exit`."""
    try:
        yield
    except (InputError, OSError) as error:
        log.error("\nerror: %s\n", error)
        os._exit(1)


class Run:
    """One reading of the Snakefile.

    Only the main process plans. A cluster job takes all it needs from the settings frozen in the store.

    Attributes:
        goals: the stages that write in the user's folders, by name.
    """

    def __init__(self, workflow: Any, config: dict[str, Any], root: Path):
        self.workflow, self.root = workflow, root
        self.goals: dict[str, Delivery] = {}
        self._config, self._planned_config = config, repr(config)
        log.handlers, log.propagate = log.handlers or [logging.StreamHandler()], False
        log.setLevel(logging.INFO)
        self._has_started = not workflow.is_main_process
        with _plain_errors():
            self.store = _store()
            if workflow.is_main_process:
                self._plan()

    def _plan(self) -> None:
        from coalforge.pipeline.config import document_of, parse_experiment
        from coalforge.pipeline.plan import Plan
        from coalforge.pipeline.stages.export import Export
        from coalforge.pipeline.stages.publish import Publish

        settings, export_to = self.workflow.config_settings, os.environ.get(bundle.EXPORT_TO)
        document, self._paths = document_of(self._config, self.workflow.configfiles, settings.config)
        experiment = parse_experiment(document, next(iter(self._paths), None), only_simulations=bool(export_to))
        plan = Plan(experiment, self.store, self.workflow.resource_settings.cores)
        if export_to:
            self.goals["export"] = Export.to(export_to, plan)
        else:
            publish = self.goals["publish"] = plan.get(Publish)
            if publish.report.arrays:
                self.goals["gather_arrays"] = publish.report.arrays
        self._purpose = f"an export to {export_to}" if export_to else f"the experiment {experiment.name}"

    def start(self) -> None:
        """Called when Snakemake first asks about a job of ours. A hook would not do: `onstart` is the user's."""
        workflow = self.workflow
        if self._has_started:
            return
        self._has_started = True
        with _plain_errors():
            if repr(self._config) != self._planned_config:
                raise InputError("`config` changed after coalforge had read it. Put `configfile:` before `include:`")
            if workflow.executor_plugin is None or workflow.dryrun:
                return
            for goal in self.goals.values():
                goal.require_free([*self._paths, *self.store.inputs()])
            if not begun:
                self._lock = lock.take(self.store.root, self._purpose, not workflow.local_exec)
                self._choose_how_jobs_start()
            begun.append(self)
            self.store.freeze()
            for call in self.store.before_jobs:
                call()
            if self.uses_conda:
                with files.atomic(self.store.root / "library") as folder:
                    folder.mkdir()
                    (folder / "coalforge").symlink_to(Path(coalforge.__file__).parent)
        # Under a limit, Snakemake 9.27 wakes once more a second for each job that has ended. No flag lifts its default.
        limit = workflow.scheduling_settings.max_jobs_per_timespan
        if limit and (limit.max_jobs, limit.timespan) == (100, 1):
            workflow.scheduling_settings.max_jobs_per_timespan = None

    def _choose_how_jobs_start(self) -> None:
        """A job starts afresh on another machine or in another environment, and where a plugin may count on that."""
        os.environ.pop(starter.ADDRESS, None)
        is_here = self.workflow.local_exec and not self.workflow.deployment_settings.deployment_method
        if sys.platform == "linux" and is_here and not any(stage.plugins for stage in self.store.stages.values()):
            starter.start_server(dict(setting.split("=") for setting in JOB_ENVIRONMENT))

    def closing_words(self) -> str:
        """Of the results, if they are whole."""
        goal = self.goals.get("publish")
        return goal.closing_words() if goal and goal.is_whole() else ""

    def rule(self, name: str) -> "Rule":
        return Rule(self, name)

    @property
    def uses_conda(self) -> bool:
        return any(method.name == "CONDA" for method in self.workflow.deployment_settings.deployment_method)


class Rule:
    """The pieces of one stage's rule. They follow from the settings under the key in its output."""

    def __init__(self, run: Run, name: str):
        self._run, self._name = run, name
        self.goal = run.goals.get(name)
        self.log = self.goal and str(log_path(self.goal.result))
        self.resources = {
            "mem_mb": lambda wildcards, attempt: self._request(wildcards, attempt).mem_mb(attempt),
            "runtime": lambda wildcards, attempt: self._request(wildcards, attempt).runtime(attempt),
        }

    def stage(self, wildcards: Any) -> Stage:
        self._run.start()
        return self.goal or self._run.store.load(self._run.store.root / self._name / wildcards.key)

    def reads(self, *names: str) -> Callable[[Any], list[str]]:
        """The rule's inputs, which the stages of these `names` make.

        A file in the store is named by all that it depends on, so its age matters only after `--forcerun`.
        """

        def inputs(wildcards: Any) -> list[str]:
            paths = self.stage(wildcards).inputs(self._target(wildcards))
            if names and (others := {path.parts[-3] for path in paths} - set(names)):
                raise ValueError(f"the rule {self._name} must say that it reads {', '.join(others)}")
            return [str(path) if self._is_forced(path.parent) else ancient(str(path)) for path in paths]

        return inputs

    def news(self) -> str:
        """An input that is newer than any result, and counts while the results are not this config's or not whole.

        Otherwise a rule that asks for one of them would get that of an earlier config.
        """
        assert self.goal is not None
        path = Path(".snakemake", "coalforge", self.goal.folder.name)
        with _plain_errors():
            files.write_text(path, str(time.time()))
            return ancient(str(path)) if self.goal.is_whole() else str(path)

    def command(self, wildcards: Any, output: Any) -> str:
        """This Python, activated or not, or else the conda environment's with this library.

        Snakemake does not track a parameter that takes `output`, so a moved installation reruns nothing.
        """
        run = self._run
        python = [f"PYTHONPATH={run.store.root / 'library'}", "python"] if run.uses_conda else [sys.executable]
        script = run.root / "workflow" / "scripts" / f"{self._name}.py"
        return shlex.join(["env", *JOB_ENVIRONMENT, *python, str(script), str(self._target(wildcards))])

    def _request(self, wildcards: Any, attempt: int) -> Request:
        return self.stage(wildcards).request(self._target(wildcards), attempt)

    def _target(self, wildcards: Any) -> Path:
        stage = self.stage(wildcards)
        return stage.folder / f"{wildcards.chunk}{stage.suffix}" if wildcards.get("chunk") else stage.result

    def _is_forced(self, folder: Path) -> bool:
        """`--forcerun` takes files and rules, which an importer may have renamed. All hold the stage's name."""
        forced, stage = self._run.workflow.dag_settings.forcerun, self._run.store.load(folder)
        if not forced:
            return False
        return any(stage.name() in str(name) for name in forced) or any(self._is_forced(s.folder) for s in stage.reads)
