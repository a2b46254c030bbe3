"""The keys that say where a real genome is, and what was chosen from it."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, PlainValidator, model_validator

from coalforge.core.errors import InputError
from coalforge.core.settings import NUMBER, Count, ExistingFile, Name, Settings, Whole, key, parse_number
from coalforge.io.paths import FASTA_NAME, MAP_NAME, VCF_NAME, find_files


def _vcfs(value: Any) -> list[Path]:
    return find_files(value, VCF_NAME, ".vcf, .vcf.gz or .bcf file")


def _one_or_more(value: Any, pattern: str, kind: str) -> Path | list[Path] | None:
    if value is None:
        return None
    paths = find_files(value, pattern, kind)
    return paths[0] if len(paths) == 1 else paths


def _maps(value: Any) -> Path | list[Path] | None:
    return _one_or_more(value, MAP_NAME, "map")


def _ancestral(value: Any) -> str | Path | list[Path] | None:
    if isinstance(value, str) and value.upper() in ("AA", "REF"):
        return value.upper()
    try:
        return _one_or_more(value, FASTA_NAME, ".fa or .fasta file")
    except InputError as error:
        raise InputError(f"{error}. Give a FASTA, or AA for the INFO tag") from None


def _accessible(value: Any) -> str | float | Path | None:
    text = str(value).strip()
    if value is None or text.lower() == "all":
        return None if value is None else "all"
    if not isinstance(value, Path) and NUMBER.match(text):
        if not 0 < (share := parse_number(text)) <= 1:
            raise InputError(f"expected a share above 0 and at most 1, such as 0.85, found {text}")
        return float(share)
    path = Path(value).expanduser().absolute() if isinstance(value, str | os.PathLike) else None
    if path is None or not path.is_file():
        found = f"no such file: {path}" if path and not path.exists() else f"expected a file, found {text!r:.80}"
        raise InputError(f"{found}. Give a BED file of the bases to keep, `all`, or a share such as 0.85")
    return path


def _callable_bases(value: Any) -> int | str | None:
    text = str(value).strip().lower()
    if value is None or text == "unknown":
        return None if value is None else text
    if not NUMBER.match(text) or not isinstance(bases := parse_number(text), int) or bases < 2:
        raise InputError(f"expected a number of bases, such as 2500000, or `unknown`, found {value!r:.80}")
    return bases


class GenomeSettings(Settings):
    """The real data."""

    # True for a task whose `windows` are regions that it divides up itself.
    windows_of_any_length: ClassVar[bool] = False
    # True for a task that reads `recombination_map` whether or not its features do.
    reads_map: ClassVar[bool] = False
    # A task's keys that change neither the windows' features nor a model adapted to them.
    after_extraction: ClassVar[tuple[str, ...]] = ()

    vcf: Annotated[list[Path], BeforeValidator(_vcfs)] = key(..., "VCF or BCF: a file, a list or a folder")
    population_map: ExistingFile | None = key(None, "table or YAML mapping that gives each sample's population")
    population: Name | dict[Name, Name] | None = key(
        None, "the map's population to use, or a mapping from the simulator's names to the map's"
    )
    ancestral: Annotated[Literal["AA", "REF"] | Path | list[Path] | None, BeforeValidator(_ancestral)] = key(
        None, "FASTA (a file, a list or a folder), AA or REF; by default AA if declared, and REF if tskit wrote the VCF"
    )
    outgroup: Name | None = key(None, "a population of the map, whose fixed allele is the ancestral one")
    accessible: Annotated[Literal["all"] | float | Path | None, PlainValidator(_accessible)] = key(
        None, "BED of the bases to keep; or `all`; or the callable share of the records' span, such as 0.85"
    )
    filtered: Literal["artefacts", "lost", "keep"] | None = key(
        None, "what failed records are: `artefacts`, `lost` (real SNPs) or `keep`; asked for if over 5% of SNPs fail"
    )
    ploidy: Count | None = key(
        None, "1 reads haploids or inbred lines that were written as homozygous diploids; by default, as written"
    )
    recombination_map: Annotated[Path | list[Path] | None, BeforeValidator(_maps)] = key(
        None, "HapMap, PLINK, SHAPEIT or deCODE map: a file, a list or a folder; or `{from: other.yaml}`"
    )
    windows: ExistingFile | None = key(None, "BED of the windows; without one, contigs are tiled")
    genes: ExistingFile | None = key(None, "GFF3, GTF or BED, which names the genes of regions and candidates")
    step: Count | None = key(None, "bases between the starts of tiles; by default the task's")
    min_snps_per_window: Whole = key(1, "a window with fewer usable SNPs is not predicted")

    @model_validator(mode="after")
    def _one_source_of_ancestors(self) -> Self:
        if self.outgroup is not None and self.ancestral is not None:
            raise InputError("`ancestral` and `outgroup` both say where ancestral alleles come from. Give one")
        if self.outgroup is not None and self.population_map is None:
            raise InputError("`outgroup` names a population of the map, so give `population_map` too")
        return self

    @property
    def vcf_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.vcf)

    @property
    def mask(self) -> Path | None:
        return self.accessible if isinstance(self.accessible, Path) else None


class ThinnedSettings(GenomeSettings):
    """For a task that also takes RAD loci or thinned SNPs."""

    callable_bases: Annotated[int | Literal["unknown"] | None, PlainValidator(_callable_bases)] = key(
        None, "for RAD or thinned data, in place of `accessible`: the total length that gave these SNPs, or `unknown`"
    )

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if self.callable_bases is not None and self.accessible is not None:
            raise InputError("`callable_bases` stands in place of `accessible`. Give only one of them")
        return self

    def for_account(self) -> Self:
        """The account knows nothing of `callable_bases`, which answers its question for `accessible`."""
        return self if self.callable_bases is None else self.model_copy(update={"accessible": "all"})


# The keys on which the account of a genome depends.
ACCOUNTED = ("vcf", "accessible", "filtered", "ploidy", "windows")


class Selection(Settings):
    """All that the reading of a file depends on, beside the file."""

    samples: list[str] = key(..., "in the order of their haplotypes")
    populations: list[str] = key(..., "of each sample, under the simulator's names")
    left_out: list[str] = key([], "surplus samples")
    ploidy: Count = key(..., "alleles in each call")
    halved: bool = key(False, "whether homozygous diploid calls are read as haploid")
    keep_failed: bool = key(False, "whether FILTER is passed over")
    ancestral: Literal["AA", "REF", "FASTA", "OUTGROUP"] | None = key(None, "where ancestral alleles come from")
    outgroup: list[str] = key([], "the samples whose fixed allele is the ancestral one")
    fasta: list[Path] = key([], "the files of the ancestral sequence")

    @property
    def haplotype_populations(self) -> tuple[str, ...]:
        return tuple(name for name in self.populations for _ in range(self.ploidy))


@dataclass(frozen=True)
class Use:
    """What the sites are wanted for. It decides which SNPs are lost, and which questions must be answered.

    Attributes:
        phase, ancestral, genetic_map: whether these are needed.
        calls: how many of a site's haplotypes must be called. `some` is for statistics that allow for missing calls,
            `most` for a model's features, which fill them in, and `all` for statistics that can do neither.
        min_maf: rarer alleles are dropped.
        absolute: whether the answer is a rate, a size or a time, so that every unseen base counts.
        missing_rate: the share of calls that simulations miss, if the VCF must match it.
        lost_rate: the share of SNPs that simulations lose, if the features cannot allow for any other.
        sequence_length: the simulated length, if there are simulations.
        reads_calls: false if only the places of the records matter, so that nothing need be asked.
        models_recurrence: whether the answer allows for second mutations at a base, as a model's simulations do.
        region: the contig, start and end, if the rest is read only to judge that by.
    """

    phase: bool = False
    ancestral: bool = False
    genetic_map: bool = False
    calls: Literal["some", "most", "all"] = "some"
    min_maf: float = 0
    absolute: bool = False
    missing_rate: float | None = None
    lost_rate: float | None = None
    sequence_length: int | None = None
    reads_calls: bool = True
    models_recurrence: bool = False
    region: tuple[str, int, int] | None = None
