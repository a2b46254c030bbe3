"""The keys that say how to read a genome. They are the `prediction` block of every task."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator

from coalforge.core.errors import InputError
from coalforge.core.settings import Count, ExistingFile, ExistingPath, Name, Settings, Whole, key


def _listed(value: Any) -> Any:
    return list(value) if isinstance(value, list | tuple) else [value]


def _vcfs(paths: list[Path]) -> list[Path]:
    suffixes = (".vcf", ".vcf.gz", ".vcf.bgz", ".bcf")
    found = []
    for path in paths:
        found += sorted(p for p in path.iterdir() if p.name.lower().endswith(suffixes)) if path.is_dir() else [path]
    if not found:
        raise InputError(f"found no file ending in {', '.join(suffixes)}")
    return found


class GenomeSettings(Settings):
    vcf: Annotated[list[ExistingPath], BeforeValidator(_listed), AfterValidator(_vcfs)] = key(
        ..., "a VCF or BCF, a list of them, or a folder"
    )
    population_map: ExistingFile | None = key(None, "a table of samples and their populations")
    population: Name | dict[Name, Name] | None = key(None, "the map's population, or one for each simulated one")
    ancestral: Literal["AA", "REF"] | ExistingPath | None = key(None, "a FASTA, `AA` or `REF`")
    accessible: ExistingFile | None = key(None, "a BED file of the bases to keep")
    recombination_map: ExistingFile | None = key(None, "a genetic map")
    windows: ExistingFile | None = key(None, "a BED file; without one, contigs are tiled")
    step: Count | None = key(None, "bases between tiles")
    min_snps_per_window: Whole = key(0, "a window with fewer gets no numbers")
