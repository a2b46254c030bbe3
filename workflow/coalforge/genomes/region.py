"""One region of a VCF, read directly."""

import logging
import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from coalforge.core.errors import InputError, unknown
from coalforge.genomes import flaws
from coalforge.genomes.check import ancestral_source
from coalforge.genomes.samples import group_samples
from coalforge.genomes.settings import GenomeSettings, Selection
from coalforge.genomes.sites import SiteReader, accessible_sites
from coalforge.haplotypes import Haplotypes, Needs
from coalforge.io import masks
from coalforge.io.contigs import ByContig
from coalforge.io.genetic_map import GeneticMap, read_genetic_map
from coalforge.io.snps import SnpReader
from coalforge.io.text import MAX_COORDINATE
from coalforge.io.vcf import Span, Vcf

log = logging.getLogger(__name__)

_OPTIONS = ("samples", "population_map", "population", "ancestral", "accessible", "recombination_map")
_REGION = re.compile(r"(.+):([0-9][0-9,]{0,19})?(?:-([0-9][0-9,]{0,19})?)?")


def read_region(path: str | os.PathLike, region: str | None = None, **options: Any) -> Haplotypes:
    """The usable sites of a region, with positions counted from its start.

    Args:
        path: a VCF or BCF. An index is used if it is sound.
        region: `contig`, `contig:first` or `contig:first-last`, one-based and inclusive as in samtools.
            It may be left out if the file has one contig.
        options: `samples` lists the samples to read, in order; by default all are read, in the file's order.
            `population_map`, `population`, `ancestral`, `accessible` and `recombination_map` are as in a config.
            Sites with an unknown ancestral allele are dropped. With no source of ancestral alleles at all,
            REF is 0 and the result is not `polarised`.
    """
    for name in options:
        if name not in _OPTIONS:
            raise unknown("option", name, _OPTIONS)
    samples = options.pop("samples", None)
    settings = GenomeSettings.parse({"vcf": path, **options})
    if len(settings.vcf) > 1:
        raise InputError(f"expected one VCF, found {len(settings.vcf)}. Name the file that holds the region")
    vcf = Vcf(settings.vcf[0])
    span = None if region is None else _parse_region(vcf, str(region))
    selection = _select(settings, vcf, samples, span)
    reader = SiteReader(settings, selection, Needs(ancestral=selection.ancestral is not None), vcf)
    blocks = []
    for block in reader.blocks(span):
        blocks.append(block)
        if block.contig != blocks[0].contig:
            raise InputError(f"{vcf.path} holds several contigs. Choose one, as in region={blocks[0].contig!r}")
    if span is None and not blocks:
        flaws.require_sites(vcf.path, reader.tally)
    contig, start, end = span or (blocks[0].contig, 0, MAX_COORDINATE)
    if end == MAX_COORDINATE:
        end = max(vcf.lengths.get(contig) or 0, start + 1, int(blocks[-1].record_positions[-1]) + 1 if blocks else 0)
    log.info("%s: %s", vcf.path, reader.tally.describe())
    for warning in flaws.losses(reader.tally):
        log.warning("%s: %s", vcf.path, warning)
    h = assemble(
        selection,
        [(block.positions, block.alleles, block.missing) for block in blocks],
        (contig, start, end),
        _accessible(settings, vcf, contig),
        read_genetic_map(settings.recombination_map) if settings.recombination_map else None,
    )
    phased = not reader.tally.unphased and not any(len(block.phase_breaks) for block in blocks)
    return h.replace(phased=phased, polarised=selection.ancestral is not None)


def assemble(
    selection: Selection,
    blocks: Sequence[tuple[np.ndarray, np.ndarray, np.ndarray]],
    span: tuple[str, int, int],
    accessible: np.ndarray | None,
    genetic_map: GeneticMap | None,
) -> Haplotypes:
    """The part within `span` of consecutive blocks, each of positions, packed alleles and packed missing calls."""
    contig, start, end = span
    populations = selection.haplotype_populations
    h = Haplotypes(np.empty((0, len(populations))), [], end - start, populations=populations, ploidy=selection.ploidy)
    if blocks:
        positions, alleles, missing = map(np.concatenate, zip(*blocks, strict=True))
        inside = slice(*np.searchsorted(positions, [start, end]))
        h = h.replace(
            positions=positions[inside] - start, alleles=alleles[inside].copy(), missing=missing[inside].copy()
        )
    if accessible is not None:
        h = h.replace(accessible=masks.cut(accessible, start, end))
    if genetic_map is not None:
        cm = genetic_map.centimorgans(contig, h.positions + start) if h.n_sites else np.empty(0)
        h = h.replace(genetic_positions=cm)
    return h


def _accessible(settings: GenomeSettings, vcf: Vcf, contig: str) -> np.ndarray | None:
    if settings.accessible is None:
        return None
    mask = masks.read_mask(settings.accessible)
    if (intervals := mask.find(contig, vcf.lengths)) is None:
        raise InputError(f"{mask.lacks(contig)}. A mask lists the bases to keep, under the VCF's contig names")
    return intervals


def _select(settings: GenomeSettings, vcf: Vcf, samples: Sequence[str] | None, span: Span | None) -> Selection:
    names = vcf.samples if samples is None else [samples] if isinstance(samples, str) else list(map(str, samples))
    if not names or len(set(names)) < len(names):
        raise InputError("samples: expected a list of names, with none repeated")
    vcf.columns(names)
    population = {sample: name for name, members in group_samples(settings, names).items() for sample in members}
    chosen = list(population) if isinstance(settings.population, dict) else [s for s in names if s in population]
    return Selection(
        samples=chosen,
        populations=[population[sample] for sample in chosen],
        ploidy=SnpReader(vcf, chosen, accessible_sites(settings, vcf)).ploidy(span) or 2,
        ancestral=ancestral_source(settings, [vcf]),
    )


def _parse_region(vcf: Vcf, region: str) -> Span:
    span = _find_region(ByContig(vcf.path, vcf.lengths), region, synonyms=False)
    if span is None:
        contigs = ByContig(vcf.path, vcf.lengths | dict.fromkeys(vcf.indexed_or_read_contigs()))
        span = _find_region(contigs, region, synonyms=True)
        if span is None:
            raise InputError(f"{contigs.lacks(region.rpartition(':')[0] or region)}. A region is like 'chr2:1001-2000'")
    if not 0 <= span.start < span.end <= MAX_COORDINATE:
        raise InputError(f"region {region!r}: expected contig:first-last, with 1 <= first <= last")
    return span


def _find_region(contigs: ByContig, region: str, synonyms: bool) -> Span | None:
    """A contig's whole name comes before a reading as name and range; `{name}:1-9` forces the latter."""
    readings: list[tuple[str, str | None, str | None]] = [(region, None, None)]
    if match := _REGION.fullmatch(region):
        readings.append((match[1], match[2], match[3]))
    for name, first, last in readings:
        if name not in contigs and name.startswith("{") and name.endswith("}"):
            name = name[1:-1]
        if found := contigs.name_for(name) if synonyms or name in contigs else None:
            end = int(last.replace(",", "")) if last else MAX_COORDINATE
            return Span(found, max(int(first.replace(",", "")) - 1, 0) if first else 0, end)
    return None
