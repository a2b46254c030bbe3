from coalforge.pipeline import job

job.main("report")
