"""Mean r² by distance, over every pair of sites."""

import numpy as np

from coalforge.core import bits
from coalforge.core.bits import popcount
from coalforge.core.jit import kernel
from coalforge.haplotypes import Haplotypes


def r2_by_distance(h: Haplotypes, edges: np.ndarray, phased: bool) -> tuple[np.ndarray, np.ndarray]:
    """The sum of r², and the number of pairs, at distances in each `(edges[k], edges[k + 1]]`.

    Phased, r is the correlation of two sites over haplotypes. Unphased, it is over individuals' counts of
    the derived allele. A site that does not vary in that sense is left out.
    """
    if phased or h.ploidy == 1:
        n, first, second = h.n_haplotypes, h.alleles, h.alleles
    else:
        # A product of two counts is the sum over all pairings of the individual's haplotypes.
        n = h.n_haplotypes // h.ploidy
        genotypes = h.genotypes
        planes = [genotypes[:, k :: h.ploidy] for k in range(h.ploidy)]
        first = bits.pack(np.hstack([plane for plane in planes for _ in planes]))
        second = bits.pack(np.hstack([plane for _ in planes for plane in planes]))
    counts = h.derived_counts()
    variances = n * bits.row_sums(first & second) - counts**2
    varies = variances > 0
    return _r2_by_distance(
        first[varies],
        np.ascontiguousarray(second[varies].T),
        counts[varies].astype(np.float64),
        1 / variances[varies],
        float(n),
        h.positions[varies].astype(np.float64),
        np.asarray(edges, np.float64),
    )


@kernel(fastmath={"reassoc"})
def _r2_by_distance(
    first: np.ndarray,
    second: np.ndarray,
    counts: np.ndarray,
    weights: np.ndarray,
    n: float,
    positions: np.ndarray,
    edges: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """`first` is sites x words, `second` words x sites, and `weights` are the inverse variances."""
    n_sites, n_words = first.shape
    sums = np.zeros(len(edges) - 1)
    pairs = np.zeros(len(edges) - 1, np.int64)
    beyond = np.zeros(len(edges), np.int64)  # for each edge, the first site farther than it from site i
    shared = np.zeros(n_sites, np.int32)
    for i in range(n_sites):
        for k in range(len(edges)):
            while beyond[k] < n_sites and positions[beyond[k]] - positions[i] <= edges[k]:
                beyond[k] += 1
        near, far = beyond[0], beyond[-1]
        both = shared[near:far]
        both[:] = 0
        for w in range(n_words):
            word, others = first[i, w], second[w, near:far]
            for j in range(len(both)):
                both[j] += popcount(word & others[j])
        for k in range(len(edges) - 1):
            start, stop = beyond[k], beyond[k + 1]
            joint, other_counts, other_weights = shared[start:stop], counts[start:stop], weights[start:stop]
            total, count = 0.0, counts[i]
            for j in range(len(joint)):
                covariance = n * joint[j] - count * other_counts[j]
                total += covariance * covariance * other_weights[j]
            sums[k] += total * weights[i]
            pairs[k] += stop - start
    return sums, pairs
