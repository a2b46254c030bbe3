"""Find the neutral population that a scan for sweeps is held against: its histories, and the genome's own rates."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from coalforge.core.errors import InputError, located
from coalforge.core.experiments import From
from coalforge.datasets.observation import Observation
from coalforge.genomes.reading import parts_of, read_parts
from coalforge.genomes.settings import ACCOUNTED, GenomeSettings
from coalforge.pipeline.config import Experiment, parse_experiment
from coalforge.pipeline.job import Job
from coalforge.pipeline.made_history import fit_of
from coalforge.pipeline.plan import Plan
from coalforge.pipeline.resources import Request
from coalforge.pipeline.stage import Stage
from coalforge.pipeline.stages.account import Account
from coalforge.pipeline.stages.fit_history import FitHistory
from coalforge.simulators.sweep_demography import FIT, is_fitted
from coalforge.simulators.sweeps import Sweeps
from coalforge.tasks.sweeps import history
from coalforge.tasks.sweeps.population import FILE, Population, is_short
from coalforge.tasks.sweeps.settings import SweepPrediction

if TYPE_CHECKING:
    from coalforge.report.page import Section

# Files up to this size are read while planning, to see whether a history can be fitted.
_SMALL_BYTES = 3_000_000


class MatchGenome(Stage):
    """
    Attributes:
        population: before the fit, as its arguments.
        fit: None if the simulator was given its history.
        is_own_fit: whether that is of this genome, with no more said of it than the sweeps task needs.
    """

    version = 2

    population: dict[str, Any]
    fit: FitHistory | None
    is_own_fit: bool
    account: Account | None
    genome: GenomeSettings | None
    observation: Observation
    seed: int

    @classmethod
    def publishes(cls, experiment: Experiment) -> list[str]:
        return [FILE] if fits_history(experiment) or simulates_null(experiment) else []

    @classmethod
    def plan(cls, plan: Plan) -> Self:
        from coalforge.pipeline.stages.extract import Extract  # whose imports lead back here

        experiment, simulator, prediction = plan.experiment, plan.experiment.simulator, plan.experiment.prediction
        account = genome = None
        if isinstance(prediction, SweepPrediction):
            account = plan.get(Extract).account
            genome = {key: getattr(prediction, key) for key in (*ACCOUNTED, "recombination_map")}
        is_sweeps = type(simulator) is Sweeps
        population = Population.given(simulator) if is_sweeps else Population.unknown(experiment.sampling)
        source = simulator.demography if is_sweeps else FIT
        with located("simulator.demography" if is_sweeps else "prediction"):
            fit = None
            if isinstance(source, From):
                fit = fit_of(plan, source.path)
            elif source == FIT:
                fit = _own_fit(plan, population, account)
        settings = {"population": dataclasses.asdict(population), "fit": fit, "is_own_fit": source == FIT}
        settings |= {"account": account, "genome": genome}
        return plan.store.add(cls, settings | {"observation": experiment.observation, "seed": experiment.seed})

    def request(self, target: Path, attempt: int) -> Request:
        return Request(1800 + (self.account.vcf_bytes / 2e5 if self.account else 0))

    def run(self, job: Job) -> None:
        population = Population(**self.population)
        genome = self.account.open(self.genome) if self.account and self.genome else None
        if self.fit:
            histories, is_absolute = history.read_histories(self.fit.result, *population.simulator["samples"])
            if genome and self.is_own_fit:
                history.require_enough(genome, population)
                is_absolute = history.has_scale(genome, population)
            if not is_absolute and (genome is None or is_short(genome)):
                raise InputError(
                    "simulator.demography: that history is relative, and only a VCF of 5 Mb or more can give the rates "
                    "that go with it. Fit it with `accessible` or a number of `callable_bases`"
                )
            population = population.with_histories(histories, is_absolute)
        if genome:
            population = population.at_rates_of(genome, self.observation, self.seed)
        job.output.mkdir()
        population.save(job.output)

    def sections(self) -> list["Section"]:
        from coalforge.tasks.sweeps.sections import population_sections

        return population_sections(Population.load(self.result))


def fits_history(experiment: Experiment) -> bool:
    return (
        experiment.task.learns and type(experiment.simulator) is Sweeps and is_fitted(experiment.simulator.demography)
    )


def simulates_null(experiment: Experiment) -> bool:
    return isinstance(experiment.prediction, SweepPrediction) and experiment.prediction.call_threshold is None


def _own_fit(plan: Plan, population: Population, account: Account | None) -> FitHistory:
    if account is None:
        raise InputError("only the sweeps task fits a history, to the VCF under `prediction`. Name one, or a history")
    prediction, selection = plan.experiment.prediction, account.sites.selection
    assert prediction is not None
    if account.vcf_bytes < _SMALL_BYTES:
        with read_parts(prediction, selection, parts_of(prediction, 1)) as reading:
            history.require_enough(reading.seen(account.use), population)
    blocks = {"simulator": history.model_for(population), "prediction": history.prediction_for(prediction)}
    fit = parse_experiment({"name": "history", "seed": plan.experiment.seed, "task": "demography", **blocks})
    return dataclasses.replace(plan, experiment=fit).get(FitHistory)
