"""Means and deviations that are gathered piece by piece, and the frequency bins of Voight et al. (2006)."""

import numpy as np

from coalforge.core.jit import kernel
from coalforge.stats.family import ratio

N_BINS = 50


def frequency_bins(counts: np.ndarray, n: int) -> np.ndarray:
    """The bin of each derived count, from 0. Bins are equally wide and closed on the right."""
    return (N_BINS * counts - 1) // n


@kernel
def defined_sites(values: np.ndarray) -> np.ndarray:
    """Where `values` is not NaN. Without a branch, which the processor could not predict."""
    sites, count = np.empty(len(values), np.uint64), np.uint64(0)
    for site in range(len(values)):
        sites[count] = site
        count += np.uint64(not np.isnan(values[site]))
    return sites[:count]


@kernel
def binned_moments(values: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """3 x statistics x bins: the number of values that are not NaN, their mean, and their squared deviations."""
    out = np.zeros((3, len(values), N_BINS))
    for row in range(len(values)):
        sites = defined_sites(values[row])
        for site in sites:
            out[0, row, bins[site]] += 1
            out[1, row, bins[site]] += values[row, site]
        for b in range(N_BINS):
            out[1, row, b] /= max(out[0, row, b], 1)
        for site in sites:
            deviation = values[row, site] - out[1, row, bins[site]]
            out[2, row, bins[site]] += deviation * deviation
    return out


def single_moments(values: np.ndarray) -> np.ndarray:
    """The moments of cells that hold one value each, or NaN."""
    defined = ~np.isnan(values)
    return np.stack([defined, np.where(defined, values, 0), np.zeros(values.shape)])


@kernel
def _merge(total: np.ndarray, moments: np.ndarray) -> None:
    """Add `moments` to `total`, as Chan, Golub and LeVeque (1979) do. Both are 3 x cells."""
    for i in range(total.shape[1]):
        shift, share = moments[1, i] - total[1, i], moments[0, i] / max(total[0, i] + moments[0, i], 1)
        total[2, i] = total[2, i] + moments[2, i] + shift * shift * share * total[0, i]
        total[1, i] += shift * share
        total[0, i] += moments[0, i]


class Moments:
    """The running count, mean and squared deviations of each of an array of cells."""

    def __init__(self) -> None:
        self._total: np.ndarray = np.zeros(3)

    def add(self, moments: np.ndarray) -> None:
        if self._total.ndim == 1:
            self._total = np.zeros(moments.shape)
        _merge(self._total.reshape(3, -1), moments.astype(np.float64).reshape(3, self._total[0].size))

    def table(self) -> np.ndarray:
        """The means and the deviations. Both are NaN for fewer than 2 values, or no spread beyond rounding."""
        count, mean, squares = self._total
        deviation = np.sqrt(ratio(squares, count - 1))
        return np.where(deviation > 1e-9 * np.abs(mean), [mean, deviation], np.nan)
