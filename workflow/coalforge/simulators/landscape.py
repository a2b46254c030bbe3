"""How recombination and mutation are spread along a locus.

A genealogy is simulated on `UNITS` that all recombine alike, and then stretched to bases by a `Shape`.
"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from coalforge.core.errors import InputError
from coalforge.io.genetic_map import Points, read_genetic_map

if TYPE_CHECKING:
    import msprime
    import tskit

UNITS = 10**9
HOTSPOT_BASES = 2_000
# The least and the most bases for each hotspot, and the share of crossovers that fall elsewhere.
HOTSPOT_SPACING, BACKGROUND = (20_000, 200_000), 0.05
# The mean length of the stretches that recombine more or less as a whole, and the shape of their gamma distribution.
# Long cold ones are what most resembles a sweep.
STRETCH_BASES, STRETCH_SHAPE = 700_000, 2.5
MUTATION_BLOCK = 50_000
# Of a profile of mutation rates.
WINDOWS_IN_A_LOCUS = 12
# A map whose points lie further apart than this cannot show hotspots.
COARSE = 20_000
# cM for each base that are added to a map, so that its shape rises everywhere.
_LEAST_RATE = 1e-10


class Shape(NamedTuple):
    """The share of a locus's crossovers that lie before each of some `bases`. Both rise strictly, from 0."""

    bases: np.ndarray
    shares: np.ndarray

    @classmethod
    def generic(cls, length: int, rng: np.random.Generator) -> Self:
        """Random hotspots and cold stretches, under which rates vary about as much as on a human map."""
        bases = np.append(np.arange(0, length, HOTSPOT_BASES), length)
        spacing = np.exp(rng.uniform(*np.log(HOTSPOT_SPACING)))
        weights = rng.gamma(np.diff(bases) / spacing) + np.finfo(float).tiny
        shares = BACKGROUND * np.diff(bases) / length + (1 - BACKGROUND) * weights / weights.sum()
        stretch = np.cumsum(rng.random(len(shares)) < np.diff(bases) / STRETCH_BASES)
        along = np.append(0, np.cumsum(shares * rng.gamma(STRETCH_SHAPE, size=stretch[-1] + 1)[stretch]))
        return cls(bases, along / along[-1])

    @classmethod
    def of_map(cls, positions: Any, cm: Any) -> Self:
        """`positions` run from 0 to the locus's length."""
        bases, first = np.unique(np.asarray(positions, float), return_index=True)
        cm = np.asarray(cm)[first] - cm[0] + _LEAST_RATE * bases
        return cls(bases, cm / cm[-1])

    def reversed(self) -> "Shape":
        return Shape(self.bases[-1] - self.bases[::-1], 1 - self.shares[::-1])

    def with_hotspots(self, rng: np.random.Generator) -> "Shape":
        """With generic hotspots within each of its intervals, which keep their shares."""
        fine = Shape.generic(int(self.bases[-1]), rng)
        bases = np.union1d(self.bases, fine.bases)
        return Shape(bases, np.interp(np.interp(bases, *fine), np.interp(self.bases, *fine), self.shares))

    @property
    def is_coarse(self) -> bool:
        return bool(self.bases[-1] > COARSE * (len(self.bases) - 1))

    def unit_at(self, base: int) -> int:
        return min(int(UNITS * np.interp(base + 0.5, *self)), UNITS - 1)

    def stretch(self, ts: "tskit.TreeSequence") -> "tskit.TreeSequence":
        """From `UNITS` to bases. A tree that is left with less than a base is lost."""
        tables = ts.dump_tables()
        for end in ("left", "right"):
            units = getattr(tables.edges, end)
            setattr(tables.edges, end, np.round(np.interp(units / UNITS, self.shares, self.bases)))
        tables.edges.keep_rows(tables.edges.left < tables.edges.right)
        tables.sequence_length = self.bases[-1]
        tables.drop_index()
        return tables.tree_sequence()


class MapSlices:
    """Stretches of a user's map."""

    def __init__(self, paths: Path | list[Path]):
        self._map = read_genetic_map(paths)
        self._contigs = [own for own in self._map.points.values() if _is_usable(own)]
        self._spans = np.array([own.position[-1] - own.position[0] + 1 for own in self._contigs], np.int64)

    @property
    def longest(self) -> int:
        return int(self._spans.max(initial=0))

    def require(self, length: int) -> None:
        if self.longest < length:
            raise InputError(
                f"{self._map.points.source} spans at most {self.longest:,} bases of a contig, and {length:,} are "
                "simulated. Give a longer map, or `recombination_map: null` in the simulator's block"
            )

    def draw(self, length: int, rng: np.random.Generator) -> Shape:
        """Every place is as likely, and so are both directions."""
        self.require(length)
        starts = np.maximum(self._spans - length + 1, 0)
        contig = rng.choice(len(starts), p=starts / starts.sum())
        position, cm = self._contigs[contig]
        start = position[0] + rng.integers(starts[contig])
        within = position[slice(*np.searchsorted(position, [start, start + length]))]
        at = np.concatenate([[start], within, [start + length]])
        shape = Shape.of_map(at - start, np.interp(at, position, cm))
        return shape.reversed() if rng.random() < 0.5 else shape


def _is_usable(points: Points) -> bool:
    return bool(points.cm[-1] > points.cm[0] and (np.diff(points.cm) >= 0).all())


def profile_slice(profile: Sequence[float], n_loci: float, rng: np.random.Generator) -> np.ndarray:
    """Its windows for so many loci, from any place and in either direction. The end runs on into the start."""
    windows = rng.integers(len(profile)) + rng.choice([-1, 1]) * np.arange(math.ceil(n_loci * WINDOWS_IN_A_LOCUS))
    return np.array([profile[window % len(profile)] for window in windows])


def profile_map(length: int, rates: np.ndarray) -> "msprime.RateMap":
    """Equal windows with these rates."""
    import msprime

    return msprime.RateMap(position=np.linspace(0, length, len(rates) + 1), rate=rates)


def mutation_map(length: int, rate: float, spread: float, rng: np.random.Generator) -> "msprime.RateMap":
    """Blocks of random length, whose rates are log-normal with the mean `rate`."""
    import msprime

    breaks = rng.integers(length, size=rng.poisson(length / MUTATION_BLOCK))
    position = np.union1d(breaks, [0, length])
    return msprime.RateMap(position=position, rate=rate * rng.lognormal(-(spread**2) / 2, spread, len(position) - 1))
