"""The site frequency spectrum of one or more populations."""

import math
from collections.abc import Sequence

import numpy as np

from coalforge.haplotypes import Haplotypes


def joint_spectrum(h: Haplotypes, groups: Sequence[np.ndarray], edges: np.ndarray, polarised: bool) -> np.ndarray:
    """Sites by window and by derived count in each group of haplotypes: `(windows, n[0] + 1, n[1] + 1, ...)`.

    Sites that do not vary within the groups are left out. Folding follows tskit: a site goes to its mirror
    cell if it is derived in over half of all haplotypes, and a tie is settled without the last group.
    """
    sizes = np.array([len(group) for group in groups])
    counts = np.array([h.derived_counts(group) for group in groups])
    if not polarised:
        excess = np.cumsum(2 * counts - sizes[:, None], axis=0)
        verdict = np.zeros(h.n_sites, np.int64)
        for row in excess:
            verdict = np.where(row != 0, row, verdict)
        counts = np.where(verdict > 0, sizes[:, None] - counts, counts)
    shape = (len(edges) - 1, *(sizes + 1))
    cells = np.repeat(np.arange(shape[0]), np.diff(np.searchsorted(h.positions, edges)))
    for size, own in zip(sizes, counts, strict=True):
        cells = cells * (size + 1) + own
    spectrum = np.bincount(cells, minlength=math.prod(shape)).reshape(shape[0], -1)
    spectrum[:, [0, -1]] = 0
    return spectrum.reshape(shape).astype(np.float64)
