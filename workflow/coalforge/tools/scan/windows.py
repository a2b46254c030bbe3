"""Statistics in windows of a number of bases, or of a number of sites."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np
from tqdm import tqdm

from coalforge.haplotypes import Haplotypes
from coalforge.io.masks import MIN_ACCESSIBLE
from coalforge.stats import catalogue, lassi, raisd
from coalforge.stats.family import Spans, Tiling, WindowFamily
from coalforge.tools.scan import contigs as stretches
from coalforge.tools.scan.contigs import Contigs, Piece


def of_family(contigs: Contigs, family: WindowFamily, tiling: Tiling) -> Iterator[Piece]:
    names = [statistic.name for statistic in family.statistics]
    if tiling.unit == "bases":
        return _in_bases(contigs, family, names, tiling)
    return (
        Piece(chrom, places, dict(zip(names, family.compute(h, spans), strict=True)))
        for chrom, h, spans, places in _site_windows(contigs, tiling, names[0])
    )


def _in_bases(contigs: Contigs, family: WindowFamily, names: list[str], tiling: Tiling) -> Iterator[Piece]:
    genome = contigs.genome
    table = genome.windows(tiling.size, tiling.step)
    key = table[["chrom"]].assign(stretch=table["start"] // stretches.STRETCH)
    edges = [*np.flatnonzero((key != key.shift()).any(axis=1)), len(table)]
    for first, stop in tqdm(list(itertools.pairwise(edges)), names[0], unit="stretch", leave=False, disable=None):
        rows = table.iloc[first:stop]
        chrom, intervals = rows["chrom"].iloc[0], rows[["start", "end"]].to_numpy()
        status = rows["status"].replace("outside_map", "ok").to_numpy(object, copy=True)
        ok = status == "ok"
        n_snps, values = np.zeros(len(rows), np.int64), np.full((len(names), len(rows)), np.nan)
        if ok.any():
            origin = intervals[ok].min()
            h = contigs.region(chrom, origin, intervals[ok].max())
            h = h if family.reads_missing else catalogue.complete_sites(h)
            spans = Spans.of(h, intervals[ok] - origin)
            n_snps[ok], values[:, ok] = spans.stop - spans.first, family.compute(h, spans)
            status[ok] = np.where(spans.below(MIN_ACCESSIBLE), "no_data", "ok")
        status[(status == "ok") & (n_snps < genome.settings.min_snps_per_window)] = "too_few_snps"
        places = {"start": intervals[:, 0], "end": intervals[:, 1], "n_snps": n_snps, "status": status}
        yield Piece(chrom, places, dict(zip(names, values, strict=True)))


def _site_windows(
    contigs: Contigs, tiling: Tiling, label: str
) -> Iterator[tuple[str, Haplotypes, Spans, dict[str, np.ndarray]]]:
    """Whole windows of complete sites. A stretch is read from the first site of the window that is due."""
    for chrom in contigs.with_sites(label):
        origin, skipped = contigs.genome.spans[chrom][0], 0
        for _, end in contigs.stretches(chrom):
            h = contigs.complete(chrom, origin, end)
            first = np.arange(skipped, h.n_sites - tiling.size + 1, tiling.step)
            if len(first):
                low, high = h.positions[first], h.positions[first + tiling.size - 1] + 1
                spans = Spans.of(h, np.column_stack([low, high]))._replace(first=first, stop=first + tiling.size)
                places = {
                    "position": origin + h.positions[first + tiling.size // 2] + 1,
                    "start": origin + low,
                    "end": origin + high,
                    "n_snps": np.full(len(first), tiling.size),
                    "status": np.where(spans.below(MIN_ACCESSIBLE), "masked", "ok"),
                }
                yield chrom, h, spans, places
            due = skipped + len(first) * tiling.step
            advance = int(h.positions[due]) if due < h.n_sites else end - origin
            origin, skipped = origin + advance, due - int(np.searchsorted(h.positions, advance))


def _lassi(contigs: Contigs, tiling: Tiling) -> Iterator[Piece]:
    """The first pass finds the genome's mean spectrum."""

    def spectra() -> Iterator[tuple[str, dict[str, np.ndarray], np.ndarray]]:
        for chrom, h, spans, places in _site_windows(contigs, tiling, "lassi"):
            yield chrom, places, lassi.truncated_spectra(h, spans.first, tiling.size, lassi.CLASSES)

    total = np.zeros(lassi.CLASSES)
    for _, places, rows in spectra():
        total += rows[places["status"] == "ok"].sum(axis=0)
    for chrom, places, rows in spectra() if total.any() else ():
        t, m = lassi.likelihood_ratios(rows, total / total.sum(), contigs.n_haplotypes)
        yield Piece(chrom, places, {"m": m, "lassi": t})


def _raisd(contigs: Contigs, tiling: Tiling) -> Iterator[Piece]:
    for chrom, h, spans, places in _site_windows(contigs, tiling, "raisd"):
        totals = contigs.totals[chrom]
        values = raisd.factors(h, spans.first, tiling.size, totals.n_sites / totals.spread)
        places["position"] += values.pop("position") - h.positions[spans.first + tiling.size // 2]
        values["raisd"] = values.pop("mu_total")
        yield Piece(chrom, places, values)


COMPOSITES: dict[str, Callable[[Contigs, Tiling], Iterator[Piece]]] = {"lassi": _lassi, "raisd": _raisd}
