"""Figures of times of coalescence."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from coalforge.report.figures import BLUE, GREY, ORANGE, WIDTH, GenomeAxis, name_peaks, panels, text
from coalforge.tasks.tmrca.answers import column_name

TIME = "TMRCA (generations)"
# The pairs of a heat map are sorted by their times in this many windows to each side of the peak.
SORTED_BY = 12
MAX_COLUMNS, LABELLED, GENE_ROWS, MOST_CURVES = 2000, 5, 3, 6
LONGEST_SYMBOL = 15
# A curve is drawn where the ends of its band differ by at most this factor.
WIDEST_BAND = 8


def along_test_sequence(example: pd.DataFrame) -> Figure:
    pairs = example.groupby(["haplotype_a", "haplotype_b"], sort=False)
    figure, rows = panels(len(pairs), columns=1, height=1.9)
    for axes, ((a, b), own) in zip(rows, pairs, strict=True):
        x = (own["start"] + own["end"]) / 2e3
        true, mean, low, high = (np.exp(own[f"log_tmrca_{name}"]) for name in ("true", "mean", "q05", "q95"))
        axes.fill_between(x, low, high, color=BLUE, alpha=0.2, linewidth=0, label="90% interval")
        axes.step(x, true, where="mid", color="black", linewidth=0.8, label="truth")
        axes.plot(x, mean, color=BLUE, linewidth=1.1, label="estimate")
        axes.set(yscale="log", xlim=(0, own["end"].max() / 1e3))
        axes.set_title(f"haplotypes {a} and {b}", loc="left")
    rows[-1].set_xlabel("position (kb)")
    figure.supylabel(TIME, fontsize="medium")
    figure.legend(*rows[0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
    return figure


def sizes(history: pd.DataFrame, is_relative: bool) -> Figure:
    figure, (axes,) = panels(1, height=3.6, width=8)
    curves = {str(name): own for name, own in history.groupby("population", sort=False)}
    _curves(figure, axes, curves, "size", is_relative)
    axes.set(yscale="log", ylabel="relative size" if is_relative else "effective size (diploids)")
    return figure


def between(table: pd.DataFrame, is_relative: bool) -> Figure:
    figure, (axes,) = panels(1, height=3.2, width=8)
    curves = {
        " and ".join(map(str, names)): own for names, own in table.groupby(["population_a", "population_b"], sort=False)
    }
    _curves(figure, axes, dict(list(curves.items())[:MOST_CURVES]), "relative_rate", is_relative)
    axes.axhline(1, color=GREY, linestyle=":")
    axes.set(ylim=(0, 1.6), ylabel="relative rate of coalescence")
    return figure


def well_known(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """The epochs from the first to the last whose band is narrow, or else is about the narrowest."""
    table = table[(table["start"] > 0) & np.isfinite(table["end"]) & table[column].notna()]
    widths = np.log(table[f"{column}_q95"] / table[f"{column}_q05"]).to_numpy()
    narrow = np.flatnonzero(widths <= max(np.log(WIDEST_BAND), 1.3 * widths.min(initial=np.inf)))
    return table.iloc[narrow[0] : narrow[-1] + 1] if len(narrow) else table


def _curves(figure: Figure, axes: Axes, curves: dict[str, pd.DataFrame], column: str, is_relative: bool) -> None:
    shown = {name: well_known(own, column) for name, own in curves.items()}
    for i, (name, own) in enumerate(shown.items()):
        times = own[["start", "end"]].to_numpy().ravel()
        middle, low, high = (own[column + end].to_numpy().repeat(2) for end in ("", "_q05", "_q95"))
        axes.fill_between(times, low, high, color=f"C{i}", alpha=0.2, linewidth=0)
        axes.plot(times, middle, color=f"C{i}", linewidth=2, label=text(name))
    axes.set(xscale="log", xlabel="time ago, over the mean TMRCA" if is_relative else "generations ago")
    axes.margins(x=0)
    if len(curves) > 1 or column != "size":
        figure.legend(axes.lines, [str(line.get_label()) for line in axes.lines], loc="outside right upper")


def scan(windows: pd.DataFrame, population: str, candidates: pd.DataFrame, is_relative: bool) -> Figure:
    """The two tracks, as means over columns of equal width. `windows` is `predictions.tsv`."""
    axis = GenomeAxis(windows)
    x = axis.x(windows["chrom"], (windows["start"] + windows["end"]) / 2)
    width = max(np.ptp(x) / MAX_COLUMNS, 5e-6 * (windows["end"] - windows["start"]).max())
    columns = ((x - x.min()) / width).astype(int)
    means = pd.DataFrame({"median": np.log(windows[column_name("tmrca_median", population)])})
    means = means.assign(share=windows[column_name("share_recent", population)]).groupby(columns).mean()
    means = means.reindex(range(columns.max() + 1))
    middles = x.min() + (means.index + 0.5) * width
    figure, (upper, lower) = panels(2, columns=1, height=2.1)
    upper.fill_between(middles, means["share"], color=BLUE, linewidth=0)
    upper.set(ylabel="share of recent pairs", ylim=(0, max(1.1 * means["share"].max(), 0.1)))
    upper.set_yticks([tick for tick in upper.get_yticks() if tick <= min(1, upper.get_ylim()[1])])
    lower.plot(middles, np.exp(means["median"]), color=BLUE, linewidth=0.7)
    # A column with no neighbour is on no line.
    alone = means[means["median"].shift(1).isna() & means["median"].shift(-1).isna()].dropna()
    upper.vlines(middles[alone.index], 0, alone["share"], color=BLUE)
    lower.plot(middles[alone.index], np.exp(alone["median"]), ".", color=BLUE, markersize=3)
    lower.set(yscale="log", ylabel="median, relative" if is_relative else "median (generations)")
    best = candidates[:LABELLED]
    for start, end in zip(*(axis.x(best["chrom"], best[edge]) for edge in ("start", "end")), strict=True):
        for axes in (upper, lower):
            axes.axvspan(start, end, facecolor=(ORANGE, 0.15), edgecolor=(ORANGE, 0.4), linewidth=0.5, zorder=0)
    for axes in (upper, lower):
        axis.label(axes)
    upper.set_xlabel("")
    genes = [own.split(",")[0] if isinstance(own, str) else "" for own in best["genes"]]
    genes = [gene if len(gene) <= LONGEST_SYMBOL else "" for gene in genes]
    names = [f"{rank} {gene}".strip() for rank, gene in zip(best["rank"], genes, strict=True)]
    name_peaks(upper, axis.x(best["chrom"], best["peak"]), names)
    return figure


def close_up(shown: Mapping[str, np.ndarray], is_relative: bool) -> Figure:
    """`shown` is what `Answers` saved of a candidate."""
    times, edges = shown["log_times"].astype(float), shown["edges"] / 1e6
    start, end, peak = shown["region"] / 1e6
    n_rows = min(len(shown["genes"]), GENE_ROWS)
    figure = Figure((WIDTH, 3.8 + 0.3 * n_rows), layout="constrained")
    heights = [3.4, 0.3 * n_rows][: 1 + bool(n_rows)]
    axes, *below = figure.subplots(len(heights), sharex=True, height_ratios=heights, squeeze=False).ravel()
    at = np.searchsorted(edges, peak)
    order = np.argsort(pd.DataFrame(times[:, max(at - SORTED_BY, 0) : at + SORTED_BY]).mean(axis=1).to_numpy())
    image = axes.imshow(
        np.exp(times[order]),
        extent=(edges[0], edges[-1], len(times), 0),
        aspect="auto",
        cmap=colormaps["magma"].with_extremes(bad="#d9dce1"),
        norm=LogNorm(*np.exp(np.nanquantile(times, [0.002, 0.998]))),
        interpolation="antialiased",
    )
    axes.plot([start, end], [1.02] * 2, color=ORANGE, linewidth=3, transform=axes.get_xaxis_transform(), clip_on=False)
    axes.set(ylabel="pairs", xlim=(edges[0], edges[-1]))
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    figure.colorbar(image, ax=axes, label="TMRCA, over the mean" if is_relative else TIME, pad=0.01)
    for lanes in below:
        _genes(lanes, shown["genes"], np.clip(shown["gene_edges"] / 1e6, edges[0], edges[-1]), n_rows, np.ptp(edges))
    last = [axes, *below][-1]
    last.set_xlabel(f"position on {text(shown['chrom'])} (Mb)")
    last.ticklabel_format(axis="x", useOffset=False)
    return figure


def _genes(axes: Axes, symbols: np.ndarray, edges: np.ndarray, n_rows: int, span: float) -> None:
    """Each goes in the row that has been free for longest, and is named if there is room."""
    free = np.full(n_rows, -np.inf)
    for symbol, (start, end) in sorted(zip(symbols, edges.tolist(), strict=True), key=lambda gene: gene[1]):
        row, middle, half = free.argmin(), (start + end) / 2, span * (0.004 * len(symbol) + 0.002)
        axes.plot([start, end], [row] * 2, color=GREY, linewidth=3, solid_capstyle="butt")
        if middle - half > free[row]:
            axes.text(
                middle, row + 0.15, text(symbol), ha="center", va="top", size="x-small", style="italic", in_layout=False
            )
            free[row] = middle + half
    axes.set(ylim=(n_rows - 0.2, -0.3), yticks=[])
    axes.spines["left"].set_visible(False)
