"""The posterior's figures."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from coalforge.core.priors import Prior
from coalforge.report.figures import BLUE, GREY, ORANGE, GenomeAxis, panels, text
from coalforge.tasks.posterior.parameters import coverage

MAX_JOINT = 8
MAX_BOXES = 1500
History = dict[str, tuple[np.ndarray, np.ndarray]]


def _scale(prior: Prior) -> str:
    return "log" if prior.kind == "log_uniform" else "linear"


def is_at_edge(windows: pd.DataFrame, name: str) -> np.ndarray:
    return np.array([name in names.split(",") for names in windows["at_prior_edge"].fillna("")], bool)


def along_genome(windows: pd.DataFrame, priors: dict[str, Prior]) -> Figure:
    axis, ok = GenomeAxis(windows), windows[windows["status"] == "ok"]
    left, right = axis.widened(axis.x(ok["chrom"], ok["start"]), axis.x(ok["chrom"], ok["end"]))
    figure, rows = panels(len(priors), columns=1 if len(priors) <= 8 else 3, height=2.1)
    for axes, (name, prior) in zip(rows, priors.items(), strict=True):
        median, low, high = (ok[f"{name}_{what}"].to_numpy() for what in ("median", "q05", "q95"))
        if len(ok) <= MAX_BOXES:
            corners = np.column_stack([left, right, np.full(len(ok), np.nan)]).ravel()
            axes.fill_between(corners, low.repeat(3), high.repeat(3), alpha=0.25, linewidth=0, label="90% interval")
            axes.plot(corners, median.repeat(3), color=BLUE, solid_capstyle="butt", label="median")
        else:
            _binned(axes, (left + right) / 2, pd.DataFrame({"median": median, "low": low, "high": high}))
        if (edge := is_at_edge(ok, name)).any():
            marks: dict = {"color": "black", "ms": 5, "label": "at the prior's edge", "rasterized": len(ok) > MAX_BOXES}
            axes.plot(((left + right) / 2)[edge], median[edge], "x", **marks)
        if f"{name}_true" in ok:
            middles = (left + right) / 2
            axes.plot(
                middles, ok[f"{name}_true"], "o", color=ORANGE, ms=3.5, label="truth", rasterized=len(ok) > MAX_BOXES
            )
        axes.set(ylabel=text(name), yscale=_scale(prior))
        axes.set_ylim(axes.get_ylim())
        for bound in filter(np.isfinite, (prior.low, prior.high)):
            axes.axhline(bound, color=GREY, linestyle=":", linewidth=1)
        axis.label(axes)
    for axes in rows[:-1]:
        axes.set_xlabel("")
    keys = {label: handle for axes in rows for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    figure.legend(keys.values(), keys, loc="outside upper right", ncols=4)
    return figure


def _binned(axes: Axes, x: np.ndarray, values: pd.DataFrame) -> None:
    """More windows than pixels: show the median of each stretch."""
    edges = np.linspace(x.min(), x.max(), MAX_BOXES + 1)
    bins = values.groupby(np.digitize(x, edges[1:-1])).median().reindex(range(MAX_BOXES))
    middles = (edges[1:] + edges[:-1]) / 2
    axes.fill_between(middles, bins["low"], bins["high"], alpha=0.25, linewidth=0, label="typical 90% interval")
    axes.plot(middles, bins["median"], ".", color=BLUE, ms=1.5, label="median of nearby windows")


def against_truth(test: pd.DataFrame, priors: dict[str, Prior]) -> Figure:
    figure, cells = panels(len(priors), columns=3 if len(priors) <= 9 else 4)
    shown, few = test.head(3000), test.head(25)
    for axes, (name, prior) in zip(cells, priors.items(), strict=True):
        axes.plot(shown[f"{name}_true"], shown[f"{name}_median"], ".", ms=3, alpha=0.35, mew=0, rasterized=True)
        axes.vlines(few[f"{name}_true"], few[f"{name}_q05"], few[f"{name}_q95"], color=ORANGE, linewidth=0.8)
        ends = [test[f"{name}_true"].min(), test[f"{name}_true"].max()]
        axes.plot(ends, ends, color="black", linewidth=0.8)
        axes.set(title=text(name), xlabel="truth", ylabel="estimate", xscale=_scale(prior), yscale=_scale(prior))
        if _scale(prior) == "linear":
            axes.locator_params(nbins=3)
    return figure


def calibration(test: pd.DataFrame, priors: dict[str, Prior]) -> Figure:
    figure, (axes,) = panels(1, height=3.4, width=5.5)
    levels = np.linspace(0, 100, 21)
    error = 2 * np.sqrt(levels * (100 - levels) / len(test))
    axes.fill_between(levels, levels - error, levels + error, color=GREY, alpha=0.25, linewidth=0)
    for name in priors:
        observed = [100 * coverage(test[f"{name}_rank"].to_numpy(), level) for level in levels[1:-1]]
        axes.plot(levels[1:-1], observed, marker=".", linewidth=1, label=text(name))
    axes.set(xlabel="interval (%)", ylabel="truths inside (%)", xlim=(0, 100), ylim=(0, 100))
    if len(priors) <= 10:
        figure.legend(loc="outside right upper")
    return figure


def joint(draws: pd.DataFrame, priors: dict[str, Prior], window: pd.Series) -> Figure:
    names = list(priors)[:MAX_JOINT]
    size = min(9.6, 1.2 + 2 * len(names))
    figure = Figure((size, size * 0.9), layout="constrained")
    grid = figure.add_gridspec(len(names), len(names))
    for j, across in enumerate(names):
        x, above = draws[across], None
        for i, up in enumerate(names[j:], j):
            axes = above = figure.add_subplot(grid[i, j], sharex=above, xscale=_scale(priors[across]))
            if i == j:
                spacing = np.geomspace if _scale(priors[across]) == "log" else np.linspace
                axes.stairs(*np.histogram(x, spacing(x.min(), x.max(), 26)), fill=True, alpha=0.7)
                axes.set_yticks([])
                axes.spines["left"].set_visible(False)
                if f"{across}_true" in window:
                    axes.axvline(window[f"{across}_true"], color=ORANGE, label=None if j else "truth")
            else:
                axes.plot(x, draws[up], ".", ms=2.5, alpha=0.35, mew=0, rasterized=True)
                axes.plot(window.get(f"{across}_true", np.nan), window.get(f"{up}_true", np.nan), "o", color=ORANGE)
                axes.set(yscale=_scale(priors[up]), ylabel=None if j else text(up))
            axes.set_xlabel(text(across) if i == len(names) - 1 else "")
            axes.tick_params(which="both", labelbottom=i == len(names) - 1, labelleft=j == 0, labelsize=7.5)
            axes.tick_params(which="both", axis="x", labelrotation=45)
    if f"{names[0]}_true" in window:
        figure.legend(loc="upper right")
    return figure


def size_history(draws: list[History], place: str) -> Figure:
    """Each population's size through time, with its interval, from the histories of one window's draws."""
    changes = np.concatenate([times for history in draws for times, _ in history.values()])
    changes = changes[np.isfinite(changes) & (changes > 0)]
    first, last = np.quantile(changes, [0.01, 0.99]) if len(changes) else (100, 100_000)
    grid = np.geomspace(max(1, first / 10), last * 2, 300)
    figure, (axes,) = panels(1, height=3.6, width=8)
    for i, name in enumerate(dict.fromkeys(name for history in draws for name in history)):
        sizes = np.array([_on_grid(history, name, grid) for history in draws])
        exists = np.isfinite(sizes).mean(axis=0) >= 0.5
        low, median, high = np.nanquantile(sizes[:, exists], [0.05, 0.5, 0.95], axis=0).reshape(3, -1)
        axes.fill_between(grid[exists], low, high, color=f"C{i}", alpha=0.2, linewidth=0)
        axes.plot(grid[exists], median, color=f"C{i}", linewidth=2, label=text(name))
    axes.set(xscale="log", yscale="log", xlabel="generations ago", ylabel="population size")
    axes.set_title(f"from {text(place)} alone")
    figure.legend(loc="outside right upper")
    return figure


def _on_grid(history: History, name: str, grid: np.ndarray) -> np.ndarray:
    """Sizes at the times of `grid`; NaN where the population does not exist."""
    if name not in history:
        return np.full(len(grid), np.nan)
    times, sizes = history[name]
    return np.exp(np.interp(grid, np.minimum(times, 1e300), np.log(np.maximum(sizes, 1e-300)), left=np.nan))
