"""The report's sections on a fitted history, and its verdict in words."""

import math
from collections.abc import Iterator
from typing import Any

import demes
import pandas as pd

from coalforge.demography.cells import MOST_JOINT
from coalforge.demography.misfit import LEVEL
from coalforge.demography.recognition import N_GENOMES, SURE
from coalforge.report import history_plots as plots
from coalforge.report.citations import cite
from coalforge.report.figures import number
from coalforge.report.page import Plot, Section

_RATES = {
    "recombination ratio": "median recombination rate outside hotspots, over the mutation rate",
    "recombination spread": "standard deviation of its logarithm between windows",
    "background share": "share of recombination outside hotspots",
    "mutation spread": "standard deviation of the log mutation rate between windows",
}


def verdict(facts: dict[str, Any]) -> dict[str, Any]:
    """The keys that `fit.json` has in every task."""
    if facts["misfit_p"] >= LEVEL:
        return {"mismatch": False, "causes": []}
    cause = (
        f"{facts['model']} does not explain the spectrum (p = {facts['misfit_p']:.2g}), so its estimates may be off by "
        "more than their intervals. Try a richer model. If rare alleles were filtered out or missed, leave them out "
        "with `min_maf`. Selection can also cause this."
    )
    return {"mismatch": True, "causes": [cause]}


def as_text(fit: dict[str, Any], estimates: pd.DataFrame, history: pd.DataFrame) -> str:
    """For the terminal. Of a free history, it gives the latest, the least and the greatest size that was learned."""
    best = estimates[estimates["model"] == fit["model"]].reset_index(drop=True)
    if fit["is_free"]:
        sizes = best[: len(history)].query("learned")["median"]
        if sizes.empty:
            return "\n".join([*_findings(fit), "No epoch's size was learned: the data are too few."])
        chosen = {"latest": sizes.index[0], "least": sizes.idxmin(), "greatest": sizes.idxmax()}
        unit = f"{'N_ref ' * bool(fit['relative_to'])}generations ago"
        names = [f"{name}, {_span(*history.loc[i, ['start', 'end']])} {unit}" for name, i in chosen.items()]
        best = best.loc[list(chosen.values())].assign(parameter=names)
    rows = _table(best).itertuples(index=False)
    lines = [f"  {name}: {number(x)} ({interval}) {unit}  {note}".rstrip() for name, x, interval, unit, note in rows]
    return "\n".join([*_findings(fit), "Medians, with 90% intervals:", *lines])


def _span(start: float, end: float) -> str:
    return f"over {number(start)}" if end == math.inf else f"{number(start)} to {number(end)}"


def _findings(fit: dict[str, Any]) -> list[str]:
    """`fit` is `fit.json`."""
    name, n_models, lines = fit["model"], fit["n_models"], []
    if n_models > 1:
        chance = "over 0.999" if fit["probability"] > 0.999 else f"{fit['probability']:.3f}"
        doubt = " The data do not settle the choice." * (fit["probability"] < SURE)
        lines.append(f"The most probable of the {n_models} models is {name}, with a probability of {chance}.{doubt}")
    lines += [f"Mismatch: {cause}" for cause in fit["causes"]] or [
        f"No mismatch was found between {name} and the spectrum (p = {fit['misfit_p']:.2g}). "
        "That does not prove it right."
    ]
    if fit["linkage"] and not fit["linkage"]["rates"]:
        lines.append(
            f"Linkage is at odds with the spectrum under {name} (p = {fit['linkage']['p']:.2g}), so the estimates "
            "rest on the spectrum alone. A missing part of the history, inbreeding, selection or errors in the calls "
            "can cause this."
        )
    if fit["spectrum"]["thinned"]:
        lines.append(_thinning(fit["spectrum"]))
    lines += _repeats(fit["spectrum"])
    if fit["at_prior_edge"]:
        lines.append(
            f"At the edge of the prior: {', '.join(fit['at_prior_edge'])}. The truth may lie beyond: widen it."
        )
    if fit["relative_to"]:
        lines.append(
            f"The results are relative, as the callable length is unknown. N_ref is {fit['relative_to']}, which these "
            "data cannot tell. For individuals and generations, give `callable_bases` a number."
        )
    return lines


