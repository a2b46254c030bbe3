"""The `sweeps` task's part of the report."""

from pathlib import Path
from typing import Any

import pandas as pd

from coalforge.core import files
from coalforge.report.citations import cite
from coalforge.report.page import Plot, Section
from coalforge.tasks.results import Results
from coalforge.tasks.sweeps import plots, scores
from coalforge.tasks.sweeps.population import Population
from coalforge.tasks.sweeps.regions import centre_of, read_regions
from coalforge.tasks.tables import read_table

REGIONS_LISTED, CANDIDATES_LISTED = 20, 6
NO_NULL = (
    "No region was called, and there is no regions.bed: this model holds no history from which to simulate a null, and "
    "under 5 Mb none can be fitted. candidates.bed ranks the peaks. Train it again with `Sweeps`, or call by "
    "`call_threshold`, which controls no error rate."
)
# What the calls rest on.
BASES = {
    "call_threshold": "A threshold controls no error rate: most regions of a whole genome may be false. For q-values, "
    "leave call_threshold out.",
    "region": "This is a short region, so q_value is its own p-value: the share of {null_copies:,} neutral copies that "
    "score as high anywhere. It cannot fall below {least_q:.2g}. It is for this region only, and supposes that the "
    "history is right.",
    "simulations": "q is the expected share of false regions among those that rank as high, by {null_copies:.3g} "
    "neutral copies of the genome. Under 25 Mb the genome's own scores cannot check these, so q supposes that the "
    "history is right.",
    "bulk": "q is the expected share of false regions among those that rank as high. It is the worse of two: by "
    "{null_copies:.3g} neutral copies of the genome, and by the same copies moved to the bulk of the genome's scores.",
}
POWER_LABELS = ("s", "age", "start_frequency", "end_frequency")
MEANINGS = {
    "old": f"An old sweep ended at least {scores.OLD_GENERATIONS:,} generations ago.",
    "complete": f"A complete sweep reached a frequency of {scores.COMPLETE_FREQUENCY}.",
}


def sections(results: Results) -> list[Section]:
    answer = [] if results.predictions is None else _calls(results, results.predictions)
    return answer if results.evaluation is None else [*answer, _accuracy(results, results.evaluation)]


def answer(folder: Path) -> str:
    """The best regions, for a terminal."""
    calls, (called, top) = files.read_json(folder / "fit.json")["calls"], _tables(folder)
    if called is None:
        return "No region could be called; candidates.bed ranks the peaks."
    lines = [f"{_count(called)} in regions.bed." + (" The best candidates:" if called.empty else "")]
    for row in top.head(5 if len(called) else 3).itertuples():
        score = f"p_sweep {row.p_sweep:.3g}" if calls["by"] == "call_threshold" else f"{_kind(calls)} {row.q_value:.2g}"
        lines.append(f"  {row.rank}. {row.chrom}:{row.start + 1:,}-{row.end:,}  {score}  {_first(row.genes)}".rstrip())
    if called.empty and "least_q" in calls and top["q_value"].min() < 1.01 * calls["least_q"] < 1:
        lines.append("The first outscores the whole null, so a higher `null_copies` may call it.")
    return "\n".join(lines)


def _kind(calls: dict[str, Any]) -> str:
    """What `q_value` holds."""
    return "p" if calls["by"] == "region" else "q"


