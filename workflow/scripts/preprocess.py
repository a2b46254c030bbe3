from coalforge.pipeline import job

job.main("preprocess")
