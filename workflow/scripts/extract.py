from coalforge.pipeline import job
from coalforge.pipeline.stages.extract import extract

job.main(extract)
