"""BED files: zero-based, half-open intervals."""

from array import array
from pathlib import Path
from typing import NamedTuple

import numpy as np

from coalforge.core.errors import InputError
from coalforge.io import text

CHROM = ("chrom", "chr", "chromosome", "contig", "scaffold", "seqnames", "seqname")
START = ("start", "chromstart", "begin", "startpos", "startbp", "left", "from")
END = ("end", "chromend", "stop", "endpos", "endbp", "right", "to")


class Intervals(NamedTuple):
    """The rows of a BED file, in its order. `contig` indexes `contigs`."""

    contigs: list[str]
    contig: np.ndarray
    start: np.ndarray
    end: np.ndarray
    line: np.ndarray

    def rows_by_contig(self) -> dict[str, np.ndarray]:
        order = np.argsort(self.contig, kind="stable")
        return dict(zip(self.contigs, np.split(order, np.cumsum(np.bincount(self.contig)))[:-1], strict=True))


def read_windows(path: Path) -> Intervals:
    contigs: dict[str, int] = {}
    numbers = array("q")
    chrom, start, end = 0, 1, 2
    for row in text.read_rows(path, 3):
        fields = row.fields
        if fields[0].startswith(("track", "browser")) and _is_browser_line(fields):
            continue
        if not numbers and (columns := _header(fields)):
            chrom, start, end = columns
            continue
        try:
            name, left, right = fields[chrom], text.parse_coordinate(fields[start]), text.parse_coordinate(fields[end])
        except IndexError:
            problem = f"expected contig, start and end, found {text.some(fields)}. Begin a comment with #"
            raise text.fault(path, row, problem) from None
        except InputError as error:
            raise text.fault(path, row, error) from None
        if right < left or not name:
            problem = f"the end, {right}, is before the start, {left}" if name else "the contig is empty"
            raise text.fault(path, row, f"{problem}. The columns are contig, start and end")
        numbers.extend((contigs.setdefault(name, len(contigs)), left, right, row.line))
    if not numbers:
        raise InputError(f"{path} holds no interval. Expected a BED file: contig, start and end on each line")
    return Intervals(list(contigs), *np.frombuffer(numbers, np.int64).reshape(-1, 4).T)


def _is_browser_line(fields: list[str]) -> bool:
    return fields[0].split()[0] in ("track", "browser") and not (len(fields) > 1 and text.is_number(fields[1]))


def _header(fields: list[str]) -> tuple[int, int, int] | None:
    """The columns of contig, start and end, if `fields` are a header."""
    chrom, start, end = (text.find_column(fields, names) for names in (CHROM, START, END))
    if start is not None and end is not None:
        return max(start - 1, 0) if chrom is None else chrom, start, end
    named = len(fields) >= 3 and all(field[:1].isalpha() and field not in ("NA", "nan") for field in fields[1:3])
    return (0, 1, 2) if named else None
