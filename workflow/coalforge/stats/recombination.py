"""Signs of recombination among the sites of one window."""

import numpy as np

# Distances between sites, as shares of the window.
DISTANCES = np.array([0, 1 / 32, 1 / 8, 1 / 4, 1 / 2, 3 / 4, 1])
RUNS = (3, 6, 12, 24)
# A window has so many equal parts, and tells the rate of the middle one.
PARTS = 5


def rarest_gamete(copies: np.ndarray, ploidy: int) -> np.ndarray:
    """For each pair of sites, how many rows of `copies` (sites x haplotypes or individuals) show the rarest gamete.

    Without recombination or a second mutation it is 0 (Hudson and Kaplan 1985). An individual that is heterozygous
    at both sites shows none.
    """
    fixed = [(copies == own).astype(np.float32) for own in (0, ploidy)]
    has = [1 - fixed[1], 1 - fixed[0]]
    counts = [fixed[a] @ has[b].T + (has[a] - fixed[a]) @ fixed[b].T for a in (0, 1) for b in (0, 1)]
    return np.min(counts, axis=0)


def fewest_crossovers(incompatible: np.ndarray) -> int:
    """Hudson and Kaplan's (1985) bound: the most disjoint intervals whose ends have four gametes."""
    nearest = np.where(np.tril(incompatible, -1), np.arange(len(incompatible)), -1).max(axis=1, initial=-1)
    count = start = 0
    for site, partner in enumerate(nearest.tolist()):
        if partner >= start:
            count, start = count + 1, site
    return count


def distinct_in_runs(copies: np.ndarray, size: int) -> np.ndarray:
    """The number of distinct columns in each run of `size` neighbouring sites."""
    weights = np.random.default_rng(1).integers(2**63, size=(len(copies), 1), dtype=np.uint64)
    sums = np.cumsum(
        np.vstack([np.zeros_like(copies[:1]), weights * copies.astype(np.uint64)]), axis=0, dtype=np.uint64
    )
    runs = np.sort(sums[size:] - sums[:-size], axis=1)
    return 1 + np.count_nonzero(np.diff(runs, axis=1), axis=1)


def by_distance(positions: np.ndarray, length: int, tables: list[np.ndarray]) -> np.ndarray:
    """The pairs in each bin of `DISTANCES`, then each table's mean over them, or 0."""
    i, j = np.triu_indices(len(positions), 1)
    bins, n_bins = np.searchsorted(DISTANCES[1:-1], (positions[j] - positions[i]) / length), len(DISTANCES) - 1
    pairs = np.bincount(bins, minlength=n_bins)
    return np.concatenate([pairs, *(np.bincount(bins, table[i, j], n_bins) / np.maximum(pairs, 1) for table in tables)])
