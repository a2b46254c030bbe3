"""Missing calls and frequency filters, treated on the data's side."""

import math
from collections.abc import Sequence

import numpy as np
import scipy  # its modules load on first use, and every job imports this file

from coalforge.haplotypes import Haplotypes

# By the number of populations: the most haplotypes of each. More would cost much time and tell little more.
MOST_HAPLOTYPES = {1: 64, 2: 32, 3: 12, 4: 12, 5: 12, 6: 10, 7: 9, 8: 8}
# A class is left out if a frequency filter took more than this share of it.
_MOST_TOUCHED = 0.005
_SITES_AT_ONCE = 20_000


def choose_sizes(h: Haplotypes) -> list[int]:
    """For each population, the number of haplotypes at which most SNPs are expected to be kept and still to vary."""
    most, sizes = MOST_HAPLOTYPES[len(h.members)], []
    for members in h.members.values():
        called, candidates = h.called_counts(members), np.arange(1, min(len(members), most) + 1)
        kept = (called[:, None] >= candidates).mean(axis=0)
        sizes.append(int(candidates[np.argmax(kept * _tree_length(candidates + 1))]))
    return sizes


def project(h: Haplotypes, sizes: Sequence[int], among: Sequence[int] | None = None) -> tuple[np.ndarray, float, float]:
    """The mean spectrum of all subsamples of these sizes, over the sites that have enough calls.

    Also the weight of those sites, and of all. Their ratio is the share of bases that had enough calls.
    `among` keeps the spectrum of only these populations.
    """
    derived = np.array([h.derived_counts(members) for members in h.members.values()])
    called = np.array([h.called_counts(members) for members in h.members.values()])
    enough = (called >= np.array(sizes)[:, None]).all(axis=0)
    # A base with few calls is less likely to show as a SNP, so such a SNP stands for more bases.
    weights = 1 / _tree_length(np.maximum(called.sum(axis=0), 2))
    kept = list(range(len(sizes)) if among is None else among)
    derived, called, sizes = derived[kept][:, enough], called[kept][:, enough], [sizes[i] for i in kept]
    spectrum = np.zeros([size + 1 for size in sizes])
    for first in range(0, derived.shape[1], _SITES_AT_ONCE):
        rows = slice(first, first + _SITES_AT_ONCE)
        *others, last = (subsampled(*own) for own in zip(derived[:, rows], called[:, rows], sizes, strict=True))
        joint = np.ones((len(last), 1))
        for chances in others:
            joint = (joint[:, :, None] * chances[:, None, :]).reshape(len(last), -1)
        spectrum += (joint.T @ last).reshape(spectrum.shape)
    return spectrum, float(weights[enough].sum()), float(weights.sum())


def subsampled(derived: np.ndarray, called: np.ndarray, size: int) -> np.ndarray:
    """`(sites, size + 1)`: the chance of each count of derived alleles among `size` of the called haplotypes."""
    base = int(called.max()) + 1
    codes, rows = np.unique(derived.astype(np.int64) * base + called, return_inverse=True)
    ones, total = (part[:, None] for part in np.divmod(codes, base))
    drawn = np.arange(size + 1)
    return np.exp(_log_choose(ones, drawn) + _log_choose(total - ones, size - drawn) - _log_choose(total, size))[rows]


def too_rare(min_maf: float, h: Haplotypes, sizes: Sequence[int], among_more: bool = False) -> int:
    """The highest count of the minor allele, after projection, from which the filter has taken SNPs.

    With `among_more`, the filter was applied to a sample far larger than `h`.
    """
    if not min_maf:
        return 0
    n = max(20 * h.n_haplotypes, 2000) if among_more else h.n_haplotypes
    size = sum(sizes)
    if not among_more:
        # An allele may be private to the population of which the largest share is drawn.
        shares = [own / len(members) for own, members in zip(sizes, h.members.values(), strict=True)]
        size = round(n * max(shares))
    removed = np.arange(1, math.ceil(min_maf * n - 1e-9))
    if not len(removed):
        return 0
    taken = (1 / removed) @ subsampled(removed, np.full(len(removed), n), size)
    return int(np.flatnonzero(taken * np.arange(size + 1) > _MOST_TOUCHED).max(initial=0))


def _tree_length(n: np.ndarray) -> np.ndarray:
    """1 + 1/2 + ... + 1/(n - 1)."""
    return scipy.special.digamma(n) + np.euler_gamma


def _log_choose(n: np.ndarray, k: np.ndarray | int) -> np.ndarray:
    gammaln = scipy.special.gammaln
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
