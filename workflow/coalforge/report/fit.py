"""The report's sections on whether the VCF resembles the simulations."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from coalforge.report.figures import GREY, ORANGE, panels
from coalforge.report.page import Plot, Section
from coalforge.trust.reference import Reference
from coalforge.trust.summaries import LD_EDGES, SUMMARIES

# What each summary is of. The others are of linkage.
_KINDS = {
    "density": "SNP density",
    "singletons": "spectrum",
    "frequency": "spectrum",
    "high_derived": "spectrum",
    "inbreeding": "heterozygosity",
    "differentiation": "differentiation",
    "missing": "missing calls",
    "phase": "phase",
}
HISTOGRAMS = {
    "density": "SNPs per kb",
    "singletons": "spectrum: share of singletons",
    "frequency": "spectrum: mean frequency of the rest",
    "inbreeding": "deficit of heterozygotes, F",
    "missing": "share of calls missing",
}


def verdict_section(verdict: dict[str, Any], length: int) -> Section:
    if verdict["mismatch"]:
        warning = "The numbers below may be wrong, however narrow their intervals. The likely causes:"
        return Section("Your data do not resemble the simulations", [warning, *verdict["causes"]], alert=True)
    if verdict.get("notes"):
        borne = "Your data differ from the simulations in ways that the calls can bear, though power may be lost:"
        return Section("No mismatch that matters", [borne, *verdict["notes"]])
    compared = dict.fromkeys(_KINDS.get(name, "linkage") for name in verdict["summaries"])
    *others, last = compared
    listed = f"{', '.join(others)} and {last}" if others else last
    few = " So few can show only a gross mismatch." * (verdict["n_windows"] < 10)
    return Section(
        "No mismatch found",
        [
            f"Taken together, the {verdict['n_windows']:,} stretches of {length / 1e3:,g} kb resemble the simulations "
            f"in {listed}. That does not prove the model right.{few}"
        ],
    )


def comparison_section(verdict: dict[str, Any], reference: Reference, windows: np.ndarray, length: int) -> Section:
    rows = [
        (SUMMARIES[name].meaning, row["observed"], row["expected"], row["tolerance"], "differs" * row["differs"])
        for name, row in verdict["summaries"].items()
    ]
    caption = (
        "Your windows beside the simulations. These span the prior, so they should be the wider. "
        "Dashed lines are the means that the best-fitting parameters give."
    )
    return Section(
        "Fit of the simulations",
        tables=[pd.DataFrame(rows, columns=["summary", "your mean", "best fit", "tolerance", ""]).round(4)],
        plots=[Plot("fit", comparison_figure(verdict, reference, windows, length), caption)],
    )


def comparison_figure(verdict: dict[str, Any], reference: Reference, windows: np.ndarray, length: int) -> Figure:
    simulated, real = (pd.DataFrame(rows, columns=list(SUMMARIES)) for rows in (reference.summaries, windows))
    sets = {"simulations": (simulated[reference.neutral], GREY), "your windows": (real, ORANGE)}
    varies = pd.concat([table for table, _ in sets.values()]).nunique() > 1
    shown = [name for name in HISTOGRAMS if name in verdict["summaries"] and varies[name]]
    figure, (*cells, last) = panels(len(shown) + 1, height=2.5)
    for axes, name in zip(cells, shown, strict=True):
        _histogram(axes, name, sets, verdict["summaries"][name])
    distances = np.sqrt(LD_EDGES[1:] * np.maximum(LD_EDGES[:-1], LD_EDGES[1] / 5)) * length / 1000
    names = [name for name in SUMMARIES if name.startswith("ld_")]
    for label, (table, colour) in sets.items():
        low, median, high = table[names].quantile([0.05, 0.5, 0.95]).to_numpy()
        last.fill_between(distances, low, high, color=colour, alpha=0.25, linewidth=0)
        last.plot(distances, median, color=colour, marker=".", label=label)
    last.set(xscale="log", xlabel="LD decay: distance (kb)", ylabel="r² (median, 5% to 95%)", ylim=(0, None))
    _mark(last, any(verdict["summaries"].get(name, {}).get("differs") for name in names))
    figure.legend(loc="outside upper right", ncols=2)
    return figure


def _histogram(axes: Axes, name: str, sets: dict[str, tuple[pd.DataFrame, str]], row: dict[str, Any]) -> None:
    def shown(values: Any) -> Any:
        return 1000 * np.exp(values) if name == "density" else values

    # A stray window must not squeeze the rest, so it counts in the last bin.
    ends = np.array([table[name].quantile([0.005, 0.995]) for table, _ in sets.values()])
    low = np.nanmin(ends)
    edges = np.linspace(low, max(np.nanmax(ends), low + 0.02), 31)
    for table, colour in sets.values():
        counts = np.histogram(table[name].dropna().clip(edges[0], edges[-1]), edges)[0]
        axes.stairs(counts / max(1, counts.sum()), shown(edges), fill=True, color=colour, alpha=0.55)
    axes.axvline(shown(row["expected"]), color="black", linestyle="--", linewidth=1)
    axes.set(xlabel=HISTOGRAMS[name], xscale="log" if name == "density" else "linear", yticks=[])
    if name != "density":
        axes.locator_params(axis="x", nbins=4)
    axes.spines["left"].set_visible(False)
    _mark(axes, row["differs"])


def _mark(axes: Axes, differs: bool) -> None:
    if differs:
        axes.set_title("differs", color=ORANGE, fontweight="bold")
