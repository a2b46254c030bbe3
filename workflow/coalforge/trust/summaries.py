"""A few plain statistics of a region, chosen so that each kind of mismatch moves its own."""

from typing import NamedTuple

import numpy as np

from coalforge.core import bits
from coalforge.haplotypes import Haplotypes, Needs
from coalforge.stats.ld_decay import r2_by_distance

# Bins of distance, as shares of a region's length.
LD_EDGES = np.array([0, 0.005, 0.03, 0.15, 1])
LD_SITES = 300


class Summary(NamedTuple):
    """`tolerance` is the least difference that matters in practice, however many windows show it."""

    meaning: str
    tolerance: float


SUMMARIES = {
    "density": Summary("log of SNPs per accessible base", 0.15),
    "singletons": Summary("share of SNPs that are singletons", 0.03),
    "frequency": Summary("mean minor allele frequency of the other SNPs", 0.012),
    "high_derived": Summary("share of SNPs with a derived frequency over 0.85", 0.03),
    "inbreeding": Summary("deficit of heterozygotes, F", 0.04),
    "differentiation": Summary("share of diversity that lies between populations", 0.04),
    "missing": Summary("share of calls that are missing", 0.02),
    "phase": Summary("r² of haplotypes less that of genotypes", 0.03),
    **{
        f"ld_{k}": Summary(f"r² of common SNPs, {LD_EDGES[k]:.1%} to {LD_EDGES[k + 1]:.1%} of a window apart", 0.03)
        for k in range(len(LD_EDGES) - 1)
    },
}


def summarise(h: Haplotypes, needs: Needs) -> list[float]:
    """The values of `SUMMARIES`; NaN where one is undefined. Phase and ancestry count only if they are needed."""
    derived, called = h.derived_counts(), h.called_counts()
    minor = np.minimum(derived, called - derived)
    frequency = minor / np.maximum(called, 1)
    within = sum(len(members) * _heterozygosity(h, members) for members in h.members.values()) / h.n_haplotypes
    overall = _heterozygosity(h, None)
    common = np.flatnonzero(frequency >= 0.15)
    thinned = h.take_sites(common[:: len(common) // LD_SITES + 1]).filled()
    ld = _ld(thinned, phased=False)
    by_haplotype = needs.phase and h.phased and h.ploidy > 1
    values = {
        "density": np.log((np.count_nonzero(minor) + 0.5) / max(1, int(h.accessible_before(h.sequence_length)))),
        "singletons": _mean(minor[minor > 0] == 1),
        "frequency": _mean(frequency[minor > 1]),
        "high_derived": _mean((derived > 0.85 * called)[minor > 0]) if needs.ancestral else np.nan,
        "inbreeding": 1 - _observed_heterozygosity(h) / within if h.ploidy > 1 and within else np.nan,
        "differentiation": 1 - within / overall if len(h.members) > 1 and overall else np.nan,
        "missing": 1 - _mean(called) / h.n_haplotypes,
        "phase": (_ld(thinned, phased=True) - ld)[1:3].mean() if by_haplotype else np.nan,
    }
    return [float(value) for value in (*values.values(), *ld)]


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else np.nan


def _heterozygosity(h: Haplotypes, members: np.ndarray | None) -> float:
    """The expected number of sites at which two of these haplotypes differ."""
    derived, called = h.derived_counts(members), h.called_counts(members)
    return float((2 * derived * (called - derived) / np.maximum(called * (called - 1), 1)).sum())


def _observed_heterozygosity(h: Haplotypes) -> float:
    """The number of sites at which an individual's first two haplotypes differ, where both are called."""
    first = bits.pack((np.arange(h.n_haplotypes) % h.ploidy == 0)[None])

    def second(words: np.ndarray) -> np.ndarray:
        shifted = words >> np.uint64(1)
        shifted[:, :-1] |= words[:, 1:] << np.uint64(63)
        return shifted

    both = first if h.missing is None else first & ~(h.missing | second(h.missing))
    return float((bits.row_sums((h.alleles ^ second(h.alleles)) & both) / np.maximum(bits.row_sums(both), 1)).sum())


def _ld(h: Haplotypes, phased: bool) -> np.ndarray:
    sums, pairs = r2_by_distance(h, LD_EDGES * h.sequence_length, phased)
    return np.where(pairs > 0, sums / np.maximum(pairs, 1), np.nan)
