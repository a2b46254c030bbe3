from coalforge.pipeline import job
from coalforge.pipeline.stages.train import train

job.main(train)
