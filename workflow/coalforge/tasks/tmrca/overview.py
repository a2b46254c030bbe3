"""`pairs.parquet`, read as a stream and reduced to what a figure can show."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from coalforge.report.figures import GenomeAxis

MAX_COLUMNS = 1200
MAX_PAIRS = 1225
LOG_TIMES = np.arange(-5, 25, 0.1)


class Overview(NamedTuple):
    """The genome in columns of equal width. A column without an estimate holds NaN.

    Attributes:
        edges: of the columns, on the `GenomeAxis`.
        log_times: `(pairs, columns)`, each the mean over its windows.
        mean_times: the mean of each column's `tmrca`.
        histogram: the counts and the edges, for the log times of all pairs and windows.
    """

    n_pairs: int
    edges: np.ndarray
    log_times: np.ndarray
    mean_times: np.ndarray
    histogram: tuple[np.ndarray, np.ndarray]


def read_overview(path: Path, windows: pd.DataFrame, axis: GenomeAxis) -> Overview:
    """`windows` is `predictions.tsv`. Each row group of the file holds all pairs of some of its `ok` windows."""
    left, right = (axis.x(windows["chrom"], windows[edge]) for edge in ("start", "end"))
    n_columns = min(MAX_COLUMNS, int((right.max() - left.min()) / (right - left).max() + 0.5))
    edges = np.linspace(left.min(), right.max(), n_columns + 1)
    ok = (windows["status"] == "ok").to_numpy()
    columns = np.searchsorted(edges, (left + right)[ok] / 2) - 1
    with pq.ParquetFile(path) as file:
        n_pairs = file.metadata.num_rows // len(columns)
        shown = np.linspace(0, n_pairs - 1, min(n_pairs, MAX_PAIRS)).round().astype(int)
        sums, counts, done = np.zeros((n_columns, len(shown))), np.zeros(len(LOG_TIMES) - 1), 0
        for group in range(file.num_row_groups):
            times = file.read_row_group(group, ["log_tmrca"])[0].to_numpy().reshape(-1, n_pairs)
            np.add.at(sums, columns[done : done + len(times)], times[:, shown].astype(np.float64))
            counts += np.histogram(times, len(counts), (LOG_TIMES[0], LOG_TIMES[-1]))[0]
            done += len(times)
    sizes = np.bincount(columns, minlength=n_columns)
    divisors = np.where(sizes > 0, sizes, np.nan)
    mean_times = np.bincount(columns, windows["tmrca"][ok], n_columns) / divisors
    return Overview(n_pairs, edges, sums.T / divisors, mean_times, (counts, LOG_TIMES))
