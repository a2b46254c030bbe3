"""Apply a model to the VCF's windows."""

from coalforge import tasks
from coalforge.genomes.check import Selection
from coalforge.pipeline.job import Job
from coalforge.pipeline.sources import open_windows
from coalforge.pipeline.trained import predict_into
from coalforge.tasks.inference import restore


def predict(job: Job) -> None:
    settings = job.settings
    estimator = restore(job.store.result("models", settings["model"]))
    prediction = tasks.get(estimator.card.task).prediction_settings.parse(settings["prediction"])
    genotypes = job.store.settings("genotypes", job.store.settings("windows", settings["windows"])["genotypes"])
    windows = open_windows(job.graph, settings["windows"], estimator.card.extremes)
    predict_into(job.output, estimator, windows, prediction, Selection.parse(genotypes["selection"]))
