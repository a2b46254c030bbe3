"""The true parameters of a simulated VCF's windows."""

from pathlib import Path

import pandas as pd

from coalforge.core.errors import InputError, located
from coalforge.io.text import parse_coordinate, parse_decimal, read_rows

PLACE = ["chrom", "start", "end"]


def read_truth(path: Path, names: list[str]) -> pd.DataFrame:
    """`chrom`, `start`, `end`, and `<name>_true` for each of `names` that the table has."""
    rows = read_rows(path, len(PLACE) + 1)
    header = next((row.fields for row in rows), [])
    known = [name for name in names if name in header]
    if not known or header[:3] != PLACE:
        raise InputError(f"{path}: expected a header of chrom, start, end and any of {', '.join(names)}")
    table = {}
    for line, fields in rows:
        with located(f"{path}, line {line}"):
            if len(fields) < len(header):
                raise InputError(f"expected {len(header)} columns, found {len(fields)}")
            place = fields[0], parse_coordinate(fields[1]), parse_coordinate(fields[2])
            table[place] = [*place, *(parse_decimal(fields[header.index(name)]) for name in known)]
    return pd.DataFrame(list(table.values()), columns=[*PLACE, *(f"{name}_true" for name in known)])
