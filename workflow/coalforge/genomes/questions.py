"""What the files cannot tell, and what in them does not fit. All of it is put in one message."""

import textwrap

from coalforge.core.errors import InputError
from coalforge.genomes import flaws, windows
from coalforge.genomes.genome import Genome
from coalforge.genomes.settings import ThinnedSettings
from coalforge.haplotypes import Haplotypes
from coalforge.io import masks
from coalforge.io.contigs import ByContig
from coalforge.io.text import some

# Scattered failed records may be this share of the SNPs before it matters what they are.
MOST_FAILED = 0.05
# Diploids with a greater deficit of heterozygotes may be haploids.
MOST_INBRED = 0.9
# Under `ploidy: 1`, samples may have this share of the heterozygotes that random mating gives.
MOST_OUTBRED = 0.2


def require_answers(genome: Genome) -> None:
    """Refuse a genome that is empty, or whose numbers would rest on a guess."""
    if genome.packed.is_whole:
        require_data(genome)
    if genome.use.reads_calls:
        ask(genome)


def ask(genome: Genome) -> None:
    specimen, parts = genome.specimen(), []
    if questions := open_questions(genome, specimen):
        parts.append(
            f"{genome.source} cannot tell us the following. Answer under `prediction`, or with the flag of that name:\n"
            + "\n".join(questions)
        )
    if found := _flaws(genome, specimen):
        keys = ", ".join(f"{flaw.key}: {flaw.value:g}" for flaw in found)
        parts.append(
            f"{genome.source}: {'; and '.join(flaw.reason for flaw in found)}. A model must be trained on "
            f"simulations with the same flaws. Add to the config:\n  observation: {{{keys}}}"
        )
    if parts:
        raise InputError("\n".join(parts))


def open_questions(genome: Genome, specimen: Haplotypes) -> list[str]:
    _require_few_heterozygotes(genome)
    return [line for line in (_accessible(genome), _filtered(genome), _ploidy(genome, specimen)) if line]


def _require_few_heterozygotes(genome: Genome) -> None:
    tally = genome.tally
    if tally.halved > 50 + MOST_OUTBRED * tally.heterozygosity * len(genome.samples):
        raise InputError(
            f"{genome.source}: `ploidy: 1` would lose {tally.halved:,} heterozygous calls, far more than haploids or "
            "inbred lines have. For an X, choose one sex with `population_map`, and leave the other contigs out with "
            "`accessible` or `windows`. For diploids, give `ploidy: 2`"
        )


def question(finding: str, *answers: tuple[str, str]) -> str:
    width = max(len(line) for line, _ in answers)
    lines = (f"    {line:{width}}   # {meaning}" for line, meaning in answers)
    return "\n".join([textwrap.fill(finding, 110, initial_indent="  - ", subsequent_indent="    "), *lines])


def _accessible(genome: Genome) -> str:
    if genome.knows_callable or not genome.use.absolute:
        return ""
    of_loci = [
        ("callable_bases: 2500000", "for RAD or thinned data: the total length that gave these SNPs"),
        ("callable_bases: unknown", "sizes and times are then relative"),
    ]
    return question(
        "Which bases could be called? The file lists only variants, and every base that was not seen would lower "
        "the rates, sizes and times. Add one of:",
        ("accessible: callable.bed", "a BED file of those bases; the best answer"),
        ("accessible: 0.85", "their share of the stretch from each contig's first record to its last"),
        ("accessible: all", "all of them, apart from the long holes that are found and hidden"),
        *(of_loci if isinstance(genome.settings, ThinnedSettings) else []),
    )


def _filtered(genome: Genome) -> str:
    share = genome.tally.failed_snps / max(genome.tally.snps, 1)
    if share <= MOST_FAILED or genome.settings.filtered or not genome.use.absolute:
        return ""
    return question(
        f"What are the {share:.0%} of SNPs that failed a filter ({failed_filters(genome)})? Add one of:",
        ("filtered: artefacts", "errors, not variation"),
        ("filtered: lost", "real SNPs with doubtful calls, which are made up for"),
        ("filtered: keep", "good SNPs, which are used"),
    )


def failed_filters(genome: Genome) -> str:
    return some(name for name, _ in genome.packed.failures.most_common())


def _ploidy(genome: Genome, specimen: Haplotypes) -> str:
    if genome.settings.ploidy or (deficit := flaws.inbreeding(specimen)) <= MOST_INBRED:
        return ""
    simulator = "; the simulator needs it too" * (genome.use.sequence_length is not None)
    return question(
        f"Are the samples diploid? They have {1 - deficit:.0%} of the heterozygotes that random mating gives. "
        "Add one of:",
        ("ploidy: 1", f"haploids or inbred lines: each counts once{simulator}"),
        ("ploidy: 2", "diploids, whose two copies both count"),
    )


def _flaws(genome: Genome, specimen: Haplotypes) -> list[flaws.Flaw]:
    if genome.use.missing_rate is None or not genome.tally.kept:
        return []
    filtered = flaws.frequency_filter(specimen, genome.use.min_maf)
    if filtered and (duplicates := flaws.duplicated_samples(genome, specimen)):
        raise InputError(f"{genome.source}: {duplicates}")
    return [flaw for flaw in (flaws.missing_calls(genome), flaws.lost_snps(genome), filtered) if flaw]


def require_data(genome: Genome) -> None:
    packed, tally = genome.packed, genome.tally
    if genome.settings.mask and packed.contigs:
        contigs = ByContig(genome.source, dict.fromkeys(packed.contigs))
        windows.require_shared(genome.settings.mask, masks.read_mask(genome.settings.mask), contigs)
    empty = [name for name, n_calls in zip(genome.samples, packed.called, strict=True) if n_calls == 0]
    if empty and packed.called.max() >= 20:
        raise InputError(
            f"{genome.source} has no call at any SNP for {some(empty, 10)}. Leave them out of `population_map`"
        )
    if not tally.kept and not tally.records["incomplete"]:
        raise no_sites(genome)


def no_sites(genome: Genome) -> InputError:
    remedies = {
        "masked": "`accessible` must list the bases to keep, in the VCF's genome build",
        "ancestral_unknown": "Give `ancestral` a source that knows these sites, or use features that need none",
        "filtered": f"Their FILTER is {failed_filters(genome)}. To use them, give `filtered: keep`",
        "too_few_calls": "Give a VCF in which the chosen samples are called",
    }
    records = genome.tally.records
    cause = max(remedies, key=lambda reason: records[reason])
    remedy = remedies[cause] if records[cause] else "Give a VCF with SNPs that vary among the chosen samples"
    return InputError(f"{genome.source} has no usable SNP ({genome.tally.describe()}). {remedy}")
