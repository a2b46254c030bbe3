"""What can be measured of a VCF."""

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from coalforge.core import places
from coalforge.core.errors import InputError
from coalforge.genomes import flaws, questions
from coalforge.genomes.check import open_files, require_joint_calls, select
from coalforge.genomes.genome import Genome
from coalforge.genomes.reading import parts_of, read_parts
from coalforge.genomes.samples import group_samples
from coalforge.genomes.settings import Use
from coalforge.io.vcf import Vcf
from coalforge.tools.new.request import OWN_KEYS, Request, own_questions

# Of larger files, only the start is measured.
MOST_BYTES, MOST_CALLS = 100_000_000, 200_000_000
# A model takes no more haplotypes than these.
MOST_HAPLOTYPES = 200
# Rarer alleles tell little of recombination, and much of recent growth and of errors.
RARE = 0.02


@dataclass(frozen=True)
class Facts:
    """
    Attributes:
        samples: the individuals of each population.
        bases, longest: of the data, and of its longest contig; at least so many, unless `is_whole`.
        declared_bases: unless `is_whole`, the length that the headers give the contigs, or 0.
        diversity: the mean of the populations', per base seen.
        has_scale: whether it is known which bases were seen.
        lost_rate: the share of SNPs that a model's features cannot use.
        observed: the `min_maf` of the sites that a model would read, and their `missing_rate`.
    """

    samples: dict[str, int]
    ploidy: int
    phased: bool
    polarised: bool
    missing_rate: float
    lost_rate: float
    min_maf: float
    inbreeding: float
    diversity: float
    has_scale: bool
    n_snps: int
    bases: int
    longest: int
    is_whole: bool
    declared_bases: int
    observed: dict[str, float] = dataclasses.field(default_factory=dict)

    @property
    def all_bases(self) -> int:
        return max(self.bases, self.declared_bases)

    def describe(self) -> str:
        sizes = " and ".join(f"{size:,}" for size in self.samples.values())
        kind = {1: "haploids", 2: "diploids"}.get(self.ploidy, f"samples of ploidy {self.ploidy}")
        traits = [
            *["phased" if self.phased else "unphased"] * (self.ploidy > 1),
            "with ancestral alleles" if self.polarised else "without ancestral alleles",
            *[f"{self.missing_rate:.1%} of calls missing"] * (self.missing_rate > 0),
            *[f"no allele rarer than {self.min_maf:g}"] * (self.min_maf > 0),
        ]
        extent = f"{'' if self.is_whole else 'Its start has '}{self.n_snps:,} SNPs in {self.bases / 1e6:,.3g} Mb"
        diversity = f", and a diversity of {self.diversity:.2g} per base" * self.has_scale
        return f"{sizes} {kind}: {', '.join(traits)}. {extent}{diversity}."


def measure(kind: str, request: Request, threads: int) -> Facts:
    """Refuses with all that the files cannot tell."""
    vcfs, survey = open_files(request)
    groups = group_samples(request, vcfs[0].samples)
    selection = select(request, vcfs, {sample: name for name, members in groups.items() for sample in members})
    enough = None
    if request.vcf_bytes > MOST_BYTES:
        enough = (MOST_CALLS // len(selection.haplotype_populations) // len(vcfs),) * 2
    parts = parts_of(request, 1 if enough else threads)
    with read_parts(request, selection, parts, threads, enough) as reading:
        genome = reading.seen(Use(absolute=kind != "sweeps", calls="most"))
        questions.require_data(genome)
        require_joint_calls(genome, survey)
        if asked := [*questions.open_questions(genome, genome.specimen()), *own_questions(kind, request, list(groups))]:
            raise InputError(f"{genome.source} cannot tell us the following.\n{_as_flags(kind, asked)}")
        facts = _facts(genome, request, vcfs)
        if selection.ancestral is not None:
            polarised = reading.seen(dataclasses.replace(genome.use, ancestral=True))
            facts = dataclasses.replace(facts, polarised=polarised.tally.kept > 0)
        if kind not in ("sweeps", "recombination"):
            return facts
        # Which stretches are hidden for their missing calls depends on the sites that are wanted.
        min_maf = facts.min_maf if kind == "sweeps" else _rarest_in_map(facts)
        use = dataclasses.replace(genome.use, min_maf=min_maf, ancestral=kind == "sweeps" and facts.polarised)
        return dataclasses.replace(facts, observed={"missing_rate": reading.seen(use).missing_rate, "min_maf": min_maf})


def _rarest_in_map(facts: Facts) -> float:
    above_singletons = 1.5 / min(sum(facts.samples.values()) * facts.ploidy, MOST_HAPLOTYPES)
    return max(facts.min_maf, RARE, float(f"{above_singletons:.2g}"))


def _as_flags(kind: str, asked: list[str]) -> str:
    lines = "\n".join(asked).splitlines()
    lines = [line for line in lines if "callable_bases:" not in line or "callable_bases" in OWN_KEYS[kind]]
    return "\n".join(re.sub(r"^    (\w+): ", r"    --\1 ", line) for line in lines)


def _facts(genome: Genome, request: Request, vcfs: Sequence[Vcf]) -> Facts:
    specimen, tally = genome.specimen(), genome.tally
    heterozygosities = [specimen.heterozygosities(members).mean() for members in specimen.members.values()]
    seen = request.callable_bases if isinstance(request.callable_bases, int) else places.n_bases(genome.visible)
    filtered = flaws.frequency_filter(specimen, request.min_maf)
    return Facts(
        samples={name: len(members) // specimen.ploidy for name, members in specimen.members.items()},
        ploidy=specimen.ploidy,
        phased=genome.is_phased(),
        polarised=False,
        missing_rate=genome.missing_rate,
        lost_rate=genome.lost_rate,
        min_maf=filtered.value if filtered else request.min_maf,
        inbreeding=flaws.inbreeding(specimen),
        diversity=float(np.mean(heterozygosities)) * tally.kept / (seen * (1 - genome.lost_rate)),
        has_scale=not request.is_relative and (request.accessible is not None or not tally.variants_only),
        n_snps=tally.kept,
        bases=places.n_bases(genome.extents),
        longest=int(np.ptp(genome.extents, axis=1).max()),
        is_whole=genome.packed.is_whole,
        declared_bases=0 if genome.packed.is_whole else _declared_bases(vcfs),
    )


def _declared_bases(vcfs: Sequence[Vcf]) -> int:
    """A chromosome's file often declares the whole genome. An index tells which contigs have records."""
    lengths = {
        contig: vcf.lengths.get(contig) or 0
        for vcf in vcfs
        for contig in (vcf.indexed_or_read_contigs() if vcf.is_indexed else vcf.lengths)
    }
    return sum(lengths.values())
