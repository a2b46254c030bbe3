"""A pilot: the first simulations of an experiment, beside the first stretch of its VCF."""

import dataclasses
import math
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from coalforge.core import files, plugins
from coalforge.core.errors import InputError
from coalforge.datasets.chunks import Record, write_chunk
from coalforge.datasets.examples import Examples
from coalforge.datasets.extremes import Extremes
from coalforge.genomes.pack import Part
from coalforge.genomes.reading import read_parts
from coalforge.outputs import owners
from coalforge.outputs.folder import Outputs
from coalforge.pipeline import job, lock
from coalforge.pipeline.chunking import representatives
from coalforge.pipeline.config import Experiment
from coalforge.pipeline.fit import Fit
from coalforge.pipeline.plan import Plan
from coalforge.pipeline.stages.extract import Extract
from coalforge.pipeline.stages.fit_history import FitHistory
from coalforge.pipeline.stages.match_genome import MatchGenome, simulates_null
from coalforge.pipeline.stages.preprocess import Preprocess, simulations_of
from coalforge.pipeline.stages.report import Report
from coalforge.pipeline.stages.summarise import Summarise
from coalforge.pipeline.stages.train import Train
from coalforge.pipeline.store import Store
from coalforge.pipeline.vcf import Extractor, lay_windows
from coalforge.report import figures
from coalforge.report.fit import comparison_figure
from coalforge.simulators import Scenario
from coalforge.simulators.cost import REMEDIES, Cost, duration
from coalforge.tasks.card import Card
from coalforge.tasks.inference import start_training
from coalforge.tasks.windows import Extracted
from coalforge.tools.stoppable import Stoppable
from coalforge.tools.trials import run_trials
from coalforge.training import devices
from coalforge.training.loop import Trainer
from coalforge.training.state import State
from coalforge.trust.causes import describe
from coalforge.trust.reference import Reference

SIMULATIONS = 100
# The time for them. Once there are enough to judge by, they stop at this share of it.
SECONDS, FEWEST, EARLY_SHARE = 50, 30, 0.8
MOST_WINDOWS = 300
MOST_FILES, MOST_CALLS = 4, 200_000_000
TIMED_SIMULATIONS = (24, 256)


def check(experiment: Experiment, seconds: float = SECONDS) -> str:
    """Write the pilot's files in `results/<name>/`, and return what to tell the user."""
    if not experiment.task.learns:
        raise InputError(f"the {experiment.task_name} task trains nothing, so it needs no pilot. Run it")
    store = Store()
    plan = Plan(experiment, store)
    plan.get(Report)  # whose planning checks all that a run's would
    for call in store.before_jobs:
        call()
    _fit_history(plan)
    folder = store.experiment(experiment.name)
    outputs = Outputs(folder, owners.CHECK, store.inputs(), "give the experiment another `name`")
    with outputs.writing(["check.pdf", "check.png", "check.json"]) as made:
        return _check_into(made, plan, seconds)


def _fit_history(plan: Plan) -> None:
    """Run the jobs that the simulations wait for. A later run finds them done."""
    store, simulations = plan.store, [simulations_of(plan, scenario) for scenario in plan.experiment.scenarios]
    fits = [stage.result for own in simulations for stage in own.reads if isinstance(stage, MatchGenome | FitHistory)]
    if todo := [target for target in store.behind(*fits) if not target.exists()]:
        held = lock.take(store.root, f"the check of {plan.experiment.name}")
        try:
            store.freeze()
            for target in todo:
                job.run(target)
        finally:
            held.release()


