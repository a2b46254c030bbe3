"""Fit the models of the demography task to the genome's spectrum."""

import logging
from typing import TYPE_CHECKING, Any, Self

from coalforge.core import files
from coalforge.core.errors import InputError, located
from coalforge.datasets.observation import Observation
from coalforge.datasets.split import DatasetSettings
from coalforge.demography.models import read_models
from coalforge.demography.schedule import schedule
from coalforge.demography.settings import DemographyPrediction
from coalforge.pipeline.config import Experiment
from coalforge.pipeline.job import Job
from coalforge.pipeline.plan import Plan
from coalforge.pipeline.stages.account import Account
from coalforge.pipeline.stages.design_round import Fitting
from coalforge.pipeline.stages.simulate_round import SimulateRound

if TYPE_CHECKING:
    from coalforge.report.page import Section

log = logging.getLogger(__name__)

FORMAT = 1
_TABLES = ("estimates.tsv", "models.tsv", "history.tsv")


class FitHistory(Fitting):
    version = 3

    @classmethod
    def publishes(cls, experiment: Experiment) -> list[str]:
        names = [*_TABLES, "draws.parquet", "fitted.yaml", "fit.json", "genome.json", "unseen.bed"]
        return names if experiment.task_name == "demography" else []

    @classmethod
    def plan(cls, plan: Plan) -> Self:
        from coalforge.demography.inputs import check_inputs

        experiment, prediction = plan.experiment, plan.experiment.prediction
        if not isinstance(prediction, DemographyPrediction):
            raise InputError("the demography task fits a genome. Name your VCF under `prediction`")
        if experiment.observation != Observation() or experiment.dataset != DatasetSettings():
            raise InputError(
                "the demography task has no dataset of simulations, and measures the VCF's flaws itself. "
                "Remove `dataset` and `observation`"
            )
        models = read_models(experiment.simulator)
        with located("prediction"):
            account = Account.of(plan, *check_inputs(prediction, models, experiment.linkage))
        fitting: dict[str, Any] = {"account": account, "simulator": experiment.simulator, "prediction": prediction}
        fitting |= {"seed": experiment.seed, "linkage": experiment.linkage}
        latest: dict[str, SimulateRound] = {}
        for step in schedule(models, len(set(account.sites.selection.populations)), experiment.linkage):
            latest[step.kind] = SimulateRound.of(plan, step, fitting | {"earlier": list(latest.values())})
        return plan.add(cls, **fitting, earlier=list(latest.values()))

    def run(self, job: Job) -> None:
        import demes

        from coalforge.demography.estimates import Tables
        from coalforge.demography.recognition import recognition
        from coalforge.genomes import statement
        from coalforge.pipeline import account_files
        from coalforge.report.history import describe_spectrum, verdict
        from coalforge.tasks.tables import write_table

        genome, folder = self.account.open(self.account.genome), job.output
        account = statement.log_account([genome])
        rounds, done = self.resumed()
        log.info("%s", describe_spectrum(rounds.spectra.as_json()))
        tables = Tables(rounds.fit(done))
        folder.mkdir()
        for name, table in zip(_TABLES, (tables.estimates(), tables.models(), tables.best.history()), strict=True):
            write_table(folder / name, [table])
        tables.draws().to_parquet(folder / "draws.parquet")
        demes.dump(tables.best.graph, folder / "fitted.yaml")
        facts = tables.facts() | {"recognition": recognition(tables.fit, self.seed)}
        files.write_json(folder / "fit.json", {"format": FORMAT, **verdict(facts), **facts})
        account_files.write(folder, genome, account)

    def sections(self) -> list["Section"]:
        import demes

        from coalforge.pipeline import account_files
        from coalforge.report import history
        from coalforge.tasks.tables import read_table

        estimates, models, sizes = (read_table(self.result / name) for name in _TABLES)
        found = history.sections(self._fit(), estimates, models, sizes, demes.load(self.result / "fitted.yaml"))
        # The gaps between loci, or between thinned SNPs, are no holes.
        return [*found, *account_files.sections(self.result, with_unseen=self.prediction["callable_bases"] is None)]

    def methods(self) -> str:
        from coalforge.pipeline import account_files
        from coalforge.report.history import methods

        return f"{account_files.sentence(self.result, self.prediction['callable_bases'])} {methods(self._fit())}"

    def closing_words(self) -> str:
        from coalforge.report.history import as_text
        from coalforge.tasks.tables import read_table

        return as_text(self._fit(), *(read_table(self.result / name) for name in ("estimates.tsv", "history.tsv")))

    def _fit(self) -> dict[str, Any]:
        fit = files.read_json(self.result / "fit.json")
        files.require_format(self.result / "fit.json", fit["format"], FORMAT)
        return fit