def methods(fit: dict[str, Any]) -> str:
    spectrum, covariance = fit["spectrum"], fit["covariance"]
    what = "a free history of size" if fit["is_free"] else f"the demes model {fit['model']} {cite('gower2022')}"
    source = f"came from moments {cite('jouganous2017')}"
    if fit["simulated_trees"]:
        source = f"was the mean of {fit['simulated_trees']:,} coalescent trees"
    elif fit["is_free"]:
        source = f"had a closed form {cite('polanski2003')}"
    noise = f"{covariance['n']} blocks of the genome"
    if covariance["from"] == "simulations":
        noise = f"{covariance['n']} simulations of the fitted model with msprime {cite('baumdicker2022')}"
    haplotypes = " + ".join(map(str, spectrum["haplotypes"].values()))
    sentences = [
        f"We fitted {what} to the {'folded ' * spectrum['folded']}frequency spectrum of {haplotypes} haplotypes.",
        *_repeats(spectrum),
        f"The expected spectrum {source}, and its covariance came from {noise}.",
    ]
    if fit["linkage"] and fit["linkage"]["rates"]:
        sentences.append(
            f"Summaries of LD and haplotype sharing in windows of {fit['linkage']['window_length']:,} bases were "
            "matched to simulations too, with the recombination rate, hotspots and the rates' spread inferred."
        )
    compared = f", and the evidence for each of {fit['n_models']} models" * (fit["n_models"] > 1)
    return " ".join([*sentences, f"Sequential Monte Carlo gave the posterior{compared}."])


def describe_spectrum(spectrum: dict[str, Any]) -> str:
    sizes = ", ".join(
        f"{name}: {n} haplotypes from {spectrum['individuals'][name]} individuals"
        for name, n in spectrum["haplotypes"].items()
    )
    bases = f"{spectrum['bases']:,} bases" if spectrum["bases"] else "an unknown length"
    which = "The mean pair of populations has" if len(spectrum["haplotypes"]) > MOST_JOINT else "The spectrum holds"
    line = f"{which} {spectrum['n_snps']:,} SNPs from {bases} ({sizes})."
    if spectrum["folded"]:
        line += " It is folded, as there are no ancestral alleles."
    line = " ".join([line, *_repeats(spectrum)])
    if spectrum["thinned"]:
        line += f" {_thinning(spectrum)}"
    elif spectrum["too_rare"]:
        line += (
            f" A frequency filter of {spectrum['min_maf']:.2g} has touched the alleles with up to "
            f"{spectrum['too_rare']} copies, so those are left out."
        )
    return line


def _repeats(spectrum: dict[str, Any]) -> Iterator[str]:
    if spectrum.get("inbred"):
        names = " and ".join(f"{name} (F = {deficit:.2f})" for name, deficit in spectrum["inbred"].items())
        yield f"As heterozygotes are too few in {names}, one allele was drawn from each call."
    if spectrum.get("n_clones"):
        yield f"Clones or duplicates counted once, which left out {spectrum['n_clones']} of the individuals."


def _thinning(spectrum: dict[str, Any]) -> str:
    return (
        f"Alleles with a count of {spectrum['thinned']} are fewer than those with one copy more, which no history "
        f"gives. Rare ones were filtered out or missed, so those with up to {spectrum['too_rare']} copies are left out."
    )


