"""The rates of mutation and recombination at which a simulator gives a genome its own SNPs and linkage.

Both are measured along each block, sweeps and all. So a region is held against neutral twins that are as poor in SNPs
and as linked as itself, which is also what background selection and cold stretches leave.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from coalforge.core.errors import InputError
from coalforge.genomes.genome import Genome
from coalforge.haplotypes import Haplotypes
from coalforge.io.masks import MIN_ACCESSIBLE
from coalforge.stats.ld_decay import r2_by_distance
from coalforge.tasks.sweeps import density

# A tile is half a locus.
TILES_IN_A_BLOCK = 10
TRIAL_BLOCKS, ROUGH_ROUNDS, FINE_ROUNDS = 16, 5, 3
LEAST_MAF, MOST_SITES, MOST_PAIRS = 0.15, 600, 50
# Bins of distance, in tiles. The decay of r² is known over all of them, and a tile is judged by the
# longest, at which sweeps show. Gene conversion and hotspots rule the shorter ones.
_EDGES = 2.0 ** np.arange(-12, 1)
_LOG_DISTANCES = np.log(_EDGES[1:] * _EDGES[:-1]) / 2
_JUDGED = slice(7, 12)
_LOG_FACTORS = np.linspace(-4, 4, 161)

# A neutral contig with the flaws of the genome, from the edges of its tiles and the two rates that each has.
Trial = Callable[[np.ndarray, float, float], Haplotypes]


class Tiles(NamedTuple):
    """For each tile: its block, the log of its SNPs per base, and by distance the sum of r² and the pairs.

    One that was mostly hidden has NaN, and no pairs.
    """

    block: np.ndarray
    density: np.ndarray
    r2: np.ndarray
    pairs: np.ndarray

    @classmethod
    def of(cls, blocks: Iterable[Haplotypes], length: int) -> "Tiles":
        rows = [(i, *_measured(tile, length)) for i, block in enumerate(blocks) for tile in _tiles(block, length)]
        return cls(*map(np.array, zip(*rows, strict=True)))

    def pooled(self) -> "Tiles":
        """As one tile, in which each of these weighs about alike."""
        weights = np.minimum(self.pairs, MOST_PAIRS)
        r2 = weights * self.r2 / np.maximum(self.pairs, 1)
        return Tiles(self.block[:1], self.density[:1], r2.sum(axis=0)[None], weights.sum(axis=0)[None])

    def speeds(self, trial: "Tiles") -> np.ndarray:
        """The log of how many times faster each tile's r² falls than that of `trial`; NaN without common SNPs."""
        known = trial.pairs.sum(axis=0) >= MOST_PAIRS
        weights = np.minimum(self.pairs, MOST_PAIRS)[:, _JUDGED]
        if known.sum() < 2:
            return np.full(len(weights), np.nan)
        decay = np.minimum.accumulate(trial.r2.sum(axis=0)[known] / trial.pairs.sum(axis=0)[known])
        expected = np.interp(_LOG_DISTANCES[_JUDGED, None] + _LOG_FACTORS, _LOG_DISTANCES[known], decay)
        observed = (self.r2 / np.maximum(self.pairs, 1))[:, _JUDGED]
        excess = weights @ expected - (weights * observed).sum(axis=1, keepdims=True)
        speeds = _LOG_FACTORS[np.minimum((excess > 0).sum(axis=1), len(_LOG_FACTORS) - 1)]
        return np.where(weights.sum(axis=1) >= MOST_PAIRS, speeds, np.nan)