def methods(results: Results) -> str:
    sentences = [f"It gave each locus the probability of a sweep, after Flex-sweep {cite('lauterbur2023')}."]
    if results.card.fitted.get("population", {}).get("is_fitted"):
        sentences.append(
            f"Each simulation drew its size history from a fit to the frequency spectrum {cite('polanski2003')}."
        )
    if results.predictions is None:
        return " ".join(sentences)
    calls = files.read_json(results.predictions / "fit.json")["calls"]
    if calls["by"] == "region":
        sentences.append(
            f"A region's p-value is from the best scores of {calls['null_copies']:,} neutral copies of it."
        )
    elif calls["by"] in ("simulations", "bulk"):
        bulk = ", or in those copies moved to the bulk of the genome's scores, whichever was worse"
        sentences.append(
            f"Peaks were called at a false discovery rate of {results.prediction.fdr:g} {cite('benjamini1995')}, by "
            f"the peaks in {calls['null_copies']:.3g} neutral copies of the genome, simulated at its own rates"
            f"{bulk if calls['by'] == 'bulk' else ''}."
        )
    if _tables(results.predictions)[1]["favoured_sites"].notna().any():
        sentences.append(f"The sites of each region were ranked with iSAFE {cite('akbari2018')}.")
    return " ".join(sentences)


def _tables(folder: Path) -> tuple[pd.DataFrame | None, pd.DataFrame]:
    """The called regions, if calls could be made, and the regions to show: those, or else the candidates."""
    called = read_regions(folder / "regions.bed") if (folder / "regions.bed").exists() else None
    if called is None or called.empty:
        return called, read_regions(folder / "candidates.bed").head(CANDIDATES_LISTED)
    return called, called.head(REGIONS_LISTED)


def _count(called: pd.DataFrame) -> str:
    return {0: "No region is", 1: "1 region is"}.get(len(called), f"{len(called):,} regions are")


def _first(names: object, n: int = 3) -> str:
    listed = names.split(",") if isinstance(names, str) else []
    return ", ".join(listed[:n]) + ", ..." * (len(listed) > n)


def _calls(results: Results, folder: Path) -> list[Section]:
    loci, calls = read_table(folder / "predictions.tsv"), files.read_json(folder / "fit.json")["calls"]
    card, prediction, (called, top) = results.card, results.prediction, _tables(folder)
    if called is None:
        summary = NO_NULL
    else:
        threshold = prediction.call_threshold
        rule = f"a false discovery rate of {prediction.fdr:g}" if threshold is None else f"a p_sweep of {threshold:g}"
        summary = f"{_count(called)} called at {rule}."
        summary += " These are the best candidates." if called.empty else " All are in regions.bed."
    summary += f" {int((loci['status'] == 'ok').sum()):,} of {len(loci):,} loci got a score."
    centre = centre_of(card.targets["site"], card.sampling.sequence_length)
    caption = (
        "Each locus, where it would hold the selected site. Called regions are orange, numbers are ranks, and grey "
        f"ticks mark loci with no score. p_sweep supposes that {card.fitted['sweep_fraction']:.0%} of loci are swept, "
        "as in the simulations; in a genome far fewer are."
    )
    figures = [Plot("p_sweep", plots.along_genome(loci, centre, top, called), caption)]
    if (folder / "region_statistics.tsv").exists() and len(behind := read_table(folder / "region_statistics.tsv")):
        caption = (
            "The statistics across the best locus of each top region, as standard scores: 0 is what neutral loci "
            "give. Grey cells are undefined."
        )
        figures.append(Plot("region_statistics", plots.behind_regions(behind), caption))
    table = Section("Sweeps", [summary, *_meanings(calls, top)], tables=[_listed(top, calls)])
    return [table, Section("Along the genome", plots=figures)]


def _meanings(calls: dict[str, Any], top: pd.DataFrame) -> list[str]:
    found = [BASES[calls["by"]].format(**calls)] if calls["by"] in BASES else []
    if calls["by"] in ("simulations", "bulk"):
        found[0] += (
            f" A lone region's q cannot fall below {calls['least_q']:.2g}, nor that of R regions below an Rth of it; "
            "a higher null_copies lowers that."
        )
    if top["s"].notna().any():
        found.append("s, age and p_soft suppose a sweep from the priors. Intervals are of 90%.")
    elif top["p_soft"].notna().any():
        found.append("s and age need a true scale: give the simulator a mutation_rate, and the VCF its `accessible`.")
    return found


