"""How far pairs of haplotypes match to one side of each site, by the positional Burrows-Wheeler transform.

Haplotypes are kept sorted by their reversed prefixes (Durbin 2014). `starts[k]` is the first site of the match
between the haplotypes k - 1 and k of that order, and any pair's match starts at the latest of those between them.
So each site costs O(n), not O(n^2).

One pass serves many overlapping loci, given as sites `[first, stop)`. Results are ragged: a row for each focal
site of the first locus, then of the second. Their columns are the ancestral and the derived allele.
"""

import numpy as np

from coalforge.core import bits
from coalforge.core.jit import kernel


@kernel
def _initial(n: int) -> np.ndarray:
    """The order and the starts, twice: a site reads one copy and writes the other."""
    state = np.zeros((2, 2, n + 1), np.uint32)
    for k in range(n):
        state[0, 0, k] = k
    return state


@kernel(inline="always")
def _advance(state: np.ndarray, alleles: np.ndarray, site: int, n_ancestral: int) -> None:
    """Sort by one more site. The ancestral carriers come first; each allele's first entry starts after the site."""
    old, new, n = site & 1, 1 - (site & 1), state.shape[2] - 1
    zero, one = np.uint64(0), np.uint64(n_ancestral)
    zero_start = one_start = np.uint32(site + 1)
    for k in range(n):
        haplotype, start = np.uint64(state[old, 0, k]), state[old, 1, k]
        zero_start, one_start = max(zero_start, start), max(one_start, start)
        if (alleles[site, haplotype >> np.uint64(6)] >> (haplotype & np.uint64(63))) & np.uint64(1):
            state[new, 0, one], state[new, 1, one] = haplotype, one_start
            one, one_start = one + np.uint64(1), np.uint32(0)
        else:
            state[new, 0, zero], state[new, 1, zero] = haplotype, zero_start
            zero, zero_start = zero + np.uint64(1), np.uint32(0)
    state[new, 1, n] = site + 1


@kernel
def _count_pairs(starts: np.ndarray, previous: np.ndarray, pairs: np.ndarray) -> None:
    """Fill `pairs` with the number of pairs whose match each entry starts. `previous` is a linked stack."""
    for k in range(1, len(starts)):
        here = np.uint64(k)
        top, start = here - np.uint64(1), starts[here]
        while starts[top] < start:
            below = previous[top]
            pairs[top] = (top - below) * (here - top)
            top = below
        previous[here] = top


@kernel
def _ehh_integrals(
    alleles: np.ndarray,
    counts: np.ndarray,
    n: int,
    focal: np.ndarray,
    steps: np.ndarray,
    first: np.ndarray,
    stop: np.ndarray,
    rows: np.ndarray,
    include_edges: bool,
    out: np.ndarray,
) -> None:
    state, previous, pairs = _initial(n), np.zeros(n + 1, np.uint64), np.zeros(n + 1, np.int64)
    broken = np.zeros(len(alleles) + 1, np.int64)
    low_locus = high_locus = rank = 0
    for site in range(len(alleles)):
        _advance(state, alleles, site, n - counts[site])
        if not focal[site]:
            continue
        while high_locus < len(first) and first[high_locus] <= site:
            high_locus += 1
        while low_locus < high_locus and stop[low_locus] <= site:
            low_locus += 1
        starts = state[1 - (site & 1), 1]
        _count_pairs(starts, previous, pairs)
        for allele in range(2):
            low, high = (n - counts[site], n) if allele else (0, n - counts[site])
            for k in range(low + 1, high):
                broken[starts[np.uint64(k)]] += pairs[np.uint64(k)]
            n_pairs = (high - low) * (high - low - 1) // 2
            matching, floor, at, area = n_pairs, n_pairs // 20, site, 0.0
            for locus in range(high_locus - 1, low_locus - 1, -1):
                edge = first[locus]
                while at > edge and matching > floor:
                    after = matching - broken[np.uint64(at)]
                    at -= 1
                    area += steps[np.uint64(at)] * (matching + after)
                    matching = after
                ended = include_edges or matching <= floor
                out[rows[locus] + rank, allele] = area / (2 * n_pairs) if ended else np.nan
            for k in range(low + 1, high):
                broken[starts[np.uint64(k)]] = 0
        rank += 1


