from coalforge.pipeline import job

job.main("read_vcf")
