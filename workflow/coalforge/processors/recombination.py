"""The processor from which the rate of recombination in a window's middle is learnt."""

import numpy as np

from coalforge.core.errors import InputError
from coalforge.haplotypes import Haplotypes, Needs, Sampling
from coalforge.processors.base import Processor
from coalforge.stats import recombination

MOST_SITES = 400
COMMON = 0.15
_FREQUENCIES = np.array([0.05, 0.1, 0.2, 0.35])
# Linkage is taken across these stretches. The middle runs from 0 to 1.
_STRETCHES = np.array([(0, 1), (0, 0.5), (0.5, 1), *((x, x) for x in (0, 0.25, 0.5, 0.75, 1))])
# So many sites on each side. Gene conversion and errors part only the nearest, and a crossover parts them all.
_REACHES = (6, 16, 48)


class recombination_summaries(Processor):
    """For one population: linkage within the middle fifth of a window, and across it. It makes a genetic map.

    It reads genotypes, since errors of phase would pass for crossovers.
    """

    code_version = 2
    output_layout = "summary"
    default_network = "SummaryStatisticsEmbedding"

    def needs(self) -> Needs:
        return Needs()

    @property
    def makes_up_for_loss(self) -> bool:
        return True

    def flank(self, length: int) -> int:
        return length * (recombination.PARTS // 2) // recombination.PARTS

    def shape(self, sampling: Sampling) -> None:
        if len(sampling.populations) > 1:
            raise InputError("this processor reads one population, and the simulator has several")

    def compute(self, h: Haplotypes) -> np.ndarray:
        h = h.take_sites(slice(None, None, h.n_sites // MOST_SITES + 1))
        flank = self.flank(h.sequence_length)
        places = (h.positions - flank) / (h.sequence_length - 2 * flank)
        copies = h.genotypes.reshape(h.n_sites, h.n_haplotypes // h.ploidy, h.ploidy).sum(axis=2)
        linkage = recombination.Linkage(copies, h.ploidy, places)
        ends = np.searchsorted(places, _STRETCHES).tolist()
        found: list = [linkage.across(first, stop, reach) for first, stop in ends for reach in _REACHES]
        middle, weights = (places >= 0) & (places < 1), linkage.weights
        spectrum = np.bincount(np.searchsorted(_FREQUENCIES, linkage.minor[middle]), minlength=len(_FREQUENCIES) + 1)
        found += [spectrum, [h.n_sites, weights.sum(), weights[middle].sum()]]
        found += [linkage.among(np.flatnonzero(own)) for own in (middle, middle & (linkage.minor >= COMMON))]
        return np.concatenate(found)
