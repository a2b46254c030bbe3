from coalforge.pipeline import job
from coalforge.pipeline.stages.read_vcf import read_vcf

job.main(read_vcf)
