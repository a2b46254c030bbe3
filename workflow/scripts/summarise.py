from coalforge.pipeline import job
from coalforge.pipeline.stages.summarise import summarise

job.main(summarise)
