"""Apply a model to the VCF's windows."""

from pathlib import Path
from typing import Any, Self

from coalforge import tasks
from coalforge.core import files
from coalforge.pipeline.config import Experiment
from coalforge.pipeline.job import Job
from coalforge.pipeline.plan import Plan
from coalforge.pipeline.resources import Request
from coalforge.pipeline.stage import Stage
from coalforge.pipeline.stages.extract import Extract
from coalforge.pipeline.stages.match_genome import simulates_null
from coalforge.pipeline.stages.simulate_null import SimulateNull
from coalforge.pipeline.stages.summarise import Summarise
from coalforge.pipeline.stages.train import Train
from coalforge.tasks.card import Card
from coalforge.tasks.tmrca import reads_genome
from coalforge.trust.causes import describe
from coalforge.trust.reference import Reference


class Predict(Stage):
    version = 2

    windows: Extract
    model: Train
    reference: Summarise
    prediction: dict[str, Any]
    null: SimulateNull | None = None

    @classmethod
    def publishes(cls, experiment: Experiment) -> list[str]:
        if not (experiment.task.learns and experiment.prediction) or reads_genome(experiment.card):
            return []
        own = [*experiment.task.prediction_files(experiment.processor), *experiment.task.tracks(experiment.card)]
        return ["predictions.tsv", "fit.json", "genome.json", "unseen.bed", *own]

    @classmethod
    def plan(cls, plan: Plan) -> Self:
        sources = {"windows": plan.get(Extract), "model": plan.get(Train), "reference": plan.get(Summarise)}
        sources |= {"null": plan.get(SimulateNull)} if simulates_null(plan.experiment) else {}
        return plan.add(cls, **sources, prediction=plan.experiment.prediction, plugins=plan.experiment.model_plugins)

    def request(self, target: Path, attempt: int) -> Request:
        return Request(1200 + self.windows.account.vcf_bytes / 2e4)

    def closing_words(self) -> str:
        verdict = describe(files.read_json(self.result / "fit.json"))
        answer = tasks.get(self.windows.task).answer(Card.load(self.model.result), self.result)
        return f"{verdict}\n\n{answer}".strip()

    def run(self, job: Job) -> None:
        from coalforge.pipeline.trained import predict_into
        from coalforge.tasks.inference import restore
        from coalforge.tasks.sweeps.null import read_null

        estimator = restore(self.model.result)
        windows = self.windows.open(estimator.card.extremes, self.prediction)
        null = read_null(self.null.outputs()) if self.null else None
        predict_into(job.output, estimator, Reference.load(self.reference.result), windows, null)
