"""Signs of recombination among the sites of one window."""

import numpy as np

# Distances between sites, as shares of a window's middle.
DISTANCES = np.array([0, 1 / 32, 1 / 8, 1 / 4, 1 / 2, 3 / 4, 1])
RUNS = (3, 6, 12, 24)
# A window has so many equal parts, and tells the rate of the middle one.
PARTS = 5
# Each difference makes another individual e to this power less likely to be one's nearest relative.
_PENALTY = 1.5
_N_ACROSS = 12


class Linkage:
    """Of `copies` (sites x individuals) of one allele, at sorted `places`. Each site has both alleles.

    Attributes:
        minor, weights: each site's minor allele frequency, and half its heterozygosity.
    """

    def __init__(self, copies: np.ndarray, ploidy: int, places: np.ndarray):
        self.copies, self.places, self.n = copies, places, copies.shape[1]
        counts = copies.sum(axis=1)
        self.minor = np.minimum(counts, self.n * ploidy - counts) / (self.n * ploidy)
        self.weights = self.minor * (1 - self.minor)
        self._centred = (copies - counts[:, None] / self.n).astype(np.float32)
        scaled = self._centred / np.maximum(np.linalg.norm(self._centred, axis=1, keepdims=True), 1e-9)
        self._r2, self._rarest = (scaled @ scaled.T) ** 2, rarest_gamete(copies, ploidy)
        self._sums = _hash_sums(copies)
        self._relatives: dict[tuple[int, int], np.ndarray] = {}

    def among(self, sites: np.ndarray) -> np.ndarray:
        """r² and four gametes by distance, bounds on the crossovers, and distinct genotypes in runs of these sites."""
        r2, rarest = (table[np.ix_(sites, sites)] for table in (self._r2, self._rarest))
        found: list = [by_distance(self.places[sites], [r2, r2 > 0.5, rarest > 0, rarest / self.n])]
        found.append([len(sites), *(fewest_crossovers(rarest > least) for least in (0, 2))])
        for size in (*RUNS, len(sites)):
            size = min(size, len(sites))
            distinct = distinct_in_runs(self.copies[sites], size) if size else np.ones(1)
            # Each haplotype beyond one for each site takes a crossover (Myers and Griffiths 2003).
            found.append([distinct.mean(), distinct.max(), np.maximum(distinct - size - 1, 0).mean()])
        return np.concatenate(found)

    def across(self, first: int, stop: int, reach: int) -> list[float]:
        """How the `reach` sites before `first` are linked to those from `stop` on; zeros if a side has none."""
        left, right = slice(max(first - reach, 0), first), slice(stop, min(stop + reach, len(self.copies)))
        if left.start == left.stop or right.start == right.stop:
            return [0] * _N_ACROSS
        a, b = (self.weights[side] / self.weights[side].sum() for side in (left, right))
        r2, rarest = self._r2[left, right], self._rarest[left, right]
        # How much likelier than by chance it is that an individual has one nearest relative on both sides.
        kept = (self.n - 1) * np.einsum("ij,ij->i", self.relatives(left), self.relatives(right))
        hashes = [self._sums[side.stop] - self._sums[side.start] for side in (left, right)]
        n_left, n_right, n_both = (len(set(own.tolist())) for own in (*hashes, hashes[0] + hashes[1]))
        return [
            np.log(self.places[right].mean() - self.places[left].mean() + 0.01),
            np.sqrt(self.weights[left].mean() * self.weights[right].mean()),
            np.sqrt(a @ r2 @ b),
            (a @ r2.max(axis=1) + b @ r2.max(axis=0)) / 2,
            r2.max(),
            np.sqrt(a @ (rarest > 0) @ b),
            np.sqrt((a / self.minor[left]) @ rarest @ (b / self.minor[right]) / self.n),
            np.log(0.02 + kept).mean(),
            np.log1p(kept).mean(),
            np.sqrt(np.mean(kept < 0.3)),
            np.arcsinh((n_both - n_left - n_right + 1) / 3),
            np.log(n_left * n_right),
        ]

    def relatives(self, sites: slice) -> np.ndarray:
        """For each individual, a row of the chances that each other one is its nearest relative at these sites."""
        if (key := (sites.start, sites.stop)) not in self._relatives:
            products = self._centred[sites].T @ self._centred[sites]
            distances = products.diagonal() - 2 * products
            np.fill_diagonal(distances, np.inf)
            chances = np.exp(-np.minimum(_PENALTY * (distances - distances.min(axis=1, keepdims=True)), 20))
            self._relatives[key] = chances / chances.sum(axis=1, keepdims=True)
        return self._relatives[key]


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
    sums = _hash_sums(copies)
    runs = np.sort(sums[size:] - sums[:-size], axis=1)
    return 1 + np.count_nonzero(np.diff(runs, axis=1), axis=1)


def _hash_sums(copies: np.ndarray) -> np.ndarray:
    """Row j less row i is a hash of each column's sites `[i, j)`."""
    weights = np.random.default_rng(1).integers(2**63, size=(len(copies), 1), dtype=np.uint64)
    terms = np.vstack([np.zeros((1, copies.shape[1]), np.uint64), weights * copies.astype(np.uint64)])
    return np.cumsum(terms, axis=0)


def by_distance(positions: np.ndarray, tables: list[np.ndarray]) -> np.ndarray:
    """The pairs in each bin of `DISTANCES`, then each table's mean over them, or 0."""
    i, j = np.triu_indices(len(positions), 1)
    bins, n_bins = np.searchsorted(DISTANCES[1:-1], positions[j] - positions[i]), len(DISTANCES) - 1
    pairs = np.bincount(bins, minlength=n_bins)
    return np.concatenate([pairs, *(np.bincount(bins, table[i, j], n_bins) / np.maximum(pairs, 1) for table in tables)])
