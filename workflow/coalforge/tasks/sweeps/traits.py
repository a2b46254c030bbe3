"""The strength, age and kind of a sweep, from the simulated sweeps that look most like it.

A ridge regression boils a locus down to a guess at each trait. Its neighbours are the simulations with the nearest
guesses and the nearest score, so the intervals hold also for loci that were chosen for their score.
"""

import numpy as np
import pandas as pd

from coalforge.haplotypes import Arrays

LABELS = ("s", "age", "start_frequency")
COLUMNS = ["p_soft", "s", "s_q05", "s_q95", "age", "age_q05", "age_q95"]
# The best locus is partly the luckiest, so those within this share of a locus from it count too.
REACH = 1 / 6
# A sweep that may have ended within this share of the oldest simulated age may as well be still under way.
JUST_ENDED = 0.02
FEWEST_SWEEPS, MOST_SWEEPS = 20, 5000
_PENALTIES = np.logspace(0, 5, 11)


def fit(features: np.ndarray, log_odds: np.ndarray, labels: np.ndarray) -> Arrays:
    """The tables that `estimate` needs, from simulated sweeps with these `LABELS`. NaN is for one that they lack."""
    if len(labels) < FEWEST_SWEEPS:
        return {}
    ranks = pd.DataFrame(_values(labels)).rank(pct=True).fillna(0.5).to_numpy()
    # Sweeps that leave no trace are never called, and would only blur the regression.
    weights = pd.Series(log_odds).rank(pct=True).to_numpy()[:, None]
    centre, spread = np.average(features, axis=0, weights=weights[:, 0]), features.std(axis=0) + 1e-6
    x, y = (features - centre) / spread, ranks - np.average(ranks, axis=0, weights=weights[:, 0])
    slopes, guesses = _ridge(weights * x, weights * y)
    points = np.column_stack([guesses / weights, log_odds])
    scales = 1 / np.sqrt(np.cov(points.T, aweights=weights[:, 0] ** 2).diagonal() + 1e-12)
    tables = {"centre": centre, "slopes": slopes / spread[:, None], "scales": scales, "points": points * scales}
    return {f"traits.{name}": table for name, table in (tables | {"values": _values(labels)}).items()}


def _values(labels: np.ndarray) -> np.ndarray:
    """`s`, `age`, and whether the sweep is soft."""
    return np.column_stack([labels[:, :2], np.sign(labels[:, 2])])


def _ridge(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The slopes, and each row's prediction from all others, at the penalty under which those err least."""
    left, values, right = np.linalg.svd(x, full_matrices=False)
    projected, fits = left.T @ y, []
    for penalty in _PENALTIES:
        kept = values**2 / (values**2 + penalty)
        residuals = (y - left @ (kept[:, None] * projected)) / (1 - left**2 @ kept)[:, None]
        slopes = right.T @ ((values / (values**2 + penalty))[:, None] * projected)
        fits.append(((residuals**2).sum(), slopes, y - residuals))
    return min(fits, key=lambda own: own[0])[1:]


def estimate(features: np.ndarray, log_odds: np.ndarray, tables: Arrays) -> dict[str, float]:
    """`COLUMNS` of one sweep from the priors, which may lie in any of these loci. NaN for a model without tables."""
    if "traits.points" not in tables:
        return dict.fromkeys(COLUMNS, np.nan)
    centre, slopes, scales, points, values = (
        tables[f"traits.{name}"] for name in ("centre", "slopes", "scales", "points", "values")
    )
    n_neighbours = min(len(points), round(2.5 * len(points) ** 0.5))
    ours = np.column_stack([(features - centre) @ slopes, log_odds]) * scales
    near = values[np.unique([np.argsort(((points - point) ** 2).sum(axis=1))[:n_neighbours] for point in ours])]
    s, age = np.quantile(near[:, :2], [0.5, 0.05, 0.95], axis=0, method="weibull").T
    if age[1] < JUST_ENDED * values[:, 1].max():
        age[1] = 0
    return dict(zip(COLUMNS, (near[:, 2].mean(), *s, *age), strict=True))