def ehh_integrals(
    alleles: np.ndarray,
    n: int,
    focal: np.ndarray,
    steps: np.ndarray,
    first: np.ndarray,
    stop: np.ndarray,
    include_edges: bool,
) -> np.ndarray:
    """The area under EHH on both sides, out to where it is 0.05 or less. `steps` lie between adjacent sites."""

    def leftward(
        alleles: np.ndarray, focal: np.ndarray, steps: np.ndarray, first: np.ndarray, stop: np.ndarray
    ) -> np.ndarray:
        rows, out = _ragged(*np.searchsorted(np.flatnonzero(focal), [first, stop]))
        _ehh_integrals(alleles, bits.row_sums(alleles), n, focal, steps, first, stop, rows, include_edges, out)
        return out

    mirrored = _turned(alleles, focal, steps, len(alleles) - stop, len(alleles) - first)
    out = leftward(alleles, focal, steps, first, stop)
    out += leftward(*mirrored)[::-1]
    return out


@kernel
def _tract_sums(
    alleles: np.ndarray,
    counts: np.ndarray,
    n: int,
    places: np.ndarray,
    walls: np.ndarray,
    first: np.ndarray,
    stop: np.ndarray,
    rows: np.ndarray,
    cut_from: np.ndarray,
    out: np.ndarray,
) -> None:
    """`places[s]` is that of the mismatch before site s. Locus `cut_from[s]` is the first that hides it."""
    state, previous, pairs = _initial(n), np.zeros(n + 1, np.uint64), np.zeros(n + 1, np.int64)
    cut = np.zeros((len(first), 2))
    low_locus = high_locus = 0
    for site in range(len(alleles)):
        _advance(state, alleles, site, n - counts[site])
        while high_locus < len(first) and first[high_locus] <= site:
            high_locus += 1
        while low_locus < high_locus and stop[low_locus] <= site:
            low_locus += 1
        if low_locus == high_locus:
            continue
        starts, here, nearest_edge = state[1 - (site & 1), 1], places[site + 1], first[high_locus - 1]
        _count_pairs(starts, previous, pairs)
        for allele in range(2):
            low, high = (n - counts[site], n) if allele else (0, n - counts[site])
            total = n_cut = 0.0
            for k in range(low + 1, high):
                start, weight = starts[np.uint64(k)], np.float64(pairs[np.uint64(k)])
                length = weight * (here - places[start])
                total += length
                if start <= nearest_edge:
                    locus = max(cut_from[start], low_locus)
                    cut[locus, 0] += weight
                    cut[locus, 1] += length
            for locus in range(low_locus, high_locus):
                n_cut += cut[locus, 0]
                total -= cut[locus, 1]
                cut[locus, 0] = cut[locus, 1] = 0
                out[rows[locus] + site, allele] = total + n_cut * (here - walls[locus])


def tract_sums(
    alleles: np.ndarray, n: int, places: np.ndarray, walls: np.ndarray, first: np.ndarray, stop: np.ndarray
) -> np.ndarray:
    """The distance between a pair's nearest mismatches, summed over the pairs of an allele, at every site.

    Where a pair has no mismatch inside a locus, that locus's pair of `walls` stands in. Whole `places` sum exactly.
    """

    def leftward(
        alleles: np.ndarray, places: np.ndarray, walls: np.ndarray, first: np.ndarray, stop: np.ndarray
    ) -> np.ndarray:
        rows, out = _ragged(first, stop)
        places = np.concatenate([places[:1], places], dtype=np.float64)
        cut_from = np.searchsorted(first, np.arange(len(alleles) + 1))
        walls = walls.astype(np.float64)
        _tract_sums(alleles, bits.row_sums(alleles), n, places, walls, first, stop, rows, cut_from, out)
        return out

    mirrored = _turned(alleles, -places, -walls[1], len(alleles) - stop, len(alleles) - first)
    out = leftward(alleles, places, walls[0], first, stop)
    out += leftward(*mirrored)[::-1]
    return out


@kernel
def _last_starts(alleles: np.ndarray, counts: np.ndarray, n: int) -> np.ndarray:
    state = _initial(n)
    for site in range(len(alleles)):
        _advance(state, alleles, site, n - counts[site])
    return state[len(alleles) & 1, 1]


def last_mismatches(alleles: np.ndarray, n: int) -> np.ndarray:
    """The sites that are the last mismatch of some pair: at most n, and all that later sites need of these."""
    starts = np.unique(_last_starts(alleles, bits.row_sums(alleles), n)).astype(np.int64)
    return starts[starts > 0] - 1


def _ragged(first: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What to add to a site's number for its row in each locus, and the rows."""
    return np.cumsum(stop - first) - stop, np.empty(((stop - first).sum(), 2))


def _turned(*arrays: np.ndarray) -> list[np.ndarray]:
    return [array[::-1].copy() for array in arrays]
