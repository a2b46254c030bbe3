"""SNP statistics that look a bounded distance from a site."""

from collections.abc import Iterator

import numpy as np

from coalforge.stats.family import Options, SnpFamily, Spans
from coalforge.tools.scan.contigs import Contigs, Piece

FEWEST_SITES_IN_REGION = 300


def along(contigs: Contigs, family: SnpFamily, flank_radius: int) -> Iterator[Piece]:
    names, regions = [statistic.name for statistic in family.statistics], family.statistics[0].tiling
    margin = 0 if regions else flank_radius
    for chrom in contigs.with_sites(names[0]):
        totals, (lowest, highest) = contigs.totals[chrom], contigs.genome.spans[chrom]
        options = Options(flank_radius=flank_radius, density=totals.n_sites / totals.length)
        size = regions.size if regions else highest
        for start, end in _parts(contigs.stretches(chrom), size):
            origin = max(start - margin, lowest)
            h = contigs.complete(chrom, origin, min(end + margin, highest))
            if regions and h.n_sites < FEWEST_SITES_IN_REGION:
                continue
            [values] = family.compute(h, Spans.of(h, [0, h.sequence_length]), options)
            own = slice(*np.searchsorted(h.positions, [start - origin, end - origin]))
            places = {"position": origin + h.positions[own] + 1, **contigs.frequency_column(h.derived_counts()[own])}
            yield Piece(chrom, places, dict(zip(names, values[:, own], strict=True)))


def _parts(stretches: list[tuple[int, int]], size: int) -> list[tuple[int, int]]:
    return [(at, min(at + size, end)) for start, end in stretches for at in range(start, end, size)]
