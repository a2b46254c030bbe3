"""iSAFE (Akbari et al. 2018): how much each site of a region looks like the favoured mutation."""

from collections.abc import Iterator

import numpy as np

from coalforge.core.bits import trailing_zeros
from coalforge.core.jit import kernel
from coalforge.haplotypes import Haplotypes
from coalforge.stats.family import Options, SnpFamily, Spans, Statistic, Tiling, ratio

BLOCK, SHORTEST_SPAN, CANDIDATES = 300, 49_000, 15
_LANES = 32


@kernel
def _running_scores(alleles: np.ndarray, counts: np.ndarray, n: int, points: np.ndarray) -> np.ndarray:
    """Points x haplotypes: the summed derived counts of the sites before each point that the haplotype carries."""
    out = np.zeros((len(points), n), np.int64)
    for k in range(1, len(points)):
        for j in range(n):
            out[k, j] = out[k - 1, j]
        for site in range(points[k - 1], points[k]):
            for w in range(alleles.shape[1]):
                word = alleles[site, w]
                while word:
                    out[k, np.uint64(64 * w + trailing_zeros(word))] += counts[site]
                    word &= word - np.uint64(1)
    return out


@kernel
def _matrix(alleles: np.ndarray, n: int) -> np.ndarray:
    """Haplotypes x sites, a byte each, and `_LANES` spare columns."""
    out = np.zeros((n, len(alleles) + _LANES), np.uint8)
    for site in range(len(alleles)):
        for w in range(alleles.shape[1]):
            word = alleles[site, w]
            while word:
                out[np.uint64(64 * w + trailing_zeros(word)), site] = 1
                word &= word - np.uint64(1)
    return out


@kernel
def _shares(
    matrix: np.ndarray, starts: np.ndarray, size: int, scores: np.ndarray, order: np.ndarray, sums: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Blocks x sites: the carriers' share of the summed scores (phi), and of the distinct scores (kappa).

    The loops run over all of `sums`, a whole number of vector registers, and so into the spare columns of `matrix`.
    """
    phi, kappa = np.empty((len(starts), size)), np.empty((len(starts), size))
    tied, distinct = np.zeros(len(sums), np.int32), np.empty(len(sums), np.int32)
    for block in range(len(starts)):
        sums[:], distinct[:] = 0, 0
        total, n_distinct, start = 0, 0, np.uint64(starts[block])
        for rank in range(len(matrix)):
            j = np.uint64(order[block, rank])
            score = scores[block, j]
            total += score
            if rank + 1 < len(matrix) and scores[block, order[block, rank + 1]] == score:
                for i in range(len(sums)):
                    tied[i] += matrix[j, start + np.uint64(i)]
                continue
            n_distinct += 1
            for i in range(len(sums)):
                carriers = sums.dtype.type(tied[i] + matrix[j, start + np.uint64(i)])
                sums[i] += score * carriers
                distinct[i] += carriers > 0
                tied[i] = 0
        for i in range(size):
            phi[block, i], kappa[block, i] = sums[i] / total, distinct[i] / n_distinct
    return phi, kappa


def _safe(phi: np.ndarray, kappa: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    by_kappa = (phi - kappa) / np.where(kappa < 1, np.sqrt(kappa * (1 - kappa)), 1)
    by_frequency = (phi - kappa) / np.sqrt(frequencies * (1 - frequencies))
    best = np.take_along_axis(frequencies, by_kappa.argmax(axis=1)[:, None], axis=1)
    return (1 - best) * by_kappa + best * by_frequency


def _highest(safe: np.ndarray) -> np.ndarray:
    """Whether each site is a candidate of its block. The leftmost wins a tie."""
    last = np.partition(safe, -CANDIDATES, axis=1)[:, [-CANDIDATES]]
    above, tied = safe > last, safe == last
    return above | (tied & (tied.cumsum(axis=1) <= CANDIDATES - above.sum(axis=1, keepdims=True)))


def _blocks(positions: np.ndarray, first: int, stop: int) -> np.ndarray:
    """The starts and the stops of a locus's blocks."""
    if stop - first <= BLOCK or positions[stop - 1] - positions[first] < SHORTEST_SPAN:
        return np.array([[first], [stop]])
    return np.arange(first, stop - BLOCK, BLOCK // 2) + np.array([[0], [BLOCK]])


def _locus(
    alleles: np.ndarray,
    matrix: np.ndarray,
    frequencies: np.ndarray,
    blocks: np.ndarray,
    scores: np.ndarray,
    n_sites: int,
) -> np.ndarray:
    starts, size, order = blocks[0], blocks[1, 0] - blocks[0, 0], scores.argsort(axis=1)
    dtype = np.int32 if scores.sum(axis=1).max() < 2**31 else np.int64

    def shares(matrix: np.ndarray, starts: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
        return _shares(matrix, starts, size, scores, order, np.empty(-(-size // _LANES) * _LANES, dtype))

    sites = starts[:, None] + np.arange(size)
    safe = _safe(*shares(matrix, starts, size), frequencies[sites])
    if size == n_sites:
        return safe[0]
    candidates = np.unique(sites[_highest(safe)])
    leaders = np.searchsorted(candidates, np.unique(starts + safe.argmax(axis=1)))
    phi, kappa = shares(_matrix(alleles[candidates], len(matrix)), np.zeros_like(starts), len(candidates))
    support = np.maximum((phi - kappa) / np.sqrt(frequencies[candidates] * (1 - frequencies[candidates])), 0)
    weights = support[:, leaders].sum(axis=1, keepdims=True)
    out = np.full(n_sites, np.nan)
    out[candidates - starts[0]] = (ratio(weights, weights.sum()) * support).sum(axis=0)
    return out


def _isafe(h: Haplotypes, loci: Spans, options: Options) -> Iterator[np.ndarray]:
    n, counts = h.n_haplotypes, h.derived_counts()
    matrix, frequencies = _matrix(h.alleles, n), counts / n
    by_locus = [_blocks(h.positions, first, stop) for first, stop in zip(loci.first, loci.stop, strict=True)]
    points = np.unique(np.hstack(by_locus))
    running = _running_scores(h.alleles, counts, n, points)
    for blocks, n_sites in zip(by_locus, loci.stop - loci.first, strict=True):
        before, after = running[np.searchsorted(points, blocks)]
        if n_sites:
            yield _locus(h.alleles, matrix, frequencies, blocks, after - before, n_sites)[None]
        else:
            yield np.empty((1, 0))


FAMILIES = (SnpFamily((Statistic("isafe", phase=True, ancestral=True, tiling=Tiling(1_000_000, 1_000_000)),), _isafe),)
