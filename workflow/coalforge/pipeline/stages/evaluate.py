"""Score a model on the test split, which nothing else has touched."""

from coalforge.core import files
from coalforge.pipeline.job import Job
from coalforge.pipeline.sources import open_splits
from coalforge.tasks.inference import inference, restore


def evaluate(job: Job) -> None:
    key = job.settings["model"]
    splits, _ = open_splits(job.graph, job.store.settings("models", key))
    estimator = restore(job.store.result("models", key))
    job.output.mkdir()
    with inference(estimator):
        metrics = estimator.evaluate(splits["test"], job.output)
    rejected = {}
    if estimator.card.snp_rule.min_snps:
        redraws = sum(record.labels.get("rejected", 0) for record in splits["test"])
        rejected["share_rejected"] = redraws / (redraws + len(splits["test"]))
    files.write_json(job.output / "metrics.json", metrics | {"n_test": len(splits["test"])} | rejected)
