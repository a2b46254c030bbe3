"""Joining the estimates of overlapping blocks, with no seam."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

import numpy as np


class Stretch(NamedTuple):
    """Adjacent windows of a contig, from window number `first`.

    `n_snps` is -1 where it is not known. `estimate` counts only where `status` is `ok`, and may else be None.
    """

    chrom: str
    first: int
    n_snps: np.ndarray
    status: np.ndarray
    estimate: np.ndarray | None

    @classmethod
    def without_estimate(cls, chrom: str, first: int, stop: int, status: str) -> Self:
        return cls(chrom, first, np.full(stop - first, -1), np.full(stop - first, status, object), None)

    @property
    def stop(self) -> int:
        return self.first + len(self.status)

    def part(self, start: int, stop: int) -> "Stretch":
        """A view of the windows with these numbers."""
        own = slice(start - self.first, stop - self.first)
        estimate = None if self.estimate is None else self.estimate[..., own]
        return Stretch(self.chrom, start, self.n_snps[own], self.status[own], estimate)


def stitch(blocks: Iterable[Stretch]) -> Iterator[Stretch]:
    """Each window once. Blocks come in order of both their starts and their ends.

    A block weighs as much in a window as the window is far from the block's ends, so each fades into the next.
    """
    held, held_weights = None, np.zeros(0)
    for block in blocks:
        place = np.arange(len(block.status)) + 0.5
        weights = np.minimum(place, place[::-1]) * (block.estimate is not None)
        if held is not None and held.chrom == block.chrom and block.first < held.stop:
            n_shared = held.stop - block.first
            block = _blend(block, weights[:n_shared], held.part(block.first, held.stop), held_weights[-n_shared:])
            weights[:n_shared] += held_weights[-n_shared:]
            held = held.part(held.first, block.first)
        if held is not None:
            yield held
        held, held_weights = block, weights
    if held is not None:
        yield held


def _blend(block: Stretch, weights: np.ndarray, earlier: Stretch, earlier_weights: np.ndarray) -> Stretch:
    """`block`, whose first windows are those of `earlier`, with that mixed in."""
    if earlier.estimate is None:
        return block
    if block.estimate is None:
        block = block._replace(estimate=np.zeros((*earlier.estimate.shape[:2], len(block.status)), np.float32))
    shared, known = block.part(earlier.first, earlier.stop), earlier_weights > 0
    share = np.divide(earlier_weights, earlier_weights + weights, out=np.zeros(len(weights)), where=known)
    assert shared.estimate is not None
    shared.estimate[...] += share.astype(np.float32) * (earlier.estimate - shared.estimate)
    shared.n_snps[known], shared.status[known] = earlier.n_snps[known], earlier.status[known]
    return block
