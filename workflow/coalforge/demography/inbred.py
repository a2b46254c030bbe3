"""Diploids that lack heterozygotes, by inbreeding or by calls that miss an allele.

Their rare alleles come in twos, which would pass for a recent decline. One allele of each individual has the spectrum
of an outbred population.
"""

from collections.abc import Collection

import numpy as np

from coalforge.core import bits
from coalforge.genomes import flaws
from coalforge.haplotypes import Haplotypes

# Fewer would leave no spectrum.
FEWEST_INDIVIDUALS = 4


def inbred_populations(specimen: Haplotypes) -> dict[str, float]:
    """With the F of each."""
    found = {
        name: float(flaws.inbreeding(specimen.take_haplotypes(members)))
        for name, members in specimen.members.items()
        if len(members) >= 2 * FEWEST_INDIVIDUALS
    }
    return {name: round(deficit, 2) for name, deficit in found.items() if deficit >= flaws.INBRED}


def one_allele_each(h: Haplotypes, populations: Collection[str], rng: np.random.Generator) -> Haplotypes:
    """In these populations, one allele of each call is made missing. It is drawn, as `0/1` always has REF first."""
    if not populations:
        return h
    is_first = np.isin(h.populations, list(populations)) & (np.arange(h.n_haplotypes) % 2 == 0)
    firsts = bits.pack(is_first[None])
    drawn = rng.integers(2**64, size=h.alleles.shape, dtype=np.uint64) & firsts
    dropped = drawn | (drawn ^ firsts) << np.uint64(1)
    return h.replace(alleles=h.alleles & ~dropped, missing=dropped if h.missing is None else h.missing | dropped)
