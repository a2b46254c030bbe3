"""The mutation rates at which a neutral contig gets a genome's own density of SNPs, window by window.

Background selection, filters and thinning all leave stretches with few SNPs. Training loci and the null get them too,
so that a lack of SNPs alone is no sign of a sweep.
"""

from collections.abc import Iterable

import numpy as np

from coalforge.haplotypes import Haplotypes
from coalforge.io.masks import MIN_ACCESSIBLE
from coalforge.simulators.landscape import WINDOWS_IN_A_LOCUS


def densities(h: Haplotypes, length: int) -> np.ndarray:
    """SNPs for each base that was seen, in equal windows for loci of this `length`. NaN where too little was seen."""
    edges = np.linspace(0, h.sequence_length, max(1, round(WINDOWS_IN_A_LOCUS * h.sequence_length / length)) + 1)
    counts, _ = np.histogram(h.segregating().positions, edges)
    bases = np.diff(h.accessible_before(edges.astype(np.int64)))
    return (counts + 0.5) / np.where(bases >= MIN_ACCESSIBLE * np.diff(edges), bases, np.nan) / h.kept_share()


def factors(real: list[np.ndarray], even: list[np.ndarray]) -> list[np.ndarray]:
    """How many times faster each window of each block mutates than some trials do, whose rate is `even`.

    Both are `densities`. Genealogies alone make these vary, as they will in a simulation, so windows are drawn
    towards their block's mean by that share of the variance.
    """
    ours, theirs, usual = _variance(real), _variance(even), np.concatenate(even).mean()
    kept = np.sqrt(1 - theirs / ours) if ours > theirs else 0
    found = []
    for own in real:
        if np.isnan(own).all():
            own = np.full(len(own), np.nanmean(np.concatenate(real)))
        seen = np.flatnonzero(~np.isnan(own))
        shape = np.interp(np.arange(len(own)), seen, own[seen]) ** kept
        found.append(shape / shape[seen].mean() * own[seen].mean() / usual)
    return found


def _variance(blocks: Iterable[np.ndarray]) -> float:
    """Of the logs, within blocks."""
    logs = (np.log(own[~np.isnan(own)]) for own in blocks)
    return float(np.concatenate([own - own.mean() for own in logs if len(own)]).var())
