"""Whether a VCF fits an experiment, judged in seconds from its headers and first records."""

import dataclasses
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from coalforge.core import places
from coalforge.core.errors import InputError
from coalforge.genomes import questions, windows
from coalforge.genomes.account import bases_of_windows, specimen_size
from coalforge.genomes.genome import Genome
from coalforge.genomes.pack import Part
from coalforge.genomes.phase import broken_phase
from coalforge.genomes.reading import Reading, parts_of, read_parts
from coalforge.genomes.samples import choose_samples, outgroup_samples, require_same_samples
from coalforge.genomes.settings import GenomeSettings, Selection, Use
from coalforge.genomes.survey import Survey
from coalforge.haplotypes import Sampling, UnmetNeed
from coalforge.haplotypes.sampling import GIVE_ANCESTRAL
from coalforge.io import masks
from coalforge.io.bed import read_windows
from coalforge.io.contigs import ByContig
from coalforge.io.genes import require_genes_on
from coalforge.io.genetic_map import read_genetic_map
from coalforge.io.paths import is_made
from coalforge.io.snps import SnpReader
from coalforge.io.vcf import Span, Vcf

MAX_HAPLOTYPES = 200_000
# A look at the files stops at a specimen's worth of sites, or at so many records or calls.
_ENOUGH_RECORDS, _ENOUGH_CALLS = 60_000, 50_000_000
# Files of up to so many bytes are judged once they are read, as a look at their start would save no time.
_READ_AT_ONCE = 1_000_000


@contextmanager
def read_genome(
    settings: GenomeSettings, sampling: Sampling | None, use: Use, seed: int, threads: int = 1
) -> Iterator[Reading]:
    """Check the files and read them, for work outside the workflow."""
    survey = None
    if settings.vcf_bytes > _READ_AT_ONCE:
        selection = check_genome(settings, sampling, use, seed)
    else:
        vcfs, survey, selection = _choose(settings, sampling, seed)
        _require_ancestors(use, selection, vcfs)
    with read_parts(settings, selection, parts_of(settings, threads), threads) as reading:
        if survey:
            _judge(reading.seen(use), vcfs, survey)
        yield reading


def check_genome(settings: GenomeSettings, sampling: Sampling | None, use: Use, seed: int) -> Selection:
    """Choose the samples, and refuse what does not fit. Without `sampling`, the whole population is taken."""
    vcfs, survey, selection = _choose(settings, sampling, seed)
    if isinstance(settings.recombination_map, Path) and is_made(settings.recombination_map):
        use = dataclasses.replace(use, genetic_map=False)
    _require_ancestors(use, selection, vcfs)
    looked_at = selection
    if selection.fasta and len(vcfs) > 1:
        # Reaching every file's contig would mean reading the whole FASTA.
        _look(settings, selection, use, vcfs[:1], None)
        looked_at = selection.model_copy(update={"ancestral": None, "fasta": []})
        use = dataclasses.replace(use, ancestral=False, lost_rate=None)
    _look(settings, looked_at, use, vcfs, survey)
    return selection


def _require_ancestors(use: Use, selection: Selection, vcfs: list[Vcf]) -> None:
    if use.ancestral and selection.ancestral is None:
        lacking = next((vcf for vcf in vcfs if not vcf.stated_ancestral), vcfs[0])
        raise UnmetNeed(
            f"ancestral alleles are needed, and {lacking.path} declares none",
            f"{GIVE_ANCESTRAL}, or use features that need none, such as a processor with `polarised: false`",
            polarised=False,
        )


def open_files(settings: GenomeSettings) -> tuple[list[Vcf], Survey]:
    vcfs = [Vcf(path) for path in settings.vcf]
    require_same_samples(vcfs)
    return vcfs, Survey(vcfs, settings.filtered == "keep")