def _listed(top: pd.DataFrame, calls: dict[str, Any]) -> pd.DataFrame:
    def interval(name: str, form: str) -> list[str]:
        rows = top[[name, f"{name}_q05", f"{name}_q95"]].to_numpy()
        return [f"{mid:{form}} ({low:{form}}–{high:{form}})" if pd.notna(mid) else "" for mid, low, high in rows]

    columns = {
        "rank": top["rank"],
        "region": [f"{row.chrom}:{row.start + 1:,}–{row.end:,}" for row in top.itertuples()],
        _kind(calls): [f"{q:.2g}" if pd.notna(q) else "" for q in top["q_value"]],
        "p_sweep": top["p_sweep"].round(3),
        "s": interval("s", ".2g"),
        "age (generations)": interval("age", ",.0f"),
        "p_soft": [f"{p:.2f}" if pd.notna(p) else "" for p in top["p_soft"]],
        "best site": [sites.partition(",")[0] if isinstance(sites, str) else "" for sites in top["favoured_sites"]],
        "genes": list(map(_first, top["genes"])),
    }
    return pd.DataFrame({name: own for name, own in columns.items() if any(value != "" for value in own)})


def population_sections(population: Population) -> list[Section]:
    """What was fitted to the genome, if anything."""
    if not (population.is_fitted or population.blocks):
        return []
    paragraphs = []
    if population.is_fitted:
        use = (
            "Each training locus and each contig of the null" if population.is_trained_on else "Each contig of the null"
        )
        paragraphs.append(f"{use} takes one of these draws from the fit of the history.")
        if not population.is_absolute:
            paragraphs.append("The scale is arbitrary: these sizes, times and rates only reproduce the SNPs.")
    if population.blocks:
        paragraphs.append("All along the genome, the null has the rates that give its diversity and linkage.")
    figure = Plot("population", plots.population(population), "The numbers are in population.json.")
    return [Section("The neutral population", paragraphs, plots=[figure])]


def _accuracy(results: Results, folder: Path) -> Section:
    test, metrics = read_table(folder / "test_predictions.tsv"), files.read_json(folder / "metrics.json")
    sweeps = test[test["sweep"] == 1]
    by_kind = {"all": {**metrics, "n": len(sweeps)}}
    by_kind |= {kind: row for kind, row in metrics["kinds"].items() if row["n"] < len(sweeps)}
    table = pd.DataFrame(
        [(kind, row["n"], row["auc"], row["tpr_at_1pct_fpr"]) for kind, row in by_kind.items()],
        columns=["sweeps", "loci", "AUC", "power at 1% false positives"],
    )
    paragraphs = [
        f"On {len(test):,} test simulations, which played no part in training or calibration, "
        f"{metrics['accuracy']:.1%} fall on the right side of a p_sweep of 0.5."
    ]
    if len(by_kind) > 1:
        meanings = [meaning for kind, meaning in MEANINGS.items() if kind in by_kind]
        paragraphs.append(" ".join([*meanings, "Each kind is set against all neutral loci."]))
    statuses = results.card.fitted["training_statuses"]
    if refused := ", ".join(f"{n:,} as {status}" for status, n in statuses.items() if status != "ok"):
        paragraphs.append(f"Of {sum(statuses.values()):,} training loci, a VCF's would get no score in: {refused}.")
    caption = (
        "Left: the ROC curve. Right: how often loci with a given p_sweep are sweeps, with 95% intervals; "
        "a calibrated classifier follows the dotted line."
    )
    figures = [Plot("roc_and_calibration", plots.roc_and_calibration(test), caption)]
    if labels := [name for name in POWER_LABELS if name in sweeps and sweeps[name].nunique() > 1]:
        caption = "The share of sweeps found at 1% false positives, in each quarter of their values."
        figures.append(Plot("power", plots.power_by_label(test, labels, 0.01), caption))
    return Section("Accuracy on simulations", paragraphs, tables=[table], plots=figures)
