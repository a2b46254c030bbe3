"""The spectrum of a genome, block by block."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from coalforge.core import places, seeds
from coalforge.core.errors import InputError
from coalforge.demography import decay, projection, stored
from coalforge.demography.arrays import refuse_array
from coalforge.demography.blocks import Blocks, lay_blocks
from coalforge.demography.cells import AnyCells, cells_for, count
from coalforge.demography.repeats import Repeats
from coalforge.demography.settings import DemographyPrediction
from coalforge.demography.windows import Layout, Windows, WindowsSeen
from coalforge.genomes import frequencies
from coalforge.genomes.genome import Genome
from coalforge.haplotypes import Haplotypes
from coalforge.io.vcf import Vcf

FEWEST_SNPS, FEWEST_CELLS = 200, 2
_BLOCKS_OF_DECAY = 40


@dataclass(frozen=True)
class Spectra:
    """All that a fit knows of the data.

    Attributes:
        counts: `(blocks, cells)`, the SNPs.
        bases: for each block, the length that gave them. Unless `knows_length`, only their ratios mean anything.
        span: the bases over which they are spread, seen or not.
        linked_bases: None if the blocks are independent. Otherwise the usual length of a linked stretch.
        decay: of linkage in the largest population, as `decay.measure` gives it.
        individuals, called: of each population before projection, and its haplotypes that a site usually has.
        min_maf: the frequency filter that was found or stated.
        sure_ancestors: whether no ancestral allele can be wrong.
        windows: the summaries of linkage, if they were asked for.
        thinned: the count of copies up to which alleles were too few for any history, which set `min_maf`.
        inbred: the F of each population whose individuals gave one allele each.
        n_clones: the individuals that gave none.
    """

    populations: list[str]
    cells: AnyCells
    counts: np.ndarray
    bases: np.ndarray
    span: int
    linked_bases: int | None
    decay: np.ndarray
    individuals: list[int]
    called: list[int]
    ploidy: int
    min_maf: float
    knows_length: bool
    sure_ancestors: bool
    windows: Windows | None = None
    thinned: int = 0
    inbred: dict[str, float] = field(default_factory=dict)
    n_clones: int = 0

    @property
    def total(self) -> np.ndarray:
        return self.counts.sum(axis=0)

    @property
    def n_snps(self) -> float:
        """Where populations are taken pair by pair, that of the mean pair."""
        return float(self.total.sum()) / len(self.cells.parts)

    def save(self, path: Path) -> None:
        values = {own.name: getattr(self, own.name) for own in fields(self)}
        values["cells"] = [self.cells.sizes, self.cells.folded, self.cells.too_rare]
        if windows := values.pop("windows"):
            values |= {f"windows.{name}": value for name, value in windows._asdict().items()}
        arrays = {name: own for name, own in values.items() if isinstance(own, np.ndarray)}
        stored.write(path, arrays, {name: own for name, own in values.items() if name not in arrays})

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays, facts = stored.read(path)
        values = arrays | facts
        values["cells"] = cells_for(*values["cells"])
        if "windows.layout" in values:
            layout, *others = (values.pop(f"windows.{name}") for name in Windows._fields)
            values["windows"] = Windows(Layout(*layout), *others)
        return cls(**values)

    def as_json(self) -> dict[str, Any]:
        return {
            "individuals": dict(zip(self.populations, self.individuals, strict=True)),
            "haplotypes": dict(zip(self.populations, self.cells.sizes, strict=True)),
            "folded": self.cells.folded,
            "min_maf": self.min_maf,
            "thinned": self.thinned,
            "inbred": self.inbred,
            "n_clones": self.n_clones,
            "too_rare": self.cells.too_rare,
            "bases": round(self.bases.sum()) if self.knows_length else None,
            "n_snps": round(self.n_snps),
            "cells": self.cells.bounds().tolist(),
            "observed": self.total.round(2).tolist(),
        }


def spectra_of(genome: Genome, settings: DemographyPrediction, linkage: bool = False) -> Spectra:
    vcf, min_maf = Vcf(settings.vcf[0]), settings.min_maf
    if len(vcf.samples) > len(genome.samples):
        min_maf = max(min_maf, frequencies.filter_of_file(vcf))
    if not settings.sequenced:
        refuse_array(genome, vcf, min_maf)
    stated, is_simulated = settings.callable_bases, genome.packed.is_simulated
    blocks = lay_blocks(genome.extents, None if stated else genome.visible, is_simulated or stated is not None)
    bases: float | None = places.n_bases(genome.visible) * (1 - genome.lost_rate)
    if stated is not None:
        bases = None if isinstance(stated, str) else _callable_length(genome, stated)
    specimen = genome.specimen().replace(polarised=genome.polarised)
    repeats = None if settings.keep_rare else Repeats.found_in(specimen)
    n_snps = genome.tally.kept if linkage else None

    def counted(maf: float) -> Spectra:
        regions = (genome.joined(intervals) if len(intervals) else None for intervals in blocks.intervals)
        return count_spectra(regions, blocks, specimen, bases, maf, is_simulated, n_snps, repeats)

    spectra = counted(min_maf)
    if not settings.keep_rare and (thinned := _thinned(spectra)):
        return replace(counted(max(min_maf, thinned / spectra.cells.sizes[0])), thinned=thinned)
    return spectra


def _thinned(spectra: Spectra) -> int:
    """The highest rare count that is clearly less common than the next, which no history of one population gives."""
    if len(spectra.populations) > 1:
        return 0
    low, high = spectra.cells.bounds()[:, 0].T
    counts = spectra.counts[:, (low == high) & (4 * low <= spectra.cells.sizes[0])]
    rises = np.diff(counts)
    least = np.maximum(5 * rises.std(axis=0) * len(rises) ** 0.5, 0.1 * counts[:, :-1].sum(axis=0))
    return int(low[np.flatnonzero(rises.sum(axis=0) > least)].max(initial=0))


def _callable_length(genome: Genome, stated: int) -> float:
    """What is left of it when the SNPs that were lost or hidden have taken their share."""
    tally = genome.tally
    if stated < 2 * tally.snps:
        raise InputError(
            f"callable_bases: {stated:,} bases cannot have given {tally.snps:,} SNPs. Count the bases that do not "
            "vary too, and the loci that have no SNP; or give `unknown`"
        )
    unusable = tally.lost | Counter(ancestral_unknown=tally.records["ancestral_unknown"])
    return stated * tally.kept / (tally.kept + tally.records["hidden"] + unusable.total())


def count_spectra(
    regions: Iterable[Haplotypes | None],
    blocks: Blocks,
    specimen: Haplotypes,
    bases: float | None,
    stated_maf: float = 0,
    sure_ancestors: bool = False,
    n_snps: int | None = None,
    repeats: Repeats | None = None,
) -> Spectra:
    """
    Args:
        regions: the haplotypes of each block; None for an empty one.
        specimen: SNPs from all over the genome, by which the projection and the cells are chosen.
        bases: the length that gave all the SNPs, if it is known.
        stated_maf: a frequency filter that was applied among more samples than these.
        n_snps: how many there are in all. If it is given, linkage is summarised too.
        repeats: what is to count only once.
    """
    repeats, draws = repeats or Repeats(), seeds.generator("alleles")
    used = repeats.removed_from(specimen, draws)
    sizes = projection.choose_sizes(used)
    found_maf = frequencies.frequency_filter(*frequencies.minor_counts(specimen))

    def touched(sizes: list[int]) -> int:
        among_more = projection.too_rare(stated_maf, specimen, sizes, among_more=True)
        return max(projection.too_rare(found_maf, specimen, sizes), among_more)

    too_rare = touched(sizes)
    cells, min_maf = cells_for(sizes, not specimen.polarised, too_rare), max(found_maf, stated_maf)
    if len(cells) < FEWEST_CELLS:
        cause = f"once the alleles that a frequency filter of {min_maf:.2g} touched are left out, " * (too_rare > 0)
        raise InputError(
            f"{cause}{sum(sizes)} called haplotypes give no spectrum to fit. Give more samples"
            + ", or SNPs that were not filtered by frequency" * (too_rare > 0)
        )
    counts, weights = np.zeros((len(blocks.weights), len(cells))), np.zeros(2)
    correlations, rng = np.zeros((2, len(decay.DISTANCES))), seeds.generator("decay")
    n_sites = 0
    windows = WindowsSeen(specimen, blocks, n_snps, bases, touched) if n_snps and bases else None
    for row, h in enumerate(regions):
        if h is not None and windows:
            windows.add(row, h)
        if h is None or not h.n_sites:
            continue
        counts[row], own = count(repeats.removed_from(h, draws), cells)
        weights += own
        n_sites += h.n_sites
        if row % (1 + len(counts) // _BLOCKS_OF_DECAY) == 0:
            correlations += _decay(h, blocks.intervals[row], rng, min_maf)
    if (n_used := counts.sum() / len(cells.parts)) < FEWEST_SNPS:
        raise InputError(
            f"only {n_used:.0f} SNPs can be used, and a history needs at least {FEWEST_SNPS}. Give more of the genome"
        )
    span = sum(map(places.n_bases, blocks.intervals))
    # Expected spectra give each mutation a base of its own. One that shares its base is lost, or seen as one with the
    # other. For equal rates that is 5/6 of the SNPs' density, and a little more as trees vary in length.
    single = math.exp(-n_sites / bases) if bases else 1.0
    return Spectra(
        populations=list(specimen.members),
        cells=cells,
        counts=counts,
        bases=(bases or span) * single * weights[0] / weights[1] * blocks.weights / blocks.weights.sum(),
        span=span,
        linked_bases=blocks.linked_bases,
        decay=correlations,
        individuals=[len(members) // specimen.ploidy for members in specimen.members.values()],
        called=[int(np.median(used.called_counts(members))) for members in specimen.members.values()],
        ploidy=specimen.ploidy,
        min_maf=min_maf,
        knows_length=bases is not None,
        sure_ancestors=sure_ancestors,
        windows=windows.result(single) if windows else None,
        inbred=repeats.inbred,
        n_clones=len(repeats.clones),
    )


def _decay(h: Haplotypes, intervals: np.ndarray, rng: np.random.Generator, min_maf: float) -> np.ndarray:
    """Within the longest interval of a block, as its contigs were only laid end to end."""
    lengths = intervals[:, 1] - intervals[:, 0]
    longest = lengths.argmax()
    start = lengths[:longest].sum()
    largest = max(h.members.values(), key=len)
    return decay.measure(h.window(start, start + lengths[longest]).take_haplotypes(largest), rng, min_maf)