def _choose(settings: GenomeSettings, sampling: Sampling | None, seed: int) -> tuple[list[Vcf], Survey, Selection]:
    vcfs, survey = open_files(settings)
    groups, left_out = choose_samples(settings, vcfs[0].samples, sampling, seed, survey)
    population = {sample: name for name, members in groups.items() for sample in members}
    return vcfs, survey, select(settings, vcfs, population, sampling).model_copy(update={"left_out": left_out})


class Glance(NamedTuple):
    """What the start of the files shows. `diversity` is per base seen."""

    polarised: bool
    phased: bool
    diversity: float


def glance(settings: GenomeSettings, sampling: Sampling, seed: int) -> Glance:
    """For defaults that must be known before the files are checked."""
    vcfs, _, selection = _choose(settings, sampling, seed)
    unpolarised = selection.model_copy(update={"ancestral": None, "fasta": [], "outgroup": []})
    with _first_records(settings, unpolarised, vcfs) as reading:
        genome = reading.seen(Use())
        h = genome.joined(genome.visible)
    differences = h.heterozygosities().sum()
    return Glance(selection.ancestral is not None, genome.is_phased(), float(differences / max(h.seen_bases(), 1)))


def _first_records(settings: GenomeSettings, selection: Selection, vcfs: list[Vcf]) -> AbstractContextManager[Reading]:
    n_records = min(_ENOUGH_RECORDS, _ENOUGH_CALLS // len(vcfs[0].samples))
    enough = specimen_size(len(vcfs[0].samples)) // len(vcfs), n_records // len(vcfs)
    return read_parts(settings, selection, [Part(vcf.path) for vcf in vcfs], enough=enough)


def _look(settings: GenomeSettings, selection: Selection, use: Use, vcfs: list[Vcf], survey: Survey | None) -> None:
    """Take account of the start of each file. Without `survey`, only a record that cannot be used is refused."""
    with _first_records(settings, selection, vcfs) as reading:
        genome = reading.seen(use)
        if survey:
            _judge(genome, vcfs, survey)


def _judge(genome: Genome, vcfs: list[Vcf], survey: Survey) -> None:
    require_joint_calls(genome, survey)
    _check_phase_sets(genome)
    _check_contigs(genome)
    # A declared tag may well be empty near a telomere, but an undeclared one that is empty there is absent.
    lacks_aa = genome.selection.ancestral == "AA" and vcfs[0].stated_ancestral != "AA"
    if lacks_aa and not genome.tally.kept and genome.tally.records["ancestral_unknown"] > 1000:
        raise questions.no_sites(genome)
    questions.require_answers(genome)


def require_joint_calls(genome: Genome, survey: Survey) -> None:
    if genome.tally.missing_alleles or genome.tally.records["too_few_calls"] or genome.tally.records["incomplete"]:
        survey.require_joint_calls(genome.samples)


def select(
    settings: GenomeSettings,
    vcfs: Sequence[Vcf],
    population: dict[str, str],
    sampling: Sampling | None = None,
    spans: Sequence[Span] | None = None,
) -> Selection:
    """How to read the samples that `population` lists, in its order."""
    samples = list(population)
    written = _written_ploidy(settings, vcfs, samples, spans)
    ploidy = settings.ploidy or written or (sampling.ploidy if sampling else 2)
    if written not in (None, ploidy) and (written, ploidy) != (2, 1):
        raise InputError(f"`ploidy` is {ploidy}, and {vcfs[0].path} has calls of ploidy {written}. Leave the key out")
    if sampling and ploidy != sampling.ploidy:
        lines = ", `ploidy: 1` under `prediction` if these are inbred lines" * (sampling.ploidy == ploidy - 1 == 1)
        raise InputError(
            f"{vcfs[0].path} has calls of ploidy {ploidy}, and the simulator's individuals have ploidy "
            f"{sampling.ploidy}. Use a simulator with `ploidy: {ploidy}`{lines}, or other samples"
        )
    if len(samples) * ploidy > MAX_HAPLOTYPES:
        raise InputError(f"{len(samples):,} samples exceed the limit of {MAX_HAPLOTYPES:,} haplotypes. Choose fewer")
    fasta = [settings.ancestral] if isinstance(settings.ancestral, Path) else settings.ancestral
    return Selection(
        samples=samples,
        populations=list(population.values()),
        ploidy=ploidy,
        halved=settings.ploidy == 1,
        keep_failed=settings.filtered == "keep",
        ancestral=_ancestral_source(settings, vcfs),
        outgroup=outgroup_samples(settings, vcfs[0].samples),
        fasta=fasta if isinstance(fasta, list) else [],
    )


def _ancestral_source(settings: GenomeSettings, vcfs: Sequence[Vcf]) -> Any:
    if settings.outgroup is not None:
        return "OUTGROUP"
    if settings.ancestral is not None:
        return settings.ancestral if isinstance(settings.ancestral, str) else "FASTA"
    stated = {vcf.stated_ancestral for vcf in vcfs}
    return stated.pop() if len(stated) == 1 else None


def _written_ploidy(
    settings: GenomeSettings, vcfs: Sequence[Vcf], samples: list[str], spans: Sequence[Span] | None
) -> int | None:
    """The commonest among the first calls in use. Where those tell nothing, the account will refuse any other."""
    in_use = [masks.read_mask(settings.mask)] if settings.mask else []
    in_use += [bases_of_windows(settings.windows)] if settings.windows else []
    for vcf in vcfs:
        reader, n_read = SnpReader(vcf, samples), 0
        for at, found in reader.ploidies(spans):
            for first, stop in places.runs(at):
                for by_contig in in_use:
                    kept = by_contig.find(reader.contigs[places.contig(at[first])], vcf.lengths)
                    found[first:stop] *= kept is not None and masks.contains(kept, places.position(at[first:stop]))
            if found.any():
                return Counter(found[found > 0].tolist()).most_common(1)[0][0]
            if (n_read := n_read + len(at)) > _ENOUGH_RECORDS // len(vcfs):
                break
    return None


def _check_phase_sets(genome: Genome) -> None:
    """Tiles have not been laid yet, but a break within one is certain to stop the run."""
    pairs, length = genome.packed.breaks.pairs, genome.use.sequence_length or places.LAST
    if genome.use.phase and genome.settings.windows is None:
        tiles = places.position(pairs) // length
        for pair in pairs[(tiles[:, 0] == tiles[:, 1]) & masks.contains(genome.visible, pairs[:, 1])][:1]:
            contig = places.contig(pair[0])
            raise broken_phase(genome.packed.sources[contig], genome.packed.contigs[contig], pair)


def _check_contigs(genome: Genome) -> None:
    settings, packed, length = genome.settings, genome.packed, genome.use.sequence_length
    contigs = ByContig(settings.vcf[0], dict.fromkeys(packed.contigs) | packed.declared)
    # A header that leaves out the first contig cannot be trusted to list the later ones.
    all_known = packed.contigs and (packed.is_whole or set(packed.contigs) <= set(packed.declared))
    in_use = [name for name, n_sites in zip(packed.contigs, genome.n_sites, strict=True) if n_sites]
    if settings.mask and all_known:
        windows.require_shared(settings.mask, masks.read_mask(settings.mask), contigs)
    if settings.genes and all_known:
        require_genes_on(settings.genes, contigs)
    if settings.windows is not None:
        bed = read_windows(settings.windows)
        if all_known:
            windows.require_shared(settings.windows, bed.contigs, contigs)
        if length is not None and not settings.windows_of_any_length:
            windows.check_lengths(settings.windows, bed, length, contigs)
        in_use = [name for name in map(contigs.name_for, bed.contigs) if name in genome.spans and name]
    if settings.recombination_map and genome.use.genetic_map:
        genetic_map = read_genetic_map(settings.recombination_map)
        for name in in_use:
            # A scaffold too short for a window needs no map.
            if settings.windows or (contigs[name] or np.inf) >= (length or 0):
                genetic_map.require(name)
