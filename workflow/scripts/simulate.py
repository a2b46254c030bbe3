from coalforge.pipeline import job
from coalforge.pipeline.stages.simulate import simulate

job.main(simulate)
