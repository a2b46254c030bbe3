from coalforge.pipeline import job
from coalforge.pipeline.stages.evaluate import evaluate

job.main(evaluate)
