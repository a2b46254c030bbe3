"""A block of a genome, as the pairwise SMC' and the network that corrects it read it.

Nothing here needs phase beyond the pair itself, a rate per generation, or a certain sample size.
"""

import numpy as np

from coalforge.core.jit import kernel
from coalforge.haplotypes import Haplotypes
from coalforge.stats.pairs.features import seen_bases
from coalforge.stats.pairs.smc import TIMES, Chain, Steps

STEPS = 4
N_CLASSES, N_FOLDED = 10, 6
_MISSING = 2
# A pair's share of calls is taken over this many windows to each side.
_CALLS_REACH = 2
# The density of thinned SNPs is smoothed by a bell whose deviation is so many windows.
_DENSITY_REACH = 5
# The states whose rates of coalescence the network is told, and the times that part the posterior's mass.
_SHOWN_STATES, _PARTING_TIMES = [4, 9, 14, 19, 24], [0.003, 0.05, 0.5, 2.0]
_MOMENTS = np.column_stack([np.log(TIMES), np.log(TIMES) ** 2, TIMES, TIMES[:, None] < _PARTING_TIMES])
# Columns. The first is the HMM's mean of the log of the differences that a window expects: log(2 mu T w).
GUESS, SPREAD, _SKEW, _SURPRISE, SEEN, _RATE, _WITHIN = range(7)
_MASSES = slice(7, 7 + len(_PARTING_TIMES))
_GENOME = slice(_MASSES.stop, _MASSES.stop + 6 + len(_SHOWN_STATES))
_DIFFERENCES = slice(_GENOME.stop, _GENOME.stop + STEPS)
_POLARISED = slice(_DIFFERENCES.stop, _DIFFERENCES.stop + 3 * N_CLASSES)
_FOLDED = slice(_POLARISED.stop, _POLARISED.stop + 3 * N_FOLDED)
N_FEATURES = _FOLDED.stop


