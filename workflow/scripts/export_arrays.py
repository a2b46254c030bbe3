from coalforge.pipeline import job
from coalforge.pipeline.stages.export_arrays import export_arrays

job.main(export_arrays)
