"""The pairs that a prediction asks for."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from coalforge.core import seeds
from coalforge.core.errors import InputError, located
from coalforge.io.text import Row, fault, read_rows, some
from coalforge.stats.pairs.choice import all_pairs, draw_pairs, even_pairs, within_individuals

if TYPE_CHECKING:
    from coalforge.genomes.genome import Genome

# The summaries of a population take about so many pairs.
ENOUGH = 200
_HEADERS = (["sample_a", "sample_b"], ["haplotype_a", "haplotype_b"])


def choose_pairs(choice: str | int | Path, samples: Sequence[str], ploidy: int, seed: int) -> np.ndarray:
    """Distinct pairs of haplotypes, sorted. `choice` is the value of `prediction.pairs`."""
    n_haplotypes = len(samples) * ploidy
    with located("pairs"):
        if isinstance(choice, Path):
            pairs = np.array(list(_listed(choice, samples, ploidy)), np.int32)
            if not len(pairs):
                raise InputError(f"{choice} lists no pair")
        elif isinstance(choice, int):
            pairs = draw_pairs(choice, n_haplotypes, seeds.generator(seed, "pairs"))
        elif choice == "all":
            pairs = all_pairs(n_haplotypes)
        elif ploidy == 2:
            pairs = within_individuals(n_haplotypes)
        else:
            raise InputError(f"within_individuals is for diploids, and these have the ploidy {ploidy}")
    return np.unique(np.sort(pairs, axis=1), axis=0)


def require_phase(phased: bool, polarised: bool) -> None:
    if not phased:
        raise InputError(
            "only `pairs: within_individuals` needs no phase. Give that, leave `pairs` out, or phase the VCF"
        )


def _listed(path: Path, samples: Sequence[str], ploidy: int) -> Iterator[tuple[int, int]]:
    """Two samples stand for each pair that has a haplotype of both. Two numbers are haplotypes."""
    rows = list(read_rows(path))
    header = [field.lower() for field in rows.pop(0).fields] if rows and _is_header(rows[0]) else None
    fields = {field for row in rows for field in row.fields}
    # Samples may be named by numbers. Then only a header makes the numbers haplotypes.
    numbered = header == _HEADERS[1] if header else all(map(str.isdecimal, fields)) and fields.isdisjoint(samples)
    meanings: dict[str, Sequence[int]] = {name: range(i * ploidy, (i + 1) * ploidy) for i, name in enumerate(samples)}
    if numbered:
        meanings = {str(i): [i] for i in range(len(samples) * ploidy)}
    for row in rows:
        if len(row.fields) != 2:
            raise fault(path, row, f"expected two samples, or two haplotypes' numbers; found {some(row.fields)}")
        for field in row.fields:
            if field not in meanings and numbered:
                raise fault(path, row, f"haplotypes are numbered from 0 to {len(meanings) - 1}, found {field!r}")
            if field not in meanings:
                raise fault(
                    path,
                    row,
                    f"{field!r} is not among the {len(samples)} samples used ({some(samples)}). If the VCF has more "
                    "than the model takes, choose them with population_map and population",
                )
        pairs = [(a, b) for a, b in itertools.product(*(meanings[field] for field in row.fields)) if a != b]
        if not pairs:
            raise fault(path, row, "a haplotype cannot be paired with itself")
        yield from pairs


def _is_header(row: Row) -> bool:
    return [field.lower() for field in row.fields] in _HEADERS


def members_of(genome: "Genome") -> dict[str, np.ndarray]:
    """The haplotypes of each population."""
    names = np.array(genome.selection.haplotype_populations)
    return {name: np.flatnonzero(names == name) for name in dict.fromkeys(names.tolist())}


def enough_pairs(genome: "Genome", seed: int) -> np.ndarray:
    """As many as the summaries need, within each population. Every haplotype is in about as many as any other."""
    rng, ploidy, found = seeds.generator(seed, "pairs"), genome.selection.ploidy, []
    if not genome.is_phased() and ploidy != 2:
        raise InputError(
            f"{genome.source} has unphased calls of ploidy {ploidy}, and only diploids can do without phase"
        )
    for members in members_of(genome).values():
        found.append(members[even_pairs(len(members), ENOUGH, rng)] if genome.is_phased() else members.reshape(-1, 2))
    if not sum(map(len, found)):
        raise InputError("times of coalescence need two haplotypes of one population, or `pairs`")
    return np.unique(np.concatenate(found), axis=0).astype(np.int32)


def rows_by_populations(pairs: np.ndarray, members: Mapping[str, np.ndarray]) -> dict[tuple[str, str], np.ndarray]:
    """The rows of `pairs` that join each two populations, or lie within one."""
    names, numbers = list(members), np.empty(sum(map(len, members.values())), np.int64)
    for number, own in enumerate(members.values()):
        numbers[own] = number
    kinds = np.sort(numbers[pairs], axis=1) @ [len(names), 1]
    return {
        (names[kind // len(names)], names[kind % len(names)]): np.flatnonzero(kinds == kind)
        for kind in np.unique(kinds)
    }