def step_edges(n_windows: int, window_size: int) -> np.ndarray:
    return -(-np.arange(n_windows * STEPS + 1) * window_size // STEPS)


def step_middles(n_windows: int, window_size: int) -> np.ndarray:
    """From the middle of the step before the first. `rates` are those between these places."""
    return (np.arange(n_windows * STEPS + 1) - 0.5) * (window_size / STEPS)


class Block:
    """Whole windows of a region, for pairs among some of its haplotypes.

    Args:
        used: the haplotypes that pairs may have.
        panel: those whose frequencies are read. A pair from outside it is added to it.
        rates: of recombination between the `step_middles`, over the genome's mean; None without a map.
        density: for thinned SNPs, their number per base where all count as seen. Elsewhere fewer were.

    Attributes:
        seen: the share of each step that gave the sites.
    """

    def __init__(
        self,
        h: Haplotypes,
        window_size: int,
        used: np.ndarray,
        panel: np.ndarray,
        rates: np.ndarray | None = None,
        density: float | None = None,
    ):
        self.n_windows, self.window_size, self.rates = h.sequence_length // window_size, window_size, rates
        self.seen = seen_bases(h, step_edges(self.n_windows, window_size)) * (STEPS / window_size)
        self._h, self._used, self._n = h, np.unique(used), len(panel)
        self._outside = ~np.isin(self._used, panel)
        self._calls = _columns(h.alleles, self._used)
        if h.missing is not None:
            self._calls += np.uint8(_MISSING) * _columns(h.missing, self._used)
        self._steps = (h.positions * STEPS // window_size).astype(np.int64)
        if density:
            self.seen = _by_density(self.seen, self._steps, density * window_size / STEPS)
        derived, called = h.derived_counts(panel), h.called_counts(panel)
        self._tied = (2 * derived == called) & (not h.polarised)
        if not h.polarised:
            flipped = 2 * derived > called
            self._calls ^= flipped & (self._calls != _MISSING)
            derived = np.where(flipped, called - derived, derived)
        self._counts = np.rint(derived * self._n / np.maximum(called, 1)).astype(np.int64)

    def steps(self, pairs: np.ndarray) -> Steps:
        differences, _, called = self._count(pairs)
        return Steps.of(differences, self._seen_by(called), self.rates)

    def called_shares(self, pairs: np.ndarray) -> np.ndarray:
        """Of the sites around each window, the share at which a pair is called; one row if all always are."""
        return self._count(pairs)[2]

    def _seen_by(self, called: np.ndarray) -> np.ndarray:
        return self.seen * np.repeat(called, STEPS, axis=1)

    def features(self, pairs: np.ndarray, chain: Chain) -> np.ndarray:
        """`(pairs, windows, features)`."""
        h, prior = self._h, chain.prior
        differences, spectra, called = self._count(pairs)
        seen = self._seen_by(called)
        weights, likelihoods = chain.posterior(Steps.of(differences, seen, self.rates), STEPS)
        moments = weights @ _MOMENTS.astype(np.float32)
        mean, log_differences = moments[..., 0], np.log(prior.theta * STEPS)
        shared = np.zeros((self.n_windows, N_FEATURES), np.float32)
        kinds = h.polarised, self.rates is not None, 1 - h.seen_share
        history = prior.log_rates[_SHOWN_STATES]
        shared[:, _GENOME] = log_differences, prior.log_ratio, np.log(self._n), *kinds, *history
        if self.rates is not None:
            shared[:, _RATE] = np.log(0.05 + self.rates.reshape(-1, STEPS).mean(axis=1))
        x = np.repeat(shared[None], len(pairs), axis=0)
        x[..., GUESS] = mean + log_differences
        x[..., SPREAD] = np.sqrt(np.maximum(moments[..., 1] - mean**2, 0))
        x[..., _SKEW] = np.log(moments[..., 2]) - mean
        x[..., _SURPRISE] = np.sqrt(np.abs(np.log(likelihoods)))
        x[..., SEEN] = seen.reshape(len(seen), -1, STEPS).mean(axis=2)
        x[..., _WITHIN] = pairs[:, :1] // h.ploidy == pairs[:, 1:] // h.ploidy
        x[..., _MASSES] = moments[..., 3:]
        x[..., _DIFFERENCES] = np.log(1 + differences).reshape(len(pairs), -1, STEPS)
        x[..., _POLARISED if h.polarised else _FOLDED] = np.log(1 + spectra)
        return x

    def _count(self, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The differences of each step, the spectra of each window, and `called_shares`."""
        n, n_classes = self._n, N_CLASSES if self._h.polarised else N_FOLDED
        # Classes are even in log odds, from a singleton to its complement. A site is shared between the two nearest.
        counts, reach = np.clip(np.arange(n + 3), 1, n - 1), np.log(max(n - 1, 2))
        places = (np.log(counts / (n - counts)) + reach) * ((N_CLASSES - 1) / (2 * reach))
        places = np.clip(places, 0, n_classes - 1.001).astype(np.float32)
        differences = np.zeros((len(pairs), self.n_windows * STEPS), np.float32)
        spectra = np.zeros((len(pairs), self.n_windows, 3 * n_classes), np.float32)
        uncalled = np.zeros((len(pairs), self.n_windows))
        sites, rows = (self._steps, self._counts, self._tied, places), np.searchsorted(self._used, pairs)
        _count(self._calls, self._outside, sites, rows, differences, spectra, uncalled)
        if self._h.missing is None:
            return differences, spectra, np.ones((1, self.n_windows))
        return differences, spectra, 1 - self._uncalled_shares(uncalled)

    def _uncalled_shares(self, uncalled: np.ndarray) -> np.ndarray:
        from scipy.ndimage import convolve1d

        n_sites = np.bincount(self._steps // STEPS, minlength=self.n_windows)
        near = 1 - np.abs(np.arange(-_CALLS_REACH, _CALLS_REACH + 1)) / (_CALLS_REACH + 1)
        usual = uncalled.sum(axis=1, keepdims=True) / max(n_sites.sum(), 1)
        lacking, total = (convolve1d(own.astype(float), near, mode="constant") for own in (uncalled, n_sites))
        return (lacking + usual / 2) / (total + 1 / 2)


def _by_density(seen: np.ndarray, steps: np.ndarray, usual: float) -> np.ndarray:
    """`seen`, times the sites in a whole step nearby over the `usual` number. `steps` are those of the sites."""
    from scipy.ndimage import gaussian_filter1d

    counts = np.array([np.bincount(steps, minlength=len(seen)), seen], float)
    sites, whole = gaussian_filter1d(counts, _DENSITY_REACH * STEPS, mode="constant")
    return seen * sites / np.maximum(whole * usual, 1e-9)


def _columns(words: np.ndarray, haplotypes: np.ndarray) -> np.ndarray:
    """Haplotypes x sites, with none of the others unpacked."""
    rows = np.ascontiguousarray(words.view(np.uint8).T[haplotypes // 8])
    return rows >> (haplotypes % 8).astype(np.uint8)[:, None] & np.uint8(1)


@kernel
def _count(
    calls: np.ndarray,
    outside: np.ndarray,
    sites: tuple,
    pairs: np.ndarray,
    differences: np.ndarray,
    spectra: np.ndarray,
    uncalled: np.ndarray,
) -> None:
    """A window's spectra are those of the sites at which neither, one and both of the pair are derived."""
    steps, counts, tied, places = sites
    n, n_classes = len(places) - 3, spectra.shape[2] // 3
    for p in range(len(pairs)):
        a, b = pairs[p]
        added_a, added_b = np.int64(outside[a]), np.int64(outside[b])
        for s in range(len(steps)):
            first, second = np.int64(calls[a, s]), np.int64(calls[b, s])
            step = np.uint64(steps[s])
            window = step // np.uint64(STEPS)
            if (first | second) & _MISSING:
                uncalled[p, window] += 1
                continue
            differences[p, step] += np.float32(first ^ second)
            if tied[s]:  # neither allele is the minor one, and which is REF must not matter
                first, second = np.int64(1), 1 - (first ^ second)
            count = counts[s] + added_a * first + added_b * second
            if 0 < count < n + added_a + added_b:
                place = places[np.uint64(count)]
                lower = np.int64(place)
                cell, upper_share = np.uint64((first + second) * n_classes + lower), place - np.float32(lower)
                spectra[p, window, cell] += np.float32(1) - upper_share
                spectra[p, window, cell + np.uint64(1)] += upper_share
