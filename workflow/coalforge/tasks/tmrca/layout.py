"""A genome in windows and blocks: the window that suits its diversity, and blocks that stand for all of it."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from coalforge.core import places
from coalforge.core.errors import InputError
from coalforge.genomes.genome import Genome
from coalforge.haplotypes import Haplotypes
from coalforge.io import masks
from coalforge.stats.pairs.block import Block, step_middles
from coalforge.tasks.tmrca.blocks import SHORTEST, asked_for, whole_windows
from coalforge.tasks.tmrca.settings import TmrcaPrediction

USUAL_DIFFERENCES, USUAL_WINDOWS = 1.55, 500
ROUND_SIZES = np.outer(10 ** np.arange(1, 7), [1, 2, 3, 5]).ravel()
# Diversity is measured in so many stretches of this length.
_STRETCHES, _STRETCH = 200, 100_000
# With fewer haplotypes, the density of SNPs is much the same thing as the time of a pair.
FEWEST_FOR_DENSITY = 10


class Region(NamedTuple):
    """A block's haplotypes, and its `rates` of recombination and `density` of SNPs as `Block` takes them."""

    h: Haplotypes
    window_size: int
    rates: np.ndarray | None
    density: float | None

    def block(self, pairs: np.ndarray, panel: np.ndarray) -> Block:
        return Block(self.h, self.window_size, pairs, panel, self.rates, self.density)


@dataclass(frozen=True)
class Layout:
    """Blocks have `n_windows`, or as many as their contig."""

    genome: Genome
    window_size: int
    n_windows: int

    @classmethod
    def usual(cls, genome: Genome) -> "Layout":
        return cls(genome, round_window(USUAL_DIFFERENCES / diversity(genome)), USUAL_WINDOWS)

    def region(self, chrom: str, start: int, end: int) -> Region:
        h, rates = self.genome.region(chrom, start, end), None
        if self._mean_rate:
            middles = step_middles((end - start) // self.window_size, self.window_size)
            rates = np.diff(self.genome.centimorgans(chrom, start + middles)) / np.diff(middles) / self._mean_rate
            rates = np.nan_to_num(rates, nan=1)  # beyond the map
        return Region(h, self.window_size, rates, usual_density(self.genome))

    @property
    def fewest_windows(self) -> int:
        """Those of a contig that is not `short`."""
        return math.ceil(SHORTEST * self.n_windows)

    def sample(self, most: int, fewest_windows: int | None = None) -> list[tuple[str, int, int]]:
        """Blocks from all over the genome, which do not overlap."""
        tiles = _tiles(self.genome, self.window_size, self.n_windows, fewest_windows or self.fewest_windows)
        return list(_spread(self.genome, tiles, most))

    @functools.cached_property
    def _mean_rate(self) -> float:
        """In cM a base, over the data; 0 without a map."""
        if not self.genome.use.genetic_map:
            return 0
        totals = np.zeros(2)
        for chrom in _contigs(self.genome):
            positions, cm = self.genome.map_points(chrom)
            ends = np.clip(self.genome.spans[chrom], positions[0], positions[-1])
            totals += np.diff([np.interp(ends, positions, cm), ends]).ravel()
        if not totals.all():
            raise InputError("`recombination_map` has no recombination where the VCF has data. Check its genome build")
        return totals[0] / totals[1]


@functools.lru_cache(maxsize=1)
def usual_density(genome: Genome) -> float | None:
    """The SNPs per base seen around the usual SNP, unless it is known which bases gave the SNPs.

    Thinning and unknown losses are seldom even, so a stretch with half of this density counts as half seen.
    """
    is_known = genome.knows_callable and cast(TmrcaPrediction, genome.settings).callable_bases is None
    if is_known or len(genome.selection.haplotype_populations) < FEWEST_FOR_DENSITY:
        return None
    n_sites, bases = np.array([(h.n_sites, max(h.seen_bases(), 1)) for h in _stretches(genome)]).T
    return float(np.quantile(n_sites / bases, 0.5, weights=n_sites, method="inverted_cdf"))


@functools.lru_cache(maxsize=1)
def diversity(genome: Genome) -> float:
    """The differences per base seen between two haplotypes of a population, as the mean over populations."""
    differences, bases, density = 0.0, 0.0, usual_density(genome)
    for h in _stretches(genome):
        for members in [own for own in h.members.values() if len(own) > 1] or [np.arange(h.n_haplotypes)]:
            differences += h.heterozygosities(members).sum()
            bases += h.n_sites / density if density else h.seen_bases()
    if not differences:
        raise InputError(f"{genome.source}: no two haplotypes of a population differ in the bases that were seen")
    return differences / bases


def _stretches(genome: Genome) -> Iterator[Haplotypes]:
    return (genome.region(*place) for place in _spread(genome, _tiles(genome, 1, _STRETCH, 1), _STRETCHES))


def round_window(size: float) -> int:
    return int(ROUND_SIZES[np.abs(np.log(ROUND_SIZES / size)).argmin()])


def _contigs(genome: Genome) -> list[str]:
    """Those with sites, and of them only the ones that `windows` names."""
    asked = asked_for(genome, 1) if genome.settings.windows else genome.spans
    return [
        name for name, n_sites in zip(genome.packed.contigs, genome.n_sites, strict=True) if n_sites and name in asked
    ]


def _tiles(genome: Genome, window_size: int, n_windows: int, fewest_windows: int) -> np.ndarray:
    """As places. None is wholly hidden."""
    tiles, numbers = [places.NOTHING], {name: i for i, name in enumerate(genome.packed.contigs)}
    for chrom in _contigs(genome):
        first, stop = whole_windows(genome.spans[chrom], window_size)
        starts = np.arange(first, stop - fewest_windows + 1, n_windows)
        edges = np.column_stack([starts, np.minimum(starts + n_windows, stop)]) * window_size
        tiles.append(places.of(numbers[chrom], edges))
    found = np.concatenate(tiles)
    return found[masks.covered(genome.visible, *found.T) > 0]


def _spread(genome: Genome, tiles: np.ndarray, most: int) -> Iterator[tuple[str, int, int]]:
    """Up to so many, evenly along the bases that were seen."""
    if len(tiles) > most:
        seen = np.cumsum(masks.covered(genome.visible, *tiles.T))
        tiles = tiles[np.unique(np.searchsorted(seen, (np.arange(most) + 0.5) * seen[-1] / most))]
    for number, (start, end) in zip(places.contig(tiles[:, 0]), places.position(tiles).tolist(), strict=True):
        yield genome.packed.contigs[number], start, end
