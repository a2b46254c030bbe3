from coalforge.pipeline import job
from coalforge.pipeline.stages.report import report

job.main(report)
