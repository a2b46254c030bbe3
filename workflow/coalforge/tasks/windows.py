"""The windows of a VCF, as an estimator gets them."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from coalforge.datasets.chunks import read_chunk, read_labels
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
                yield Window._make([*map(self._judged(labels).get, COLUMNS), stored])

    def labels(self) -> Iterator[dict[str, Any]]:
        """What was measured of each window, without its arrays."""
        return (self._judged(labels) for chunk in self.chunks for _, labels in read_labels(chunk))

    def _judged(self, labels: dict[str, Any]) -> dict[str, Any]:
        status = "ok" if labels["n_snps"] is None else self.extremes.status(labels)
        return labels if status == "ok" else labels | {"status": status}


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(itertools.islice(remaining, size)):
        yield batch
