"""Read one VCF, once, into packed sites."""

from coalforge.genomes.check import Selection
from coalforge.genomes.pack import pack_vcf
from coalforge.genomes.settings import GenomeSettings
from coalforge.haplotypes import Needs
from coalforge.pipeline.job import Job


def read_vcf(job: Job) -> None:
    genome = GenomeSettings.parse(job.settings["genome"])
    selection, needs = Selection.parse(job.settings["selection"]), Needs(**job.settings["needs"])
    pack_vcf(genome, selection, needs, genome.vcf[int(job.target.stem)], job.output)
