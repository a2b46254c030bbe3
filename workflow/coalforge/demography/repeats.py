"""Alleles that a sample holds twice: in inbred diploids, in calls that miss heterozygotes, and in clones.

Rare alleles that come in twos would pass for a recent decline, so the spectrum counts each once.
"""

from typing import NamedTuple, Self

import numpy as np

from coalforge.core import bits
from coalforge.genomes import flaws
from coalforge.genomes.survey import copies
from coalforge.haplotypes import Haplotypes

# Fewer would leave no spectrum.
FEWEST_INDIVIDUALS = 4


class Repeats(NamedTuple):
    """
    Attributes:
        inbred: the F of each population whose calls give one allele each.
        clones: the numbers of the individuals that copy another, and give none.
    """

    inbred: dict[str, float] = {}
    clones: list[int] = []

    @classmethod
    def found_in(cls, specimen: Haplotypes) -> Self:
        deficits = {
            name: float(flaws.inbreeding(specimen.take_haplotypes(members)))
            for name, members in specimen.members.items()
            if len(members) >= 2 * FEWEST_INDIVIDUALS
        }
        inbred = {name: round(deficit, 2) for name, deficit in deficits.items() if deficit >= flaws.INBRED}
        return cls(inbred, sorted({later for _, later in copies(specimen.dosages())}))

    def removed_from(self, h: Haplotypes, rng: np.random.Generator) -> Haplotypes:
        """They become missing. An inbred call's allele is drawn, as an unphased `0/1` always has REF first."""
        if not (self.inbred or self.clones):
            return h
        individuals, copy = np.divmod(np.arange(h.n_haplotypes)[None], h.ploidy)
        firsts = bits.pack(np.isin(h.populations, list(self.inbred)) & (copy == 0))
        drawn = rng.integers(2**64, size=h.alleles.shape, dtype=np.uint64) & firsts
        gone = drawn | (drawn ^ firsts) << np.uint64(1) | bits.pack(np.isin(individuals, self.clones))
        return h.replace(alleles=h.alleles & ~gone, missing=gone if h.missing is None else h.missing | gone)
