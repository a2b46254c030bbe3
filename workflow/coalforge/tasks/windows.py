"""The windows of a VCF, as an estimator gets them."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from coalforge.datasets.chunks import read_chunk
from coalforge.datasets.extremes import Extremes
from coalforge.haplotypes import Arrays

if TYPE_CHECKING:
    from coalforge.genomes.genome import Genome

T = TypeVar("T")

COLUMNS = ["chrom", "start", "end", "n_snps", "status"]


class Window(NamedTuple):
    """`stored` is what the processor made of it; it is empty if the window could not be extracted."""

    chrom: str
    start: int
    end: int
    n_snps: int | None
    status: str
    stored: Arrays


@dataclass(frozen=True)
class Extracted:
    """Every window asked for, in order. It is read from disk each time that it is iterated.

    Attributes:
        extremes: of the simulations. A window far beyond them has lost data, and gets a status.
    """

    genome: "Genome"
    chunks: Sequence[Path]
    extremes: Extremes

    def __iter__(self) -> Iterator[Window]:
        for chunk in self.chunks:
            for _, labels, stored in read_chunk(chunk):
                if labels["status"] == "ok":
                    labels["status"] = self.extremes.status(labels)
                chrom, start, end, n_snps, status = (labels[name] for name in COLUMNS)
                yield Window(chrom, start, end, n_snps, status, stored)


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(itertools.islice(remaining, size)):
        yield batch
