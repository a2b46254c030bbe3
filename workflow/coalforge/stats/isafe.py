"""iSAFE (Akbari et al. 2018): how much each site of a region looks like the favoured mutation."""

from collections.abc import Iterator

import numpy as np

from coalforge.core import bits
from coalforge.core.jit import kernel
from coalforge.haplotypes import Haplotypes
from coalforge.stats.family import Options, SnpFamily, Spans, Statistic, ratio

BLOCK, SHORTEST_SPAN, CANDIDATES = 300, 49_000, 15


@kernel
def _haplotype_scores(matrix: np.ndarray, counts: np.ndarray, starts: np.ndarray, size: int) -> np.ndarray:
    """Blocks x haplotypes: the summed derived counts of the sites of the block that the haplotype carries."""
    out = np.empty((len(starts), len(matrix)), np.int64)
    for j in range(len(matrix)):
        for block in range(len(starts)):
            total, start = 0, np.uint64(starts[block])
            for i in range(size):
                total += matrix[j, start + np.uint64(i)] * counts[start + np.uint64(i)]
            out[block, j] = total
    return out


@kernel
def _shares(
    matrix: np.ndarray, starts: np.ndarray, size: int, scores: np.ndarray, order: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Blocks x sites: the carriers' share of the summed scores (phi), and of the distinct scores (kappa)."""
    phi, kappa = np.zeros((len(starts), size)), np.empty((len(starts), size))
    carriers, distinct = np.zeros(size, np.int32), np.empty(size, np.int32)
    for block in range(len(starts)):
        distinct[:] = 0
        total, n_distinct, start = 0, 0, np.uint64(starts[block])
        for rank in range(len(matrix)):
            j = order[block, rank]
            score = scores[block, j]
            total += score
            for i in range(size):
                carriers[i] += matrix[j, start + np.uint64(i)]
            if rank + 1 == len(matrix) or scores[block, order[block, rank + 1]] != score:
                n_distinct += 1
                for i in range(size):
                    phi[block, i] += np.float64(score) * carriers[i]
                    distinct[i] += carriers[i] > 0
                    carriers[i] = 0
        for i in range(size):
            phi[block, i] /= total
            kappa[block, i] = distinct[i] / n_distinct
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


def _locus(matrix: np.ndarray, counts: np.ndarray, first: int, stop: int, one_block: bool) -> np.ndarray:
    size = stop - first if one_block else BLOCK
    starts = np.array([first]) if one_block else np.arange(first, stop - BLOCK, BLOCK // 2)
    sites = starts[:, None] + np.arange(size)
    scores = _haplotype_scores(matrix, counts, starts, size)
    order = scores.argsort(axis=1)
    safe = _safe(*_shares(matrix, starts, size, scores, order), counts[sites] / len(matrix))
    if one_block:
        return safe[0]
    candidates = np.unique(sites[_highest(safe)])
    leaders = np.searchsorted(candidates, np.unique(starts + safe.argmax(axis=1)))
    phi, kappa = _shares(matrix.take(candidates, axis=1), np.zeros_like(starts), len(candidates), scores, order)
    frequencies = counts[candidates] / len(matrix)
    support = np.maximum((phi - kappa) / np.sqrt(frequencies * (1 - frequencies)), 0)
    weights = support[:, leaders].sum(axis=1, keepdims=True)
    out = np.full(stop - first, np.nan)
    out[candidates - first] = (ratio(weights, weights.sum()) * support).sum(axis=0)
    return out


def _isafe(h: Haplotypes, loci: Spans, options: Options) -> Iterator[np.ndarray]:
    matrix = np.ascontiguousarray(bits.unpack(h.alleles, h.n_haplotypes).T)
    counts = h.derived_counts().astype(np.uint32)
    for first, stop in zip(loci.first, loci.stop, strict=True):
        if first == stop:
            yield np.empty((1, 0))
            continue
        one_block = stop - first <= BLOCK or h.positions[stop - 1] - h.positions[first] < SHORTEST_SPAN
        yield _locus(matrix, counts, first, stop, one_block)[None]


FAMILIES = (SnpFamily((Statistic("isafe", phase=True, ancestral=True),), _isafe),)
