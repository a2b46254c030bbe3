"""The tab-separated tables that tasks write, and reports read back."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from coalforge.core import files
from coalforge.tasks.windows import COLUMNS, Window

_TEXT = ("chrom", "status", "simulation", "scenario", "at_prior_edge")


def window_rows(windows: Sequence[Window], columns: dict[str, np.ndarray]) -> pd.DataFrame:
    """A row for each window. `columns` hold a value for each one whose status is `ok`; others get none."""
    table = pd.DataFrame([window[: len(COLUMNS)] for window in windows], columns=COLUMNS).astype({"n_snps": "Int64"})
    return table.join(pd.DataFrame(columns, index=table.index[table["status"] == "ok"]))


def write_table(path: Path, parts: Iterable[pd.DataFrame], float_format: str | None = "%.6g") -> None:
    """Write `parts` one below the other, holding only one at a time."""
    with files.atomic(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        for i, part in enumerate(parts):
            part.to_csv(file, sep="\t", index=False, header=i == 0, float_format=float_format, lineterminator="\n")


def read_table(path: Path, columns: list[str] | None = None) -> pd.DataFrame:
    """Names stay text, also `NA` and `001`."""
    return pd.read_csv(
        path, sep="\t", usecols=columns, dtype=dict.fromkeys(_TEXT, str), keep_default_na=False, na_values=[""]
    )
