"""The true parameters of a simulated VCF's windows."""

from pathlib import Path

import pandas as pd

from coalforge.core.errors import InputError
from coalforge.tasks.tables import read_table


def read_truth(path: Path, names: list[str]) -> pd.DataFrame:
    """`chrom`, `start`, `end`, and `<name>_true` for each of `names` that the table has."""
    table = read_table(path)
    known = [name for name in names if name in table]
    if not known or not {"chrom", "start", "end"} <= set(table):
        raise InputError(f"{path}: expected a header with chrom, start, end and any of {', '.join(names)}")
    return table[["chrom", "start", "end", *known]].rename(columns={name: f"{name}_true" for name in known})
