"""The simulated null: neutral twins of the genome's stretches, each with its loci, map, holes and rates."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self, cast

import numpy as np
import pandas as pd

from coalforge.core import seeds
from coalforge.datasets.chunks import Record, read_chunk
from coalforge.datasets.observation import observe
from coalforge.genomes.genome import Genome
from coalforge.genomes.windows import covered_bases
from coalforge.haplotypes import Arrays, Haplotypes
from coalforge.tasks.estimator import Estimator
from coalforge.tasks.sweeps.estimator import SweepEstimator
from coalforge.tasks.sweeps.population import Population, default_copies, map_of
from coalforge.tasks.sweeps.regions import RESOLUTION
from coalforge.tasks.sweeps.settings import SweepPrediction

LOCI_IN_A_STRETCH = 5
# With `normalise_with: vcf`, the null is normalised by so many of its own contigs.
_CONTIGS_FOR_TABLES = 40


class Stretch(NamedTuple):
    """`starts` are those of its loci, from `start`."""

    chrom: str
    start: int
    end: int
    starts: list[int]


@dataclass(frozen=True)
class Layout:
    """
    Attributes:
        loci: the `chrom` and `start` of the loci among which peaks are sought, in the genome and in the null.
        bases: what they cover.
        copies: how many times the null repeats them. It is a whole number for a short region.
    """

    loci: pd.DataFrame
    stretches: list[Stretch]
    bases: int
    copies: float

    @classmethod
    def of(cls, genome: Genome, length: int) -> Self:
        settings = cast(SweepPrediction, genome.settings)
        loci = _spaced(genome.windows(length, settings.step_for(length)), int(RESOLUTION * length))
        bases = covered_bases(loci)
        return cls(loci, list(_stretches(loci, length)), bases, settings.null_copies or default_copies(bases))

    @property
    def n_contigs(self) -> int:
        return round(self.copies * len(self.stretches))

    def stretch_of(self, number: int) -> Stretch:
        """The copies of a stretch follow each other."""
        return self.stretches[number * len(self.stretches) // self.n_contigs]


def _spaced(windows: pd.DataFrame, spacing: int) -> pd.DataFrame:
    """The windows that can be read, less those that lie closer than `spacing` to the last one kept."""
    windows = windows[windows["status"] == "ok"].astype({"chrom": str}).sort_values(["chrom", "start"])
    kept, last = [], ("", 0)
    for row, place in enumerate(zip(windows["chrom"], windows["start"], strict=True)):
        if place[0] != last[0] or place[1] >= last[1] + spacing:
            kept.append(row)
            last = place
    return windows.iloc[kept][["chrom", "start", "end"]]


def _stretches(loci: pd.DataFrame, length: int) -> Iterator[Stretch]:
    """Runs of overlapping loci, cut into equal parts."""
    for chrom, own in loci.groupby("chrom", sort=False):
        starts = own["start"].to_numpy(np.int64)
        for run in np.split(starts, np.flatnonzero(np.diff(starts) > length) + 1):
            n_parts = max(1, round(np.ptp(run) / ((LOCI_IN_A_STRETCH - 1) * length)))
            for part in np.array_split(run, n_parts):
                yield Stretch(str(chrom), int(part[0]), int(part[-1]) + length, (part - part[0]).tolist())


class Twins:
    """The contigs of a genome's null, as a model scores them."""

    def __init__(self, genome: Genome, population: Population, estimator: Estimator):
        self.genome, self.population, self.estimator = genome, population, cast(SweepEstimator, estimator)
        self.layout = Layout.of(genome, estimator.card.sampling.sequence_length)

    def records(self, first: int, stop: int) -> Iterator[Record]:
        """For each of these contigs of the null, the `start` and `log_odds` of its loci that get a score."""
        estimator, tables = self.estimator, self.estimator.tables
        if cast(SweepPrediction, self.genome.settings).normalise_with == "vcf" and first < stop:
            sample = np.unique(np.linspace(0, self.layout.n_contigs - 1, _CONTIGS_FOR_TABLES).astype(int))
            loci = (locus for number in sample.tolist() for locus in self._stored(number).values())
            tables = estimator.processor.make_tables(({"sweep": 0}, locus) for locus in loci)
        for number in range(first, stop):
            yield Record(number, {}, estimator.scan(self._stored(number), tables))

    def _stored(self, number: int) -> dict[int, Arrays]:
        """What the processor makes of each locus, by its start."""
        stretch, card = self.layout.stretch_of(number), self.estimator.card
        windows = [(start, start + card.sampling.sequence_length) for start in stretch.starts]
        stored = self.estimator.processor.store_along(self._twin(stretch, number), windows)
        if self.genome.use.genetic_map:
            cm = self.genome.centimorgans(stretch.chrom, stretch.start + np.array(windows))
            rates = np.diff(cm)[:, 0] / card.sampling.sequence_length * 1e6
            stored = (locus | {"rate": np.array(rate)} for locus, rate in zip(stored, rates, strict=True))
        return dict(zip(stretch.starts, stored, strict=True))

    def _twin(self, stretch: Stretch, number: int) -> Haplotypes:
        chrom, start, end, _ = stretch
        genome, population, card = self.genome, self.population, self.estimator.card
        rng = seeds.generator(card.seed, "null", number)
        own = population.rates_at(chrom, start, end, map_of(genome, chrom, start, end))
        h = population.contig(end - start, rng, **own)
        h = observe(h, card.observed.model_copy(update={"accessible": None}), rng)
        real = genome.region(chrom, start, end)
        kept = min(1.0, float(real.kept_share()) / card.observed.kept_share(len(genome.samples)))
        h = h.take_sites(rng.random(h.n_sites) < kept).replace(accessible=real.accessible, seen_share=kept).usable()
        if genome.use.genetic_map:
            h = h.replace(genetic_positions=genome.centimorgans(chrom, start + h.positions))
        return h.replace(populations=real.populations)


def read_null(chunks: Sequence[Path]) -> pd.DataFrame:
    """`chrom`, which is a contig's number, and the `start` and `log_odds` of its loci."""
    records = list(itertools.chain.from_iterable(map(read_chunk, chunks)))
    contigs = np.repeat([record.number for record in records], [len(record.arrays["start"]) for record in records])
    columns = {name: np.concatenate([record.arrays[name] for record in records]) for name in ("start", "log_odds")}
    return pd.DataFrame({"chrom": contigs, **columns})
