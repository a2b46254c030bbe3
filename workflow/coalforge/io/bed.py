"""BED files: zero-based, half-open intervals."""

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
    parts = []
    columns, header = None, None
    for batch in text.read_batches(path, 3):
        if any(name.startswith(("track", "browser")) for name in {row[0] for row in batch.rows}):
            batch = batch.without(map(_is_browser_line, batch.rows))
        if columns is None and batch.rows:
            columns, n_above = _layout(batch.rows)
            header = batch.rows[n_above - 1] if n_above else None
            batch = batch.without(i < n_above for i in range(len(batch.rows)))
        if header in batch.rows:
            batch = batch.without(row == header for row in batch.rows)
        if columns is not None and batch.rows:
            parts.append(_intervals(batch, columns, contigs))
    if not parts:
        raise InputError(f"{path} holds no interval. Expected a BED file: contig, start and end on each line")
    return Intervals(list(contigs), *np.concatenate(parts, axis=1))


def _intervals(batch: text.Batch, columns: tuple[int, int, int], contigs: dict[str, int]) -> np.ndarray:
    names = batch.texts(columns[0], "a contig")
    start, end = batch.coordinates(columns[1], "a start"), batch.coordinates(columns[2], "an end")
    for i in np.flatnonzero(end < start)[:1]:
        problem = f"the end, {end[i]}, is before the start, {start[i]}. The columns are contig, start and end"
        raise text.fault(batch.path, list(batch)[i], problem)
    for name in dict.fromkeys(names):
        contigs.setdefault(name, len(contigs))
    return np.array([[contigs[name] for name in names], start, end, batch.lines])


def _is_browser_line(fields: list[str]) -> bool:
    return fields[0].partition(" ")[0] in ("track", "browser") and not (len(fields) > 1 and text.is_number(fields[1]))


def _layout(rows: list[list[str]]) -> tuple[tuple[int, int, int], int]:
    """The columns of contig, start and end, and the number of rows down to the header's."""
    for i, fields in enumerate(rows[:10]):
        chrom, start, end = (text.find_column(fields, names) for names in (CHROM, START, END))
        if start is not None and end is not None:
            return (max(start - 1, 0) if chrom is None else chrom, start, end), i + 1
        if sum(map(text.is_number, fields)) >= 2:
            break
    named = len(rows[0]) >= 3 and all(field[:1].isalpha() and field not in ("NA", "nan") for field in rows[0][1:3])
    return (0, 1, 2), int(named)
