"""How well a VCF's windows fit the simulations: the verdict of `fit.json`, and the column `fit_p`."""

from array import array
from pathlib import Path

import numpy as np
import pandas as pd

from coalforge.core import files
from coalforge.datasets.extremes import Gap
from coalforge.genomes.windows import covered_bases
from coalforge.tasks.card import Card
from coalforge.tasks.windows import Extracted, Window
from coalforge.trust.causes import lost_sites
from coalforge.trust.reference import Reference
from coalforge.trust.summaries import SUMMARIES
from coalforge.trust.verdict import judge

WINDOW_SUMMARIES = ".summaries.npy"
MOST_LOST_SITES = 0.04


class Fit:
    """It is judged from the windows' labels alone, so it is known before any of them is predicted.

    Attributes:
        summaries: of the windows that can be predicted, in order along the genome.
    """

    def __init__(self, reference: Reference, windows: Extracted, card: Card):
        places, self.summaries = _summarised(windows)
        fit_p = reference.fit_p(self.summaries)
        fit_p[reference.has_hole(places[list(Gap._fields)].to_numpy(float))] = 1 / (1 + len(reference.summaries))
        n_independent = covered_bases(places) / (places["end"] - places["start"]).max() if len(places) else 0
        self.verdict = judge(reference, self.summaries, n_independent, fit_p)
        # Lost sites pass for a lower mutation rate, which no summary can tell from the real thing.
        share, simulated = windows.genome.unknown_ancestral_rate, card.observation["unknown_ancestral_rate"]
        if abs(share - simulated) > MOST_LOST_SITES:
            self.verdict |= {"mismatch": True, "causes": [*self.verdict["causes"], lost_sites(share, simulated)]}
        places = places.assign(middle=(places["start"] + places["end"]) / 2, fit_p=fit_p).sort_values("middle")
        self._by_contig = {
            chrom: (own["middle"].rolling(2).mean().to_numpy()[1:], own["fit_p"].to_numpy())
            for chrom, own in places.groupby("chrom")
        }

    def p(self, row: Window) -> float:
        """That of the window whose middle is nearest: the row's own, or the block that it lies in."""
        borders, fit_p = self._by_contig[row.chrom]
        return fit_p[borders.searchsorted((row.start + row.end) / 2)]

    def save(self, folder: Path) -> None:
        files.write_json(folder / "fit.json", self.verdict)
        np.save(folder / WINDOW_SUMMARIES, self.summaries[:: len(self.summaries) // 5000 + 1])


def _summarised(windows: Extracted) -> tuple[pd.DataFrame, np.ndarray]:
    """The `chrom`, `start`, `end` and `Gap` of the windows that can be predicted, sorted, and their summaries."""
    places, values = [], array("d")
    for labels in windows.labels():
        if labels["status"] == "ok":
            chrom, start, end = labels["chrom"], labels["start"], labels["end"]
            places.append((chrom, start, end, *Gap.of(labels, end - start)))
            values.extend(labels["summaries"])
    table = pd.DataFrame(places, columns=["chrom", "start", "end", *Gap._fields]).sort_values(["chrom", "start"])
    return table, np.reshape(values, (-1, len(SUMMARIES)))[table.index]
