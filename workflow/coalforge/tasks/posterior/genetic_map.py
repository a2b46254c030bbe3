"""A genetic map from the windows' rates of recombination."""

from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

import numpy as np
import pandas as pd

from coalforge.core import files, places
from coalforge.core.priors import Prior
from coalforge.tasks.windows import Window

if TYPE_CHECKING:
    from coalforge.genomes.genome import Genome

# Across more windows' worth of hidden bases than this, linkage is lost whatever the rate.
LONGEST_BRIDGED = 20
BINS, ROUNDS = 40, 50


def lay_windows(genome: "Genome", length: int, step: int) -> pd.DataFrame:
    """Windows of `length` visible bases, `step` of them apart. So a hole lies within windows, as a hotspot would."""
    visible = genome.visible
    long_holes = np.flatnonzero(visible[1:, 0] - visible[:-1, 1] > LONGEST_BRIDGED * length)
    found = [places.NOTHING]
    for run in np.split(visible, long_holes + 1):
        if (last := places.n_bases(run) - length) >= 0:
            starts = np.append(np.arange(0, last, step), last)
            found.append(places.after_bases(run, np.column_stack([starts, starts + length])))
    edges = np.concatenate(found)
    start, end = places.position(edges).T
    chrom = pd.Categorical.from_codes(places.contig(edges[:, 0]), genome.packed.contigs)
    status = np.where(end - start - length > LONGEST_BRIDGED * length, "masked", "ok")
    return pd.DataFrame({"chrom": chrom, "start": start, "end": end, "status": pd.Categorical(status)})


class WindowRates:
    """Gathers the posteriors of windows of `length` visible bases."""

    def __init__(self, priors: dict[str, Prior], length: int):
        self.prior, self.column = priors["recombination_rate"], list(priors).index("recombination_rate")
        self.length = length
        self.places: list[tuple] = []
        self._counts: list[np.ndarray] = []

    def add(self, windows: list[Window], draws: np.ndarray) -> np.ndarray:
        """Returns the draws with each window's crossovers spread over all its bases, the hidden ones too."""
        for window, own in zip(windows, draws, strict=True):
            counts, _ = np.histogram(self.prior.cdf(own[:, self.column]), BINS, (0, 1))
            self._counts.append(counts.astype(np.uint16))
            self.places.append(window[:3])
            own[:, self.column] *= self.length / (window.end - window.start)
        return draws

    def table(self) -> pd.DataFrame:
        """`chrom start end rate`, with the posterior means under the distribution of rates that this genome has.

        Under the simulations' wide prior they would be too high. That distribution is fitted by EM (empirical Bayes).
        """
        likelihoods, weights = np.array(self._counts, np.float32), np.ones(BINS, np.float32)
        for _ in range(ROUNDS):
            weights = weights * (likelihoods.T @ (1 / (likelihoods @ weights))) + 0.5
        rates = self.prior.quantile((np.arange(BINS) + 0.5) / BINS).astype(np.float32)
        means = likelihoods @ (weights * rates) / (likelihoods @ weights)
        table = pd.DataFrame(self.places, columns=["chrom", "start", "end"])
        return table.assign(rate=means * (self.length / (table["end"] - table["start"])))


def write_maps(folder: Path, name: str, windows: pd.DataFrame) -> None:
    """One HapMap file of all contigs, and Relate's form for each. `windows` have `chrom start end rate`."""
    with files.atomic(folder / name) as draft, draft.open("w", encoding="utf-8", newline="") as hapmap:
        hapmap.write("Chromosome\tPosition(bp)\tRate(cM/Mb)\tMap(cM)\n")
        for chrom, own in windows.groupby("chrom", sort=False):
            edges, rates = contig_map(own)
            cm = np.append(0, np.cumsum(100 * rates * np.diff(edges)))
            table = pd.DataFrame({"pos": edges + 1, "COMBINED_rate": np.append(rates * 1e8, 0), "Genetic_Map": cm})
            relate = table.to_csv(sep=" ", index=False, float_format="%.9g")
            files.write_text(folder / "relate" / f"{quote(str(chrom), safe='')}.txt", relate)
            table.insert(0, "chrom", chrom)
            table.to_csv(hapmap, sep="\t", index=False, header=False, float_format="%.9g")


def contig_map(windows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Positions, and the rates between them: the mean of the windows there, or of the contig where there is none."""
    edges = np.unique(windows[["start", "end"]])
    first, stop = np.searchsorted(edges, windows["start"]), np.searchsorted(edges, windows["end"])
    steps = places.ranges(first, stop)
    counts = np.bincount(steps, minlength=len(edges) - 1)
    rates = np.bincount(steps, np.repeat(windows["rate"].to_numpy(), stop - first)) / np.maximum(counts, 1)
    return edges, np.where(counts > 0, rates, np.average(rates, weights=np.diff(edges) * (counts > 0)))