def sections(
    fit: dict[str, Any], estimates: pd.DataFrame, models: pd.DataFrame, history: pd.DataFrame, graph: demes.Graph
) -> list[Section]:
    is_relative = fit["relative_to"] is not None
    best = estimates[estimates["model"] == fit["model"]]
    table = _table(best)
    if fit["is_free"]:
        epochs = [_span(start, end) for start, end in history[["start", "end"]].to_numpy()]
        table.insert(1, f"{'N_ref ' * is_relative}generations ago", pd.Series(epochs))
    figures = [Plot("size_history", plots.sizes(history, is_relative), "Sizes, with 90% intervals, as in history.tsv.")]
    if len(graph.demes) > 1:
        caption = "The model at its estimates. Widths are sizes, and arrows are migration."
        figures.insert(0, Plot("model", plots.model(graph, list(history["population"].unique()), is_relative), caption))
    found = [
        Section("Estimates", _findings(fit), tables=[table], alert=fit["mismatch"]),
        Section("The fitted history", plots=figures),
    ]
    if len(models) > 1:
        others = estimates[estimates["model"] != fit["model"]].reset_index(drop=True)
        note = "The models had equal odds beforehand. A probability compares these models, and no others."
        tables = [models.rename(columns={"misfit_p": "p of its misfit"}), others[["model"]].join(_table(others))]
        found.append(Section("Models", [note], tables=tables))
    if fit["recognition"]:
        found.append(_recognition(fit["recognition"]))
    if fit["linkage"] and fit["linkage"]["rates"]:
        found.append(_linkage(fit["linkage"]))
    caption = "Each cell of the spectrum beside the best fit. Bars span two standard errors; neighbours vary together."
    plot = Plot("residuals", plots.residuals(fit["spectrum"]), caption)
    return [*found, Section("The spectrum", [describe_spectrum(fit["spectrum"]), *_basis(fit)], plots=[plot])]


def _recognition(shares: dict[str, dict[str, float]]) -> Section:
    note = (
        f"For each model, {N_GENOMES} spectra were made up from its posterior, with the noise of yours. A model "
        f"counts as chosen from a probability of {SURE}. Where none is, data like yours cannot tell the models apart."
    )
    rows = [
        [name, *(f"{x:.0%}" for x in (*own.values(), max(0, 1 - sum(own.values()))))] for name, own in shares.items()
    ]
    columns = ["true model", *(f"{name} is chosen" for name in shares), "undecided"]
    return Section("How often each model is recognised", [note], tables=[pd.DataFrame(rows, columns=columns)])


def _linkage(linkage: dict[str, Any]) -> Section:
    note = (
        f"The estimates also rest on LD and shared haplotypes in {linkage['n_windows']:,} windows of "
        f"{linkage['window_length']:,} bases, which agree with the spectrum (p = {linkage['p']:.2g}). "
        "These rates were inferred with the history."
    )
    rows = [(_RATES[name], x, f"{number(low)} to {number(high)}") for name, (x, low, high) in linkage["rates"].items()]
    return Section("Linkage", [note], tables=[pd.DataFrame(rows, columns=["", "estimate", "90% interval"])])


def _table(estimates: pd.DataFrame) -> pd.DataFrame:
    def note(row: Any) -> str:
        if row.q05 == row.q95:
            return "this is N_ref"
        return "" if row.learned else "not learned: mostly the prior"

    rows = [
        (row.parameter, float(row.median), f"{number(row.q05)} to {number(row.q95)}", row.unit, note(row))
        for row in estimates.fillna({"unit": ""}).itertuples()
    ]
    return pd.DataFrame(rows, columns=["parameter", "estimate", "90% interval", "unit", ""])


def _basis(fit: dict[str, Any]) -> list[str]:
    covariance = fit["covariance"]
    lines = [f"The intervals come from the differences among {covariance['n']} independent blocks of the genome."]
    if covariance["from"] == "simulations":
        lines = [
            f"The genome has too few long blocks, so the intervals come from {covariance['n']} simulations of the "
            "fitted model with as much linkage as the data. They are widened where the genome varies more."
        ]
    if fit["simulated_trees"]:
        lines.append(
            f"The expected spectra come from {fit['simulated_trees']:,} trees, whose noise the intervals include."
        )
    if fit["mispolarised"] is not None:
        lines.append(f"About {fit['mispolarised']:.1%} of the ancestral alleles are wrong, which the fit allows for.")
    return lines
