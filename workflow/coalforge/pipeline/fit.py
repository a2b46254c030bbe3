"""Adding the verdict on the fit to a prediction: `fit.json`, and the column `fit_p`."""

from array import array
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from coalforge.core import files
from coalforge.tasks.card import Card
from coalforge.tasks.tables import write_table
from coalforge.tasks.windows import Extracted
from coalforge.trust.causes import lost_sites
from coalforge.trust.reference import Reference
from coalforge.trust.summaries import SUMMARIES
from coalforge.trust.verdict import judge

WINDOW_SUMMARIES = ".summaries.npy"
MOST_LOST_SITES = 0.04


def summarised_windows(windows: Extracted) -> tuple[pd.DataFrame, np.ndarray]:
    """The `chrom`, `start` and `end` of the windows that can be predicted, sorted, and their summaries."""
    places, values = [], array("d")
    for labels in windows.labels():
        if labels["status"] == "ok":
            places.append((labels["chrom"], labels["start"], labels["end"]))
            values.extend(labels["summaries"])
    table = pd.DataFrame(places, columns=["chrom", "start", "end"]).sort_values(["chrom", "start"])
    return table, np.reshape(values, (-1, len(SUMMARIES)))[table.index]


def n_independent(places: pd.DataFrame) -> float:
    """The bases that the windows cover, in lengths of a window."""
    if places.empty:
        return 0
    reached = places.groupby("chrom")["end"].cummax().groupby(places["chrom"]).shift(fill_value=0)
    added = (places["end"] - np.maximum(places["start"], reached)).clip(lower=0)
    return float(added.sum() / (places["end"] - places["start"]).max())


def assess(reference: Reference, windows: Extracted, card: Card) -> tuple[dict[str, Any], pd.DataFrame, np.ndarray]:
    """The verdict, the places of the windows with their `fit_p`, and their summaries."""
    places, summaries = summarised_windows(windows)
    fit_p = reference.fit_p(summaries)
    verdict = judge(reference, summaries, n_independent(places), fit_p)
    # Lost sites pass for a lower mutation rate, which no summary can tell from the real thing.
    sites = windows.genome.site_counts
    unknown = sites["dropped"].get("ancestral_unknown", 0)
    share, simulated = unknown / (unknown + sites["kept"]), card.observation["unknown_ancestral_rate"]
    if abs(share - simulated) > MOST_LOST_SITES:
        verdict |= {"mismatch": True, "causes": [*verdict["causes"], lost_sites(share, simulated)]}
    return verdict, places.assign(fit_p=fit_p), summaries


def add_fit(folder: Path, reference: Reference, windows: Extracted, card: Card) -> None:
    verdict, places, summaries = assess(reference, windows, card)
    files.write_json(folder / "fit.json", verdict)
    np.save(folder / WINDOW_SUMMARIES, summaries[:: len(summaries) // 5000 + 1])
    places = places.assign(middle=places["start"] + places["end"]).sort_values("middle")
    by_contig = dict(list(places.groupby("chrom")))

    def with_fit_p(part: pd.DataFrame) -> pd.DataFrame:
        """A row takes the value of the window whose middle is nearest: its own, or the block that it lies in."""
        middles, values = (part["start"].astype(int) + part["end"].astype(int)).to_numpy(), np.full(len(part), np.nan)
        for chrom, rows in part.groupby("chrom").indices.items():
            if (own := by_contig.get(chrom)) is not None:
                known = own["middle"].to_numpy()
                values[rows] = own["fit_p"].to_numpy()[np.searchsorted((known[1:] + known[:-1]) / 2, middles[rows])]
        part.insert(part.columns.get_loc("status") + 1, "fit_p", np.where(part["status"] == "ok", values, np.nan))
        return part

    table = folder / "predictions.tsv"
    with pd.read_csv(table, sep="\t", dtype=str, keep_default_na=False, chunksize=20_000) as parts:
        write_table(table, map(with_fit_p, parts))
