"""The tab-separated tables that tasks write, and reports read back. No name in them is a formula to a spreadsheet."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from coalforge.core import cells, files
from coalforge.tasks.windows import COLUMNS, Window

_TEXT = (
    "genes",
    "favoured_sites",
    "chrom",
    "status",
    "simulation",
    "scenario",
    "at_prior_edge",
    "model",
    "parameter",
    "unit",
    "population",
    "population_a",
    "population_b",
)


def window_rows(windows: Sequence[Window], columns: dict[str, np.ndarray]) -> pd.DataFrame:
    """A row for each window. `columns` hold a value for each one whose status is `ok`; others get none."""
    table = pd.DataFrame([window[: len(COLUMNS)] for window in windows], columns=COLUMNS).astype({"n_snps": "Int64"})
    return table.join(pd.DataFrame(columns, index=table.index[table["status"] == "ok"]))


def write_table(path: Path, parts: Iterable[pd.DataFrame], float_format: str | None = "%.6g") -> None:
    """Write `parts` one below the other, holding only one at a time. The header of a `.bed` file is a comment."""
    with files.atomic(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".bed":
            file.write("#")
        for i, part in enumerate(parts):
            _respelled(part, cells.guard).to_csv(
                file, sep="\t", index=False, header=i == 0, float_format=float_format, lineterminator="\n"
            )


def read_table(path: Path, columns: list[str] | None = None) -> pd.DataFrame:
    """Names stay text, also `NA` and `001`, and are as they were given to `write_table`."""
    with path.open(encoding="utf-8", newline="") as file:
        if path.suffix == ".bed":
            file.read(len("#"))
        table = pd.read_csv(
            file,
            sep="\t",
            usecols=columns and list(map(cells.guard, columns)),
            dtype=dict.fromkeys(_TEXT, str),
            keep_default_na=False,
            na_values=[""],
        )
    return _respelled(table, cells.unguard)


def _respelled(table: pd.DataFrame, respell: Callable[[str], str]) -> pd.DataFrame:
    """With `respell` applied to the header and to all text. `table` itself stays as it is."""

    def changes(values: Iterable[object]) -> dict[str, str]:
        return {value: respell(value) for value in values if isinstance(value, str) and respell(value) != value}

    table = table.copy(deep=False)
    for name, dtype in table.dtypes.items():
        if dtype.kind == "O" and (changed := changes(table[name].unique())):
            table[name] = table[name].map(lambda value, changed=changed: changed.get(value, value))
    return table.rename(columns=renamed) if (renamed := changes(table.columns)) else table
