"""The rate of coalescence over time, within populations and between them, from the pairwise SMC' alone."""

import itertools
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from coalforge.core import seeds
from coalforge.genomes import flaws
from coalforge.genomes.genome import Genome
from coalforge.stats.pairs.block import STEPS
from coalforge.stats.pairs.choice import even_pairs
from coalforge.stats.pairs.fitting import fit_prior, rate_deviations
from coalforge.stats.pairs.smc import EDGES, TIMES, Steps
from coalforge.tasks.tmrca.layout import Layout
from coalforge.tasks.tmrca.pair_choice import members_of
from coalforge.tasks.tmrca.threads import in_order

Populations = tuple[str, str]

# A history is fitted to so many pairs times blocks. The pairs of populations share as many again.
PAIR_BLOCKS, FEWEST_PAIR_BLOCKS = 1500, 100
_USUAL_BLOCKS, _FEWEST_WINDOWS = 200, 10
_Z = np.array([0, -1.645, 1.645])


class Curve(NamedTuple):
    """The `edges` and `times` of its epochs, and the log rate of coalescence in each, with its standard error."""

    edges: np.ndarray
    times: np.ndarray
    log_rates: np.ndarray
    errors: np.ndarray

    def at(self, times: np.ndarray) -> tuple[np.ndarray, ...]:
        return tuple(np.interp(np.log(times), np.log(self.times), own) for own in (self.log_rates, self.errors))

    def epochs(self) -> dict[str, np.ndarray]:
        return {"start": self.edges[:-1], "end": self.edges[1:]}


def sample_steps(
    layout: Layout,
    blocks: Iterable[tuple[str, int, int]],
    pairs: Mapping[Populations, np.ndarray],
    each: Mapping[Populations, int],
) -> dict[Populations, list[Steps]]:
    """For each set of pairs, so many of them in each block. They take turns."""
    found: dict[Populations, list[Steps]] = {name: [] for name in pairs}
    for i, place in enumerate(blocks):
        region = layout.region(*place)
        for name, own in pairs.items():
            chosen = taking_turns(own, each[name], i)
            found[name].append(region.block(chosen, np.unique(chosen)).steps(chosen))
    return found


def taking_turns(rows: np.ndarray, n: int, turn: int) -> np.ndarray:
    n = min(n, len(rows))
    return rows[(turn * n + np.arange(n)) % len(rows)]


def fit_curves(layout: Layout, mutation_rate: float, seed: int, threads: int) -> dict[Populations, Curve]:
    pairs = _pairs(layout.genome, seed)
    if not pairs:
        return {}
    n_between = max(sum(a != b for a, b in pairs), 1)
    wanted = {(a, b): PAIR_BLOCKS if a == b else max(PAIR_BLOCKS // n_between, FEWEST_PAIR_BLOCKS) for a, b in pairs}
    n_blocks = max(_USUAL_BLOCKS, *(wanted[name] // len(own) for name, own in pairs.items()))
    blocks = layout.sample(n_blocks, _FEWEST_WINDOWS)
    if not blocks:
        return {}
    steps = sample_steps(layout, blocks, pairs, {name: -(-n // len(blocks)) for name, n in wanted.items()})

    def curve(regions: list[Steps]) -> Curve:
        prior = fit_prior(regions, abrupt=True)
        mean_time = prior.theta * STEPS / (2 * mutation_rate * layout.window_size)
        log_rates = prior.log_rates - np.log(mean_time)
        return Curve(EDGES * mean_time, TIMES * mean_time, log_rates, rate_deviations(regions, prior))

    return dict(zip(steps, in_order(curve, steps.values(), threads), strict=True))


def some_pairs(genome: Genome, a: str, b: str, rng: np.random.Generator, across: bool) -> np.ndarray:
    """Pairs from two populations, or from one, in random order. Unless `across`, each is a diploid's own."""
    first, second = (members_of(genome)[name] for name in (a, b))
    if a != b:
        n = max(len(first), len(second))
        return np.column_stack([np.resize(rng.permutation(own), n) for own in (first, second)])
    return rng.permutation(first[even_pairs(len(first), len(first), rng)] if across else first.reshape(-1, 2))


def is_within_individuals(genome: Genome) -> bool:
    """Whether a population's history comes from each diploid's own two haplotypes, which no error of phase touches.

    Those of inbred individuals would give the history of their families.
    """
    if genome.selection.ploidy != 2:
        return False
    return not genome.is_phased() or bool(flaws.inbreeding(genome.specimen()) < flaws.INBRED)


def _pairs(genome: Genome, seed: int) -> dict[Populations, np.ndarray]:
    rng, members = seeds.generator(seed, "history"), members_of(genome)
    kinds = [(name, name) for name, own in members.items() if len(own) > 1]
    kinds += itertools.combinations(members if genome.is_phased() else (), 2)
    across = not is_within_individuals(genome)
    return {(a, b): some_pairs(genome, a, b, rng, across) for a, b in kinds}


def history_table(curves: Mapping[Populations, Curve], is_relative: bool) -> pd.DataFrame:
    """A size is half the inverse of the rate. A relative one is 1 where that is the mean time."""
    columns, parts = ["size", "size_q05", "size_q95"], []
    for (a, b), curve in curves.items():
        if a == b:
            sizes = np.exp(_Z[:, None] * curve.errors - curve.log_rates) / (1 if is_relative else 2)
            parts.append(pd.DataFrame({"population": a, **curve.epochs(), **dict(zip(columns, sizes, strict=True))}))
    return pd.concat(parts) if parts else pd.DataFrame(columns=["population", "start", "end", *columns])


def between_table(curves: Mapping[Populations, Curve]) -> pd.DataFrame | None:
    """`relative_rate` is the rate between two populations over the mean of theirs (Schiffels and Durbin 2014)."""
    parts = []
    for (a, b), curve in curves.items():
        if a == b:
            continue
        relative = np.full((3, len(curve.times)), np.nan)
        if (a, a) in curves and (b, b) in curves:
            log_rates, errors = np.stack([curves[name, name].at(curve.times) for name in (a, b)], axis=1)
            within = np.exp(log_rates).mean(axis=0)
            variance = curve.errors**2 + ((errors * np.exp(log_rates) / (2 * within)) ** 2).sum(axis=0)
            relative = np.exp(curve.log_rates + _Z[:, None] * np.sqrt(variance)) / within
        values = {"rate": np.exp(curve.log_rates + _Z[:, None] * curve.errors), "relative_rate": relative}
        columns = {name + end: own[i] for name, own in values.items() for i, end in enumerate(("", "_q05", "_q95"))}
        parts.append(pd.DataFrame({"population_a": a, "population_b": b, **curve.epochs(), **columns}))
    return pd.concat(parts) if parts else None
