"""Sequential Monte Carlo: draws from a posterior, and its evidence, with no starting values."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import logsumexp

Density = Callable[[np.ndarray], np.ndarray]


class Domain(Protocol):
    """A prior on points, which are the rows of an array."""

    def draw(self, n: int, rng: np.random.Generator) -> np.ndarray: ...

    def log_prior(self, points: np.ndarray) -> np.ndarray: ...


class Draws(NamedTuple):
    points: np.ndarray
    log_evidence: float


def sample(space: Domain, log_likelihood: Density, n: int, rng: np.random.Generator, effort: int = 1) -> Draws:
    """`n` draws. The likelihood's power rises from 0 to 1, in steps that each keep half of the draws' worth."""
    points = space.draw(n, rng)
    values, power, log_evidence = log_likelihood(points), 0.0, 0.0
    walk = _Walk(space, log_likelihood, rng, points.shape[1])
    while power < 1:
        step = _next_step(values, 1 - power)
        power = 1.0 if step == 1 - power else power + step
        log_total = logsumexp(step * values)
        log_evidence += log_total - np.log(n)
        marks = (rng.random() + np.arange(n)) / n
        chosen = np.searchsorted(np.cumsum(np.exp(step * values - log_total)), marks).clip(max=n - 1)
        n_moves = effort * (4 + points.shape[1]) * (3 if power == 1 else 1)
        points, values = walk.move(points[chosen], values[chosen], power, n_moves)
    return Draws(rng.permutation(points), float(log_evidence))


def _next_step(values: np.ndarray, most: float) -> float:
    def keeps_half(step: float) -> bool:
        weights = np.exp(step * (values - values.max()))
        return bool(weights.sum() ** 2 >= (weights**2).sum() * len(values) / 2)

    step = most
    while not keeps_half(step) and step > 1e-15:
        step /= 1.3
    return step


class _Walk:
    """Differential evolution: a point moves along the difference of two others, so steps take the posterior's shape."""

    def __init__(self, space: Domain, log_likelihood: Density, rng: np.random.Generator, n_dimensions: int):
        self.space, self.log_likelihood, self.rng = space, log_likelihood, rng
        self.scale = 2.38 / np.sqrt(2 * max(n_dimensions, 1))

    def move(self, points: np.ndarray, values: np.ndarray, power: float, n_moves: int) -> tuple[np.ndarray, np.ndarray]:
        rng, n = self.rng, len(points)
        priors = self.space.log_prior(points)
        for _ in range(n_moves):
            # Steps of many lengths serve both the narrow and the wide parts of a curved ridge.
            lengths = self.scale * np.exp(rng.normal(0, 0.8, (n, 1)))
            proposed = points + lengths * (points[rng.permutation(n)] - points[rng.permutation(n)])
            new_priors, new_values = self.space.log_prior(proposed), np.full(n, -np.inf)
            if (allowed := np.isfinite(new_priors)).any():
                new_values[allowed] = self.log_likelihood(proposed[allowed])
            taken = -rng.exponential(size=n) < power * (new_values - values) + new_priors - priors
            points[taken], values[taken], priors[taken] = proposed[taken], new_values[taken], new_priors[taken]
            self.scale = min(self.scale * np.exp(taken.mean() - 0.3), 1.5)
        return points, values
