"""The one kind of data: simulations and VCFs both become `Haplotypes`."""

from coalforge.haplotypes.region import Arrays, Haplotypes
from coalforge.haplotypes.sampling import Needs, Sampling, UnmetNeed

__all__ = ["Arrays", "Haplotypes", "Needs", "Sampling", "UnmetNeed"]
