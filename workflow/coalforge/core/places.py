"""Places: a contig's number and a zero-based position in one integer, so that many contigs share one array.

Intervals, of places or of plain positions, are sorted, disjoint and half-open, in an array of the shape `(n, 2)`.
"""

from typing import Any

import numpy as np

NOTHING = np.empty((0, 2), np.int64)
_BITS = 40
MAX_CONTIGS, LAST = 2**22, 2**_BITS - 1


def of(contig: Any, position: Any) -> np.ndarray:
    return (np.asarray(contig, np.int64) << _BITS) + position


def contig(places: Any) -> Any:
    return places >> _BITS


def position(places: Any) -> Any:
    return places & LAST


def runs(places: np.ndarray) -> np.ndarray:
    """The rows `[first, stop)` of each contig, for sorted places."""
    firsts = np.flatnonzero(np.diff(contig(places), prepend=-1))
    return np.column_stack([firsts, np.append(firsts[1:], len(places))[: len(firsts)]])


def within(intervals: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The parts of `intervals` that lie in `others`. Both are sorted and disjoint."""
    first = np.searchsorted(others[:, 1], intervals[:, 0], "right")
    counts = np.maximum(np.searchsorted(others[:, 0], intervals[:, 1]) - first, 0)
    own, other = np.repeat(np.arange(len(intervals)), counts), ranges(first, first + counts)
    parts = np.column_stack(
        [np.maximum(intervals[own, 0], others[other, 0]), np.minimum(intervals[own, 1], others[other, 1])]
    )
    return np.asfortranarray(parts[parts[:, 0] < parts[:, 1]])


def without(intervals: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The parts of `intervals` that lie outside `others`."""
    if not len(others):
        return intervals
    return within(intervals, np.concatenate([[0], others.ravel(), [np.iinfo(np.int64).max]]).reshape(-1, 2))


def merge(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The union of intervals in any order."""
    order = np.argsort(starts, kind="stable")
    order = order[starts[order] < ends[order]]
    if not len(order):
        return NOTHING
    starts, reach = starts[order], np.maximum.accumulate(ends[order])
    apart = starts[1:] > reach[:-1]
    return np.asfortranarray(np.column_stack([starts[np.append(True, apart)], reach[np.append(apart, True)]]))


def union(*sets: np.ndarray) -> np.ndarray:
    return merge(*np.concatenate([NOTHING, *sets]).T)


def n_bases(intervals: np.ndarray) -> int:
    return int((intervals[:, 1] - intervals[:, 0]).sum())


def after_bases(intervals: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The first place before which each of `counts` bases of `intervals` lie."""
    totals = np.cumsum(intervals[:, 1] - intervals[:, 0])
    rows = np.searchsorted(totals, counts)
    return intervals[rows, 1] - (totals[rows] - counts)


def ranges(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The numbers of each `[start, stop)`, one range after the other."""
    counts = stops - starts
    numbers = np.arange(counts.sum())
    numbers += np.repeat(stops - np.cumsum(counts), counts)
    return numbers