def _check_into(folder: Path, plan: Plan, seconds: float) -> str:
    experiment, store = plan.experiment, plan.store
    with (
        tempfile.TemporaryDirectory(prefix="coalforge-check-") as scratch,
        plugins.using(experiment.plugins),
        ExitStack() as stack,
    ):
        pilot = _Pilot(plan, Path(scratch), seconds)
        if not pilot.has_enough:
            return _too_slow(pilot, folder)
        windows = stack.enter_context(pilot.read_vcf()) if experiment.prediction else None
        cost = pilot.cost(windows)
        reference = Reference.from_labels(pilot.labels)
        fit = None if windows is None else Fit(reference, windows, simulates_null(experiment))
    lines = [f"Pilot of {len(pilot.labels)} simulations."]
    if fit is None:
        lines.append("There is no `prediction` block, so no VCF was compared.")
    else:
        with figures.style():
            figure = comparison_figure(fit.verdict, reference, fit.summaries, experiment.sampling.sequence_length)
            figures.save(figure, folder, "check")
        lines += [
            describe(fit.verdict),
            f"The comparison is drawn in {store.experiment(experiment.name) / 'check.png'}.",
        ]
    files.write_json(folder / "check.json", (fit.verdict if fit else {"format": 1}) | {"cost": cost})
    times = ", ".join(f"{duration(seconds)} to {stage}" for stage, seconds in cost["cpu_seconds"].items())
    lines.append(f"One simulation takes about {duration(cost['cpu_seconds']['simulate'] / pilot.n_simulations)}.")
    lines.append(f"The full run of {cost['n_simulations']:,} simulations needs about this CPU time: {times}.")
    lines.append(f"It stores about {cost['disk_mb']:,.0f} MB. Training may stop before its last epoch, and take less.")
    return "\n".join(lines)


def _too_slow(pilot: "_Pilot", folder: Path) -> str:
    """What can be said without a verdict: the cost, by the simulator's settings or by the time that has passed."""
    count, total, expected = len(pilot.labels), pilot.n_simulations, pilot.expected
    at_least = pilot.time_limit / (count + 1)
    if pilot.was_run:
        lines = [f"The pilot was stopped after {duration(pilot.time_limit)} and {count} simulations."]
    else:
        lines = [f"The pilot was not run, as one simulation would outlast its {duration(pilot.time_limit)}."]
    lines[0] += f" A verdict needs {pilot.needed}, so no VCF was compared."
    if expected is not None and expected.seconds > at_least / 3:
        each = expected.seconds
        lines.append(
            f"By its settings, one simulation takes about {duration(each)} of CPU time on average, and a costly one "
            f"{duration(expected.most_seconds)} and {expected.most_mb:,.0f} MB. "
            f"The full run of {total:,} needs about {duration(each * total)} to simulate."
        )
    else:
        each = at_least
        lines.append(
            f"One simulation and its features take {duration(each)} or more, "
            f"so the full run of {total:,} needs {duration(each * total)} or more."
        )
    wait = math.ceil(2 * pilot.needed * max(each, at_least))
    lines += [f"{REMEDIES}.", f"To wait for a verdict instead, add --seconds {wait}."]
    cost = {"n_simulations": total, "cpu_seconds": {"simulate": each * total}}
    files.write_json(folder / "check.json", {"format": 1, "cost": cost})
    return "\n".join(lines)


