"""Apply a model of `pairwise_smc` to the genome. It settles its own windows, so nothing is extracted first."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

from coalforge.core.errors import located
from coalforge.pipeline import dating
from coalforge.pipeline.config import Experiment
from coalforge.pipeline.job import Job
from coalforge.pipeline.plan import Plan
from coalforge.pipeline.resources import Request
from coalforge.pipeline.stage import Stage
from coalforge.pipeline.stages.account import Account
from coalforge.pipeline.stages.train import Train
from coalforge.tasks.tmrca import reads_genome
from coalforge.tasks.tmrca.settings import TmrcaPrediction

if TYPE_CHECKING:
    from coalforge.report.page import Section
    from coalforge.tasks.tmrca.smc_estimator import SmcEstimator


class DatePairs(Stage):
    leads = True
    version = 2

    account: Account
    model: Train
    prediction: dict[str, Any]

    @classmethod
    def publishes(cls, experiment: Experiment) -> list[str]:
        if not (isinstance(experiment.prediction, TmrcaPrediction) and reads_genome(experiment.card)):
            return []
        return dating.outputs(experiment.prediction)

    @classmethod
    def plan(cls, plan: Plan) -> Self:
        experiment, prediction = plan.experiment, cast(TmrcaPrediction, plan.experiment.prediction)
        with located("prediction"):
            account = Account.of(plan, *dating.check_vcf(prediction, experiment.seed))
        settings = {"account": account, "model": plan.get(Train), "prediction": prediction}
        return plan.add(cls, **settings, plugins=experiment.model_plugins)

    def request(self, target: Path, attempt: int) -> Request:
        return Request(1200 + self.account.vcf_bytes / 2e4, 4000)

    def run(self, job: Job) -> None:
        from coalforge.tasks.inference import restore

        genome = self.account.open(TmrcaPrediction.parse(self.prediction))
        dating.date_genome(job.output, cast("SmcEstimator", restore(self.model.result)), genome, threads=1)

    def sections(self) -> list["Section"]:
        return dating.sections(self.result)

    def methods(self) -> str:
        return dating.methods(self.result)

    def closing_words(self) -> str:
        return dating.closing_words(self.result)
