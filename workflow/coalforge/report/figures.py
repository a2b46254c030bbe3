"""The look of all figures, and the axis along the genome. matplotlib is loaded only once something is drawn."""

from __future__ import annotations

import io
import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from coalforge.core import files

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay distinct under colour blindness.
BLUE, ORANGE, GREEN, PURPLE, GREY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#7f8896"
WIDTH = 9.6
PNG_DPI = 160
# The inches that a letter takes along a line, and across it.
_LETTER, _LINE = 0.085, 0.14
_LONGEST_NAME = 18
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def number(value: float) -> str:
    """Three digits, or all those before the point: 2,875 and not 2.88e+03."""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e10 else f"{value:.3g}"


def style() -> AbstractContextManager:
    """Make and save figures inside this."""
    import matplotlib
    from matplotlib.rcsetup import cycler

    return matplotlib.rc_context(
        {
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.prop_cycle": cycler(color=[BLUE, ORANGE, GREEN, PURPLE, "#E69F00", "#56B4E9"]),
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
    from matplotlib.figure import Figure

    width = width or WIDTH / columns
    columns, rows = min(n, columns), math.ceil(n / columns)
    figure = Figure((width * columns, height * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, i + 1) for i in range(n)]


def as_png(figure: Figure) -> bytes:
    """The figure's layout is fixed by this."""
    import matplotlib.ticker as ticks

    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if isinstance(axis.get_major_formatter(), ticks.LogFormatterSciNotation):
            decades = np.ptp(np.log10(axis.get_view_interval()))
            axis.set_major_locator(
                ticks.LogLocator(subs=(1, 2, 5) if decades < 1.2 else (1, 3) if decades < 2 else (1,))
            )
            if decades < 0.7:
                axis.set_major_locator(ticks.MaxNLocator(4))
            axis.set_major_formatter(_tick)
            axis.set_minor_formatter(ticks.NullFormatter())
    figure.set_dpi(PNG_DPI)  # text is laid out at this size, and is narrower at a lower one
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    png = io.BytesIO()
    figure.savefig(png, dpi=PNG_DPI, format="png")
    return png.getvalue()


def save(figure: Figure, folder: Path, name: str) -> Path:
    """Write `<name>.pdf` and `<name>.png`, and return the latter."""
    with files.atomic(folder / f"{name}.png") as draft:
        draft.write_bytes(as_png(figure))
    with files.atomic(folder / f"{name}.pdf") as draft:
        figure.savefig(draft, dpi=300, metadata={"CreationDate": None})
    return folder / f"{name}.png"


def _tick(value: float, position: float) -> str:
    """Plain text: matplotlib's own labels of a log axis are typeset as mathematics, which is slow."""
    if 1e-3 <= value <= 1e5:
        return f"{value:,g}"
    mantissa, exponent = f"{value:.2e}".split("e")
    return f"{float(mantissa):g}×10{str(int(exponent)).translate(_SUPERSCRIPTS)}".removeprefix("1×")


def _per_inch(axes: Axes) -> float:
    """In units of x. The axes are taken to be as narrow as their layout may leave them."""
    inches = axes.get_position().width * axes.figure.bbox.width / axes.figure.dpi
    return float(np.ptp(axes.get_xlim())) / inches


def name_peaks(axes: Axes, x: np.ndarray, names: Sequence[str]) -> None:
    """Write each name above the axes, whose x limits are set. Close ones move apart, on lines to their places."""
    order, (left, right) = np.argsort(x), axes.get_xlim()
    halves = np.array([len(names[i]) + 1 for i in order]) * _LETTER * _per_inch(axes) / 2
    packed = np.cumsum(2 * halves) - halves
    shifts = x[order] - packed
    # Halfway between pushing all to the right and all to the left.
    shifts = (np.maximum.accumulate(shifts) + np.minimum.accumulate(shifts[::-1])[::-1]) / 2
    line = {"arrowstyle": "-", "color": GREY, "linewidth": 0.6, "relpos": (0.5, 0), "shrinkA": 0, "shrinkB": 0}
    for i, at in zip(order, packed + shifts.clip(left, right - 2 * halves.sum()), strict=True):
        place: dict = {"xycoords": ("data", "axes fraction"), "ha": "center", "va": "bottom", "annotation_clip": False}
        axes.annotate(text(names[i]), (x[i], 0.99), (at, 1.06), arrowprops=line, **place)


class GenomeAxis:
    """Contigs laid end to end, each over the span of its windows. A lone contig keeps its own Mb."""

    def __init__(self, windows: pd.DataFrame):
        spans = windows.groupby("chrom", sort=False).agg(start=("start", "min"), end=("end", "max"))
        lengths = spans["end"] - spans["start"]
        self._spans = spans
        self._offsets = lengths.cumsum() - spans["end"] if len(spans) > 1 else lengths * 0

    def x(self, chrom: pd.Series, position: pd.Series | np.ndarray) -> np.ndarray:
        return (self._offsets.reindex(chrom).to_numpy() + np.asarray(position)) / 1e6

    @property
    def borders(self) -> np.ndarray:
        """Where one contig ends and the next begins."""
        return (self._spans["end"] + self._offsets).to_numpy()[:-1] / 1e6

    def widened(self, left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Stretches of x, each at least wide enough to show."""
        span = (self._spans["end"] - self._spans["start"]).sum() / 1e6
        more = (span / 400 - (right - left)).clip(0) / 2
        return left - more, right + more

    def label(self, axes: Axes) -> None:
        left, right = ((self._spans[edge] + self._offsets).to_numpy() / 1e6 for edge in ("start", "end"))
        axes.set_xlim(left[0], right[-1])
        if len(left) == 1:
            axes.set_xlabel(f"position on {text(self._spans.index[0])} (Mb)")
            axes.ticklabel_format(axis="x", useOffset=False)
            return
        wide = np.flatnonzero(right - left > (right[-1] - left[0]) / 80)
        for i in wide[wide % 2 == 1]:
            axes.axvspan(left[i], right[i], color="#f1f3f6", zorder=-1, linewidth=0)
        _name_contigs(axes, (left + right)[wide] / 2, list(map(str, self._spans.index[wide])))
        axes.set_xlabel(f"{len(left):,} contigs, {number(right[-1] - left[0])} Mb in all")


def _name_contigs(axes: Axes, middles: np.ndarray, names: list[str]) -> None:
    """Names stand upright if they would touch, and then those that still would are left out."""
    names = [name if len(name) <= _LONGEST_NAME else "…" + name[1 - _LONGEST_NAME :] for name in names]
    inches, halves = middles / _per_inch(axes), np.array([len(name) + 0.5 for name in names]) * _LETTER / 2
    upright = bool((np.diff(inches) < halves[1:] + halves[:-1]).any())
    kept: list[int] = []
    for i in range(len(names)):
        if not (upright and kept and inches[i] - inches[kept[-1]] < _LINE):
            kept.append(i)
    axes.set_xticks(middles[kept], [text(names[i]) for i in kept], rotation=90 * upright)
    if upright:  # the figure grows by what they take, which axes side by side share
        figure: Any = axes.figure
        figure.set_figheight(figure.get_figheight() + 2 * halves.max() * axes.get_position().width)