class _Pilot:
    """Simulates and processes when it is made, with the settings that the workflow's jobs would get."""

    def __init__(self, plan: Plan, folder: Path, time_limit: float):
        self.plan, self.experiment, self.model, self.folder = plan, plan.experiment, plan.get(Train), folder
        self.n_simulations, scenarios = self.model.n_simulations, plan.experiment.scenarios
        self.is_sorted = [scenario.is_sorted for scenario in scenarios]
        # The first of sorted simulations do not stand for all.
        self.needed = min(SIMULATIONS if any(self.is_sorted) else FEWEST, self.n_simulations)
        self.time_limit, self.expected = time_limit, _mean_cost(scenarios)
        self.was_run = self.expected is None or self.expected.seconds < time_limit
        self.seconds = {"simulate": list[float](), "preprocess": list[float]()}
        self.labels: list[dict[str, Any]] = []
        self.extremes = Extremes()
        if self.was_run:
            features: list[Record] = []
            write_chunk(folder / "simulations", self._simulate(features))
            write_chunk(folder / "features", features)

    @property
    def has_enough(self) -> bool:
        return len(self.labels) >= self.needed

    def _simulate(self, features: list[Record]) -> Iterator[Record]:
        reference, order = self.plan.get(Summarise), self._order()
        trials = Stoppable(self.time_limit, run_trials, reference, order, self.experiment.plugins)
        with trials:
            for i, trial in enumerate(tqdm(trials, "simulating", len(order), leave=False, disable=None)):
                features.append(trial.features._replace(number=i))
                for stage, seconds in trial.seconds.items():
                    self.seconds[stage].append(seconds)
                self.labels.append(trial.labels)
                self.extremes.include(trial.features.labels)
                yield trial.simulation._replace(number=i)
                if self.has_enough and trials.spent > EARLY_SHARE * self.time_limit:
                    return

    def _order(self) -> list[tuple[Preprocess, int]]:
        """Scenarios take turns at random, in proportion to their size."""
        ends = np.cumsum([count for _, count in self.model.features])
        rng = np.random.default_rng(self.experiment.seed)
        picks = rng.choice(self.n_simulations, min(SIMULATIONS, self.n_simulations), replace=False)
        scenarios = np.searchsorted(ends, picks, side="right").tolist()
        numbers = {
            s: iter(representatives(self.model.features[s][1], size, self.is_sorted[s]))
            for s, size in Counter(scenarios).items()
        }
        return [(self.model.features[s][0], next(numbers[s])) for s in scenarios]

    @contextmanager
    def read_vcf(self) -> Iterator[Extracted]:
        experiment, settings = self.experiment, self.experiment.prediction
        assert settings is not None
        account = self.plan.get(Extract).account
        selection = account.sites.selection
        parts, enough = [Part(path) for path in settings.vcf], None
        if not settings.windows:  # those of a BED file may lie anywhere, so with one the files are read whole
            parts = parts[:MOST_FILES]
            enough = (MOST_CALLS // len(selection.haplotype_populations) // len(parts),) * 2
        with read_parts(settings, selection, parts, enough=enough) as reading:
            genome = reading.genome(account.use)
            extractor = Extractor(genome, experiment.processor, experiment.simulator.snp_rule, experiment.observation)
            table = lay_windows(experiment.task, genome, experiment.processor)
            if (ok := table["status"] == "ok").any():
                table = table[ok]
            write_chunk(self.folder / "windows", extractor.records(table.iloc[:: len(table) // MOST_WINDOWS + 1]))
            yield Extracted(genome, [self.folder / "windows"], self.extremes)

    def cost(self, windows: Extracted | None) -> dict[str, Any]:
        # The first simulation also pays for imports and for compiling kernels.
        seconds = {stage: self.n_simulations * float(np.mean(own[1:])) for stage, own in self.seconds.items()}
        size = sum((self.folder / name).stat().st_size for name in ("simulations", "features")) / len(self.labels)
        seconds["train"] = self._epoch_seconds(windows) * self.n_simulations * self.experiment.training.max_epochs
        return {"n_simulations": self.n_simulations, "cpu_seconds": seconds, "disk_mb": size * self.n_simulations / 1e6}

    def _epoch_seconds(self, windows: Extracted | None) -> float:
        """For each simulation. Validation takes about a third of the time of training."""
        settings = self.experiment.training.model_copy(update={"max_epochs": 1})
        count = int(np.clip(settings.batch_size, *TIMED_SIMULATIONS))
        examples = Examples([self.folder / "features"], [(0, i % len(self.labels)) for i in range(count)])
        card = dataclasses.replace(Card.from_json(self.model.card), extremes=self.extremes)
        estimator, train, _ = start_training(card, examples, examples, windows if self.model.windows else None)
        with devices.join("cpu", 1, 1) as worker:
            trainer, state = (
                Trainer(settings, card.seed, worker, self.folder / "checkpoint"),
                State(estimator, settings),
            )
            for _ in range(2):  # the first pass also loads the examples
                start = time.process_time()
                trainer.train_epoch(estimator, state, train, 0)
        dataset = self.experiment.dataset
        return (time.process_time() - start) / count * dataset.train_ratio * (1 - dataset.validation_ratio * 2 / 3)


def _mean_cost(scenarios: list[Scenario]) -> Cost | None:
    costs = [cost for scenario in scenarios if (cost := scenario.simulator.expected_cost)]
    if len(costs) < len(scenarios):
        return None
    means = np.average(costs, axis=0, weights=[scenario.n_simulations for scenario in scenarios])
    return Cost(*means[:2].tolist(), *np.max(costs, axis=0)[2:].tolist())
