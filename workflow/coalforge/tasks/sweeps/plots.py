"""The figures of the `sweeps` task."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from scipy import special

from coalforge.report.figures import BLUE, GREY, ORANGE, WIDTH, GenomeAxis, name_peaks, panels, text
from coalforge.simulators.sweeps import Sweeps
from coalforge.tasks.sweeps import scores
from coalforge.tasks.sweeps.population import Population

LARGEST_SCORE_SHOWN = 4
PROBABILITY_EDGES = [0, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 1]


def along_genome(loci: pd.DataFrame, centre: int, top: pd.DataFrame, called: pd.DataFrame | None) -> Figure:
    figure, (axes,) = panels(1, width=WIDTH)
    genome, ok = GenomeAxis(loci), (loci["status"] == "ok").to_numpy()
    x, p_sweep = genome.x(loci["chrom"], loci["start"] + centre), loci["p_sweep"].to_numpy()
    is_called = np.zeros(len(loci), bool)
    if called is not None:
        for start, end in zip(*(genome.x(called["chrom"], called[edge]) for edge in ("start", "end")), strict=True):
            is_called |= (start <= x) & (x < end)
    colours = np.where(is_called[ok], ORANGE, BLUE)
    axes.scatter(x[ok], p_sweep[ok], c=colours, s=12 if len(loci) < 2000 else 3, linewidths=0, rasterized=True)
    axes.plot(x[~ok], np.full((~ok).sum(), -0.05), "|", color=GREY, markersize=5, rasterized=True)
    axes.set(ylim=(-0.09, 1.04), yticks=np.linspace(0, 1, 6), ylabel="p_sweep")
    genome.label(axes)
    name_peaks(axes, genome.x(top["chrom"], top["peak"]), list(top["rank"].astype(str)))
    return figure


def population(found: Population) -> Figure:
    """Its histories if they were fitted, and the rates of its blocks if those were measured."""
    figure, all_axes = panels(found.is_fitted + bool(found.blocks), columns=2, height=3)
    if not found.is_absolute:
        figure.suptitle("on an arbitrary scale", fontsize="medium")
    if found.is_fitted:
        for history in Sweeps(found.simulator).histories:
            last = max(history.starts[-1], 1000)
            times = np.geomspace(history.starts[1:].min(initial=last) / 3, 3 * last, 300)
            all_axes[0].loglog(times, history.at(times), color=BLUE, alpha=0.25, linewidth=1)
        all_axes[0].set(xlabel="generations ago", ylabel="diploid size")
    if found.blocks:
        rates = (1e8 * np.array(found.blocks[name]) for name in ("recombination_rate", "mutation_rate"))
        all_axes[-1].plot(*rates, "o", color=BLUE, markersize=3)
        all_axes[-1].set(xlabel="recombination (cM/Mb)", ylabel="mutation (per 100 Mb)", xlim=(0, None), ylim=(0, None))
        all_axes[-1].set_ylim(top=1.2e8 * max(found.blocks["mutation_rate"]))
        all_axes[-1].set_title("blocks of the genome")
    return figure


def behind_regions(table: pd.DataFrame) -> Figure:
    """A panel for each region of `region_statistics.tsv`, at its smallest window size."""
    table = table[table["size"] == table["size"].min()]
    names, scale = list(table.columns[4:]), Normalize(-LARGEST_SCORE_SHOWN, LARGEST_SCORE_SHOWN)
    n_regions = table["rank"].nunique()
    height = max(2.2, 1.0 + 0.135 * len(names))
    figure, all_axes = panels(n_regions, height=height, width=WIDTH / min(max(n_regions, 2), 3))
    for axes, (rank, region) in zip(all_axes, table.groupby("rank"), strict=True):
        axes.set_facecolor(GREY)
        centres = region["centre"].to_numpy()
        half = np.diff(centres).min(initial=region["size"].iloc[0]) / 2
        edges = np.concatenate([[centres[0] - half], (centres[1:] + centres[:-1]) / 2, [centres[-1] + half]])
        cells = axes.pcolormesh(
            edges / 1e6, np.arange(len(names) + 1) - 0.5, region[names].T, cmap="RdBu_r", norm=scale
        )
        axes.set_yticks(range(len(names)), names, fontsize=7.5)
        axes.invert_yaxis()
        axes.locator_params(axis="x", nbins=3)
        axes.ticklabel_format(axis="x", useOffset=False)
        axes.set(title=f"region {rank}", xlabel=f"position on {text(region['chrom'].iloc[0])} (Mb)")
    figure.colorbar(cells, ax=all_axes, label="standard score", extend="both", shrink=0.7)
    return figure


def roc_and_calibration(test: pd.DataFrame) -> Figure:
    figure, (left, right) = panels(2, columns=2, height=3.6)
    _roc(left, test)
    _calibration(right, test)
    return figure


def _roc(axes: Axes, test: pd.DataFrame) -> None:
    sweeps, neutral = test[test["sweep"] == 1], np.sort(test.loc[test["sweep"] == 0, "log_odds"])[::-1]
    rates = np.arange(len(neutral) + 1) / len(neutral)

    def curve(swept: pd.Series, **style: Any) -> None:
        found = 1 - np.searchsorted(np.sort(swept), np.append(neutral, -np.inf), "right") / len(swept)
        axes.step(rates, found, where="post", **style)

    curve(sweeps["log_odds"], label="all", color="black", linewidth=2)
    for kind, members in scores.kinds(sweeps).items():
        if not members.all():
            curve(sweeps.loc[members, "log_odds"], label=kind, linewidth=1)
    axes.set_xscale("symlog", linthresh=0.01, linscale=0.4)
    axes.set_xticks([0, 0.01, 0.1, 1], ["0", "0.01", "0.1", "1"])
    axes.set(xlim=(0, 1), ylim=(0, 1.02), xlabel="share of neutral loci called", ylabel="share of sweeps called")
    axes.legend(loc="lower right")


def _calibration(axes: Axes, test: pd.DataFrame) -> None:
    bins = test.groupby(pd.cut(test["p_sweep"], PROBABILITY_EDGES, include_lowest=True), observed=True)
    n, sweeps, predicted = bins.size(), bins["sweep"].sum(), bins["p_sweep"].mean()
    axes.plot([0, 1], [0, 1], color=GREY, linestyle=":")
    jeffreys = [special.betaincinv(sweeps + 0.5, n - sweeps + 0.5, level) for level in (0.025, 0.975)]
    axes.vlines(predicted, *jeffreys, color=BLUE, linewidth=1)
    axes.plot(predicted, sweeps / n, "o", color=BLUE, markersize=4)
    axes.set(xlabel="p_sweep", ylabel="share that are sweeps")


def power_by_label(test: pd.DataFrame, labels: list[str], false_positive_rate: float) -> Figure:
    """Power in each quarter of the sweeps, sorted by a label."""
    sweeps, neutral = test[test["sweep"] == 1], test.loc[test["sweep"] == 0, "log_odds"].to_numpy()
    figure, all_axes = panels(len(labels), columns=4, height=2.2)
    for axes, label in zip(all_axes, labels, strict=True):
        quarters = sweeps.groupby(pd.qcut(sweeps[label], 4, duplicates="drop"), observed=True)
        found = [scores.power(quarter.to_numpy(), neutral, false_positive_rate) for _, quarter in quarters["log_odds"]]
        axes.plot(quarters[label].median(), found, "o-", markersize=4)
        axes.set(xlabel=label, ylabel="power", ylim=(0, 1.05))
        axes.locator_params(axis="x", nbins=3)
    return figure
