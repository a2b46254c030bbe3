from coalforge.pipeline import job
from coalforge.pipeline.stages.preprocess import preprocess

job.main(preprocess)
