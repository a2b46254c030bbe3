"""The keys that say where a real genome is, and what was chosen from it."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator

from coalforge.core.errors import InputError
from coalforge.core.settings import Count, ExistingFile, Name, Settings, Share, Whole, key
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
        raise InputError(f"{error}. Give a FASTA, AA or REF") from None


class GenomeSettings(Settings):
    """The real data."""

    # True for a task whose `windows` are regions that it divides up itself.
    windows_of_any_length: ClassVar[bool] = False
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
    accessible: ExistingFile | None = key(None, "BED of the bases to keep")
    recombination_map: Annotated[Path | list[Path] | None, BeforeValidator(_maps)] = key(
        None, "HapMap, PLINK, SHAPEIT or deCODE map: a file, a list or a folder"
    )
    windows: ExistingFile | None = key(None, "BED of the windows; without one, contigs are tiled")
    step: Count | None = key(None, "bases between the starts of tiles; by default the task's")
    min_snps_per_window: Whole = key(1, "a window with fewer usable SNPs is not predicted")


class Selection(Settings):
    """What `check_genome` chose and found. With the settings, it fixes how every file is read."""

    samples: list[str] = key(..., "in the order of their haplotypes")
    populations: list[str] = key(..., "of each sample, under the simulator's names")
    left_out: list[str] = key([], "surplus samples, which the draw left out")
    ploidy: Count = key(..., "alleles in each call")
    ancestral: Literal["AA", "REF", "FASTA"] | None = key(None, "where ancestral alleles come from")
    sequence_length: Count | None = key(None, "the simulated length, if there are simulations")
    missing_rate: Share | None = key(None, "the share of calls that simulations miss, if the VCF must match it")
    min_maf: Share = key(0, "rarer alleles are dropped")

    @property
    def haplotype_populations(self) -> tuple[str, ...]:
        return tuple(name for name in self.populations for _ in range(self.ploidy))