def lay_blocks(genome: Genome, length: int) -> pd.DataFrame:
    """`chrom`, `start` and `end` of blocks of about five loci. Contigs shorter than a locus have none."""
    rows = []
    for chrom, (start, end) in genome.spans.items():
        if end - start >= length:
            edges = _even(start, end, TILES_IN_A_BLOCK * length // 2)
            rows += [(chrom, *block) for block in zip(edges[:-1], edges[1:], strict=True)]
    return pd.DataFrame(rows, columns=["chrom", "start", "end"])


def own_rates(
    blocks: Callable[[], Iterable[Haplotypes]],
    length: int,
    trial: Trial,
    guess: tuple[float, float],
    most_ratio: float = math.inf,
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """For each block, the mutation rates of its windows, and the recombination rates of its tiles.

    Args:
        blocks: gives them, one at a time.
        length: of a locus.
        guess: the two rates to start from.
        most_ratio: no trial recombines more than so many times as often as it mutates.
    """
    densities, tile = [density.densities(block, length) for block in blocks()], length // 2
    real, (mutation, recombination) = Tiles.of(blocks(), tile), guess
    if np.isnan(real.density).all():
        raise InputError(
            f"no stretch of {tile:,} bases is at least {MIN_ACCESSIBLE:.0%} accessible, so no locus can be scored. "
            "A mask must list the bases to keep"
        )
    edges = tile * np.arange(TILES_IN_A_BLOCK + 1)
    for _ in range(ROUGH_ROUNDS):
        rough = Tiles.of((trial(edges[:2], mutation, recombination) for _ in range(TRIAL_BLOCKS)), tile)
        mutation *= math.exp(np.nanmedian(real.density) - np.median(rough.density))
        faster = _pooled_speed(real, rough)
        recombination = min(recombination * faster, most_ratio * mutation)
        if 0.5 < faster < 2 or recombination == most_ratio * mutation:
            break
    count = min(TRIAL_BLOCKS, 2 * len(densities))
    # Tiles with little recombination are noisy, so blocks are measured well only against trials at about their rate.
    for _ in range(FINE_ROUNDS):
        trials = [trial(edges, mutation, recombination) for _ in range(count)]
        fine = Tiles.of(trials, tile)
        factors = _factors(real.speeds(fine), fine.speeds(fine))
        found = np.split(recombination * factors, np.flatnonzero(np.diff(real.block)) + 1)
        faster = min(math.exp(min(np.log(factors).mean(), 2)), most_ratio * mutation / recombination)
        if 0.7 < faster < 1.4:
            break
        recombination *= faster
    even = [density.densities(h, length) for h in trials]
    return [mutation * own for own in density.factors(densities, even)], found


def _pooled_speed(real: Tiles, trial: Tiles) -> float:
    """The factor for the next trial. It is 1 where both have the same r², also if that is none or all."""
    real, trial = real.pooled(), trial.pooled()
    ours, theirs = (own.r2[0, _JUDGED].sum() / max(own.pairs[0, _JUDGED].sum(), 1) for own in (real, trial))
    [speed] = real.speeds(trial)
    return 1 if np.isnan(speed) or abs(ours - theirs) < 0.1 * theirs else math.exp(np.clip(speed, -3, 2))


def _factors(real: np.ndarray, simulated: np.ndarray) -> np.ndarray:
    """Of each tile's rate, from the speeds. They spread as far as chance does not explain."""
    ours, theirs = pd.Series(real), pd.Series(simulated)
    kept = math.sqrt(1 - theirs.var() / ours.var()) if ours.var() > theirs.var() else 0
    level = ours.mean() - theirs.mean()
    return np.exp((level + kept * (ours - ours.mean())).fillna(level).fillna(0).to_numpy())


def _even(start: int, end: int, length: int) -> list[int]:
    """The edges of equal parts, each about so long."""
    return np.linspace(start, end, max(1, round((end - start) / length)) + 1).astype(np.int64).tolist()


def _tiles(block: Haplotypes, length: int) -> Iterator[Haplotypes]:
    edges = _even(0, block.sequence_length, length)
    return (block.window(start, end) for start, end in itertools.pairwise(edges))


def _measured(tile: Haplotypes, length: int) -> tuple[float, np.ndarray, np.ndarray]:
    if tile.accessible_before(tile.sequence_length) < MIN_ACCESSIBLE * tile.sequence_length:
        return math.nan, np.zeros(len(_LOG_DISTANCES)), np.zeros(len(_LOG_DISTANCES))
    derived, called = tile.derived_counts(), tile.called_counts()
    minor = np.minimum(derived, called - derived)
    common = np.flatnonzero(minor >= np.maximum(LEAST_MAF * called, 2))
    thinned = tile.take_sites(common[:: len(common) // MOST_SITES + 1]).filled()
    density = math.log((np.count_nonzero(minor) + 0.5) / max(tile.seen_bases(), 1))
    return density, *r2_by_distance(thinned, _EDGES * length, phased=False)
