"""How well a VCF's windows fit the simulations: the verdict of `fit.json`, and the column `fit_p`."""

import dataclasses
from array import array
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from coalforge.core import files
from coalforge.core.errors import InputError
from coalforge.genomes.windows import covered_bases
from coalforge.tasks.sweeps.population import SHORT
from coalforge.tasks.windows import Extracted, Window
from coalforge.trust.reference import Reference
from coalforge.trust.summaries import SUMMARIES
from coalforge.trust.verdict import judge

WINDOW_SUMMARIES = ".summaries.npy"
REMEDIES = {
    "masked": "Too little of each was seen. Check that `accessible` lists the bases to keep. Features that cannot "
    "make up for hidden bases must be trained with the mask, as `observation.accessible`",
    "no_data": "They lie beyond the VCF's records. Check the contigs and the genome build of `windows`",
    "too_few_snps": "Use longer windows, or lower `min_snps_per_window` or the simulator's `min_snps`",
    "outside_map": "Give a `recombination_map` that covers them, in the VCF's genome build",
    "short": "The contigs are too short for the simulated `sequence_length`",
    "undefined_features": "Raise the processor's `max_undefined`, or use larger `windows` in it",
    "low_recombination": "Lower the processor's `min_rate`",
}


class Fit:
    """It is judged from the windows' labels alone, so it is known before any of them is predicted.

    Attributes:
        summaries: of the windows that can be predicted, in order along the genome.
    """

    def __init__(self, reference: Reference, windows: Extracted, has_null: bool = False):
        """`has_null` is for sweeps that are called against neutral twins of the genome, which bear more."""
        places, self.summaries = _summarised(windows)
        fit_p = reference.fit_p(self.summaries)
        bases = covered_bases(places)
        length = windows.genome.use.sequence_length
        assert length is not None
        n_independent = max(bases / length, 1)
        if has_null and bases < SHORT:  # which a sweep may fill
            reference = dataclasses.replace(reference, neutral=np.ones_like(reference.neutral))
        self.verdict = judge(reference, self.summaries, n_independent, fit_p, has_null)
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
    """The `chrom`, `start` and `end` of the windows that can be predicted, sorted, and their summaries."""
    places, values, statuses = [], array("d"), Counter[str]()
    for labels in windows.labels():
        statuses[labels["status"]] += 1
        if labels["status"] == "ok":
            places.append((labels["chrom"], labels["start"], labels["end"]))
            values.extend(labels["summaries"])
    require_a_window(statuses)
    table = pd.DataFrame(places, columns=["chrom", "start", "end"]).sort_values(["chrom", "start"])
    return table, np.reshape(values, (-1, len(SUMMARIES)))[table.index]


def require_a_window(statuses: Counter[str]) -> None:
    if not statuses["ok"]:
        counts = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
        remedy = "".join(f". {REMEDIES[status]}" for status, _ in statuses.most_common(1) if status in REMEDIES)
        raise InputError(f"no window could be predicted: {counts or 'there is none'}{remedy}")
