"""The report's sections on a genome's times of coalescence, and the same in a few lines for a terminal."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from coalforge.core import files
from coalforge.report.figures import number
from coalforge.report.page import Plot, Section
from coalforge.tasks.tables import read_table
from coalforge.tasks.tmrca import plots
from coalforge.tasks.tmrca.answers import CLOSE_UP, FACTS, FORMAT, column_name
from coalforge.tasks.tmrca.tracks import NAMES, SMOOTHED

LISTED, LISTED_GENES, MOST_SCANS = 10, 6, 8
# With fewer windows, a history is that of the region, and not of the population.
FEW_WINDOWS = 5000


def facts_in(folder: Path) -> dict[str, Any]:
    facts = files.read_json(folder / FACTS)
    files.require_format(folder / FACTS, facts["format"], FORMAT)
    return facts


def answer_sections(folder: Path) -> list[Section]:
    facts, candidates = facts_in(folder), read_table(folder / "candidates.bed")
    names = [""]
    if "population" in candidates:
        names = [name for name in facts["populations"] if column_name("share_recent", name) in facts["recent"]]
    tracks = [column_name(track, name) for name in names[:MOST_SCANS] for track in NAMES]
    windows = read_table(folder / "predictions.tsv", ["chrom", "start", "end", "tmrca", *tracks])
    n_ok = int(windows["tmrca"].notna().sum())
    found = [_overview(facts, windows), *_histories(folder, facts, n_ok)]
    for i, name in enumerate(names[:MOST_SCANS]):
        own = candidates[candidates["population"] == name] if name else candidates
        found.append(_scan(folder / CLOSE_UP.format(i), i, name, facts, windows, own))
    return found


def as_text(folder: Path) -> str:
    facts, candidates = facts_in(folder), read_table(folder / "candidates.bed")
    lines = [f"{facts['n_pairs']:,} pairs were dated in windows of {facts['window_size']:,} bases. {_scale(facts)}"]
    for row in candidates[candidates["rank"] == 1].to_dict("records"):
        where = f" in {row['population']}" if "population" in row else ""
        genes = f" ({_genes(row['genes'], 3)})" if isinstance(row["genes"], str) else ""
        lines.append(f"The best candidate for recent coalescence{where} is {_place(row)}{genes}.")
    return "\n".join(lines)


def _scale(facts: dict[str, Any]) -> str:
    if facts["unit"] == "relative":
        cause = "the length that gave the SNPs is unknown" if facts["mutation_rate"] else "no mutation_rate was given"
        return f"Times are RELATIVE, as {cause}: 1 is the mean time of two haplotypes of a population."
    if facts["mutation_rate"]:
        return f"Times are in generations, at a mutation rate of {facts['mutation_rate']:g}."
    return "Times assume the simulations' mutation rate. If yours differs, give it as mutation_rate."


def _overview(facts: dict[str, Any], windows: pd.DataFrame) -> Section:
    kind = ", each within an individual," if facts["within_individuals"] else ""
    paragraphs = [
        f"{facts['n_pairs']:,} pairs of haplotypes{kind} were dated in {windows['tmrca'].count():,} of "
        f"{len(windows):,} windows of {facts['window_size']:,} bases. Their mean TMRCA is "
        f"{number(windows['tmrca'].mean())}. predictions.tsv has each window, and each bedGraph a track.",
        _scale(facts),
    ]
    if facts.get("by_density"):
        paragraphs.append(
            "It is not known which bases gave the SNPs, so a want of them is not read as a young time. A pair is "
            "young where it differs at few of the SNPs that there are, and a stretch with hardly any is masked."
            + " If the file was not thinned, give `accessible`, which shows complete sweeps better."
            * (not facts["thinned"])
        )
    elif facts["thinned"]:
        paragraphs.append(
            "With so few samples, the SNPs must be taken to be thinned evenly. Where more were lost, as after pruning "
            "by LD, times are too young, so hold the candidates against the file as it was called."
        )
    if not facts["polarised"]:
        paragraphs.append("Ancestral alleles were not known, so minor alleles were used. The intervals allow for that.")
    if not facts["phased"] and len(facts["populations"]) > 1:
        paragraphs.append("Coalescence between populations needs phase, so there is no between.tsv.")
    return Section("Times of coalescence", paragraphs)


def _histories(folder: Path, facts: dict[str, Any], n_windows: int) -> list[Section]:
    history, is_relative = read_table(folder / "history.tsv"), facts["unit"] == "relative"
    if history.empty:
        return []
    source = "each individual's own two haplotypes" if facts["history_within_individuals"] else "pairs of haplotypes"
    paragraphs = [
        f"From {source}. A size is half the inverse of the rate of coalescence, so structure raises it, and "
        "inbreeding and selection lower it."
    ]
    if n_windows < FEW_WINDOWS:
        paragraphs.append("These data are short, so this is the history of the region, with any sweep that it had.")
    band = "The band is a 90% interval. Epochs that the data hardly tell are left out here"
    figures = [Plot("size_history", plots.sizes(history, is_relative), f"{band}, and are in history.tsv.")]
    if (folder / "between.tsv").exists() and (table := read_table(folder / "between.tsv"))["relative_rate"].any():
        meaning = "The rate between two populations over the mean of the rates within them: 1 while they were one"
        figures.append(Plot("between", plots.between(table, is_relative), f"{meaning}. between.tsv has all epochs."))
    return [Section("Size history", paragraphs, plots=figures)]


def _scan(
    close_up: Path, i: int, name: str, facts: dict[str, Any], windows: pd.DataFrame, candidates: pd.DataFrame
) -> Section:
    is_relative, suffix = facts["unit"] == "relative", f"_{i + 1}" if name else ""
    bound = number(facts["recent"][column_name("share_recent", name)])
    meaning = (
        f"A score is the log of how many times younger than usual the younger half of the pairs is, over {SMOOTHED} "
        f"windows. A pair is recent under {bound}, the genome's 5th percentile. Ranks are not tests: some "
        "regions lead even with no selection, most of all where recombination is rare. candidates.bed has more."
    )
    rows = [
        (
            row["rank"],
            _place(row),
            row["score"],
            row["share_recent"],
            row["tmrca_median"],
            row["n_unseen"],
            _genes(row["genes"]),
        )
        for row in candidates[:LISTED].to_dict("records")
    ]
    table = pd.DataFrame(
        rows, columns=["rank", "region", "score", "share recent", "median TMRCA", "bases unseen", "genes"]
    )
    tracks = "The share of pairs that is recent, and the time of the median pair. The best candidates are shaded."
    figures = [Plot(f"recent_coalescence{suffix}", plots.scan(windows, name, candidates, is_relative), tracks)]
    if close_up.exists():
        caption = (
            "Around the best candidate, which the bar marks. Each row is a pair, sorted by its time at the peak. "
            "A sweep shows as a dark block. Grey has no estimate."
        )
        with np.load(close_up) as shown:
            figures.append(Plot(f"pairs_by_position{suffix}", plots.close_up(shown, is_relative), caption))
    tables = [table if table["genes"].any() else table.drop(columns="genes")] if rows else []
    return Section("Recent coalescence" + (f" in {name}" if name else ""), [meaning], tables=tables, plots=figures)


def _place(row: dict[str, Any]) -> str:
    return f"{row['chrom']}:{row['start'] + 1:,}-{row['end']:,}"


def _genes(symbols: object, most: int = LISTED_GENES) -> str:
    listed = symbols.split(",") if isinstance(symbols, str) else []
    return ", ".join(listed[:most]) + (f" and {len(listed) - most} more" if len(listed) > most else "")
