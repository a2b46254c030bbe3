"""The figures of a fitted history."""

from typing import Any

import demes
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from coalforge.report.figures import BLUE, GREY, ORANGE, panels, text

# The colours of residuals end at so many standard errors.
_MOST_ERRORS = 4


def model(graph: demes.Graph, sampled: list[str], is_relative: bool) -> Figure:
    """The `sampled` demes have the colours that `sizes` gives them."""
    import demesdraw

    figure, (axes,) = panels(1, height=3.6, width=6.5)
    colours = {deme.name: f"C{sampled.index(deme.name)}" if deme.name in sampled else GREY for deme in graph.demes}
    demesdraw.tubes(graph, ax=axes, colours=colours, seed=1)
    axes.set_ylabel("time ago" if is_relative else "generations ago")
    if is_relative:
        axes.set_yticks([])
    return figure


def sizes(history: pd.DataFrame, is_relative: bool) -> Figure:
    edges = np.unique(history[["start", "end"]])
    edges = edges[(edges > 0) & np.isfinite(edges)]
    first, last = (edges[0] / 4, edges[-1] * 4) if len(edges) else history["size"].iloc[0] * np.array([0.01, 10])
    figure, (axes,) = panels(1, height=3.6, width=8)
    for i, (name, own) in enumerate(history.groupby("population", sort=False)):
        times = own[["start", "end"]].to_numpy().clip(first, last).ravel()
        low, median, high = (own[column].to_numpy().repeat(2) for column in ("size_q05", "size", "size_q95"))
        axes.fill_between(times, low, high, color=f"C{i}", alpha=0.2, linewidth=0)
        axes.plot(times, median, color=f"C{i}", linewidth=2, label=text(name))
    axes.set(xscale="log", yscale="log", xlim=(first, last))
    axes.set_xlabel("time ago, in N_ref generations" if is_relative else "generations ago")
    axes.set_ylabel("size over N_ref" if is_relative else "population size")
    figure.legend(axes.lines, [str(line.get_label()) for line in axes.lines], loc="outside right upper")
    return figure


def residuals(spectrum: dict[str, Any]) -> Figure:
    """`spectrum` is that of `fit.json`."""
    observed, expected, errors = (np.array(spectrum[key]) for key in ("observed", "expected", "standard_errors"))
    cells, names, scores = np.array(spectrum["cells"]), list(spectrum["haplotypes"]), (observed - expected) / errors
    figure, (left, right) = panels(2, columns=2, height=3.8)
    ends = [max(1, min(observed.min(), expected.min()) / 2), 1.5 * max(observed.max(), expected.max())]
    left.plot(ends, ends, color=GREY, linewidth=0.8)
    left.errorbar(expected.clip(1), observed.clip(1), 2 * errors, fmt=".", color=BLUE, elinewidth=0.6)
    left.set(xscale="log", yscale="log", xlabel="SNPs expected", ylabel="SNPs observed", ylim=(0.7 * ends[0], ends[1]))
    allele = "one allele" if spectrum["folded"] else "the derived allele"
    if len(names) == 2:
        _grid(figure, right, cells, scores, [f"copies of {allele} in {text(name)}" for name in names])
        return figure
    right.axhspan(-2, 2, color=GREY, alpha=0.15, linewidth=0)
    right.bar(np.arange(len(scores)), scores, color=np.where(abs(scores) > 2, ORANGE, BLUE))
    right.set(ylabel="excess, in standard errors", xlabel="cell, in the order of fit.json")
    if len(names) == 1:
        right.set_xticks(np.arange(len(scores)), _labels(cells[:, 0]), rotation=90)
        right.set_xlabel(f"copies of {allele}")
    return figure


def _grid(figure: Figure, axes: Axes, cells: np.ndarray, scores: np.ndarray, titles: list[str]) -> None:
    (across, x), (up, y) = (np.unique(cells[:, i], axis=0, return_inverse=True) for i in range(2))
    grid = np.full((len(up), len(across)), np.nan)
    grid[y, x] = scores
    axes.set_facecolor("#d8dde4")
    image = axes.imshow(grid, origin="lower", cmap="RdBu_r", vmin=-_MOST_ERRORS, vmax=_MOST_ERRORS, aspect="auto")
    axes.set_xticks(np.arange(len(across)), _labels(across), rotation=90)
    axes.set_yticks(np.arange(len(up)), _labels(up))
    axes.set(xlabel=titles[0], ylabel=titles[1])
    figure.colorbar(image, label="excess, in standard errors", extend="both")


def _labels(bounds: np.ndarray) -> list[str]:
    return [str(low) if low == high else f"{low}–{high}" for low, high in bounds]
