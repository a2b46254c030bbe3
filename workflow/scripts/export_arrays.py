from coalforge.pipeline import job

job.main("export_arrays")
