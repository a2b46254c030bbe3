"""The look of all figures, and the axis along the genome."""

import math
from contextlib import AbstractContextManager

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay distinct under colour blindness.
BLUE, ORANGE, GREEN, PURPLE, GREY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#7f8896"
WIDTH = 9.6


def style() -> AbstractContextManager:
    """Make and save figures inside this."""
    return matplotlib.rc_context(
        {
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.prop_cycle": matplotlib.cycler(color=[BLUE, ORANGE, GREEN, PURPLE, "#E69F00", "#56B4E9"]),
            "axes.titlesize": "medium",
            "font.size": 9.5,
            "legend.frameon": False,
            "pdf.fonttype": 42,
        }
    )


def text(name: object) -> str:
    """A user's name, safe to draw: matplotlib reads what lies between dollar signs as mathematics."""
    return str(name).replace("$", r"\$")


def panels(n: int, columns: int = 3, height: float = 3.0, width: float | None = None) -> tuple[Figure, list[Axes]]:
    """`n` panels in rows of `columns`. `height` and `width` are a panel's, in inches."""
    width = width or WIDTH / columns
    columns, rows = min(n, columns), math.ceil(n / columns)
    figure = Figure((width * columns, height * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, i + 1) for i in range(n)]


class GenomeAxis:
    """Contigs laid end to end, each over the span of its windows. A lone contig keeps its own Mb."""

    def __init__(self, windows: pd.DataFrame):
        spans = windows.groupby("chrom", sort=False).agg(start=("start", "min"), end=("end", "max"))
        lengths = spans["end"] - spans["start"]
        self._spans = spans
        self._offsets = lengths.cumsum() - spans["end"] if len(spans) > 1 else lengths * 0

    def x(self, chrom: pd.Series, position: pd.Series | np.ndarray) -> np.ndarray:
        return (self._offsets.reindex(chrom).to_numpy() + np.asarray(position)) / 1e6

    def label(self, axes: Axes) -> None:
        left, right = ((self._spans[edge] + self._offsets).to_numpy() / 1e6 for edge in ("start", "end"))
        axes.set_xlim(left[0], right[-1])
        if len(left) == 1:
            axes.set_xlabel(f"position on {text(self._spans.index[0])} (Mb)")
            axes.ticklabel_format(axis="x", useOffset=False)
            return
        wide = np.flatnonzero(right - left > (right[-1] - left[0]) / 80)
        for i in wide[wide % 2 == 1]:
            axes.axvspan(left[i], right[i], color="#f1f3f6", zorder=0, linewidth=0)
        names = [text(name) for name in self._spans.index[wide]]
        axes.set_xticks((left + right)[wide] / 2, names, rotation=90 * (sum(map(len, names)) > 70))
        axes.set_xlabel(f"{len(left):,} contigs, {right[-1] - left[0]:,.3g} Mb in all")
