"""A genome's contigs, a stretch at a time. Short ones come many at once, laid end to end."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from coalforge.core import places
from coalforge.genomes.genome import Genome
from coalforge.haplotypes import Haplotypes
from coalforge.io import masks
from coalforge.stats import scale
from coalforge.stats.family import Spans
from coalforge.stats.imputation import imputed

STRETCH = 2_000_000
# The window for human sequence. Others hold within so many sites, and a usual contig holds so many windows.
WINDOW, SITES_IN_WINDOW, WINDOWS_IN_CONTIG = 100_000, (10, 1_000), 10
# Missing calls are imputed within fixed tiles of about so many sites, so that no call depends on the stretch.
SITES_IN_TILE = 2_000


class Sheet(NamedTuple):
    """Rows: the contig of each or of all, the columns that say where they are, and those of values."""

    chrom: str | np.ndarray
    places: dict[str, np.ndarray]
    values: dict[str, np.ndarray]


class Bundle(NamedTuple):
    """Whole contigs as one region. `contigs` are their numbers, and `loci` where each lies in `h`."""

    h: Haplotypes
    contigs: np.ndarray
    loci: Spans


class Contigs:
    """Contigs go by their numbers. Their sites come as genotypes unless all have phase, and by the major allele unless
    all have an ancestor. If the genome's use is for `most` calls, the rest are imputed.

    Attributes:
        lengths: the bases of each that were seen.
        spreads: those from its first site to its last.
        spacing: the mean distance between sites, in bases that were seen.
        samples: a region without sites.
    """

    def __init__(self, genome: Genome):
        self.genome = genome
        self.n_haplotypes = len(genome.selection.haplotype_populations)
        self.names = np.array(genome.packed.contigs, object)
        self.spans = places.position(genome.extents)
        self.lengths = masks.covered(genome.visible, *genome.extents.T)
        self.spreads = masks.covered(genome.visible, *genome.site_bounds.T) + 1
        n_steps = genome.n_sites - 1
        self.spacing = max(float((self.spreads - 1)[n_steps > 0].sum() / max(n_steps[n_steps > 0].sum(), 1)), 1.0)
        self.long_step = scale.long_step(self.spacing)
        self.phased = genome.use.phase or genome.is_phased()
        no_sites = np.empty((0, self.n_haplotypes))
        populations, ploidy = genome.selection.haplotype_populations, genome.selection.ploidy
        self.samples = Haplotypes(no_sites, [], populations=populations, ploidy=ploidy, phased=self.phased)

    def usual_window(self) -> int:
        """In bases."""
        sizes = np.sort(np.diff(self.spans).ravel())
        usual_contig = sizes[np.searchsorted(sizes.cumsum(), sizes.sum() / 2)]
        fewest, most = np.multiply(SITES_IN_WINDOW, self.spacing)
        return scale.rounded(max(fewest, min(WINDOW, most, usual_contig / WINDOWS_IN_CONTIG)))

    def joined(self, intervals: np.ndarray) -> Haplotypes:
        h = self.genome.joined(intervals).replace(phased=self.phased)
        if self.imputes and h.missing is not None:
            h = h.replace(alleles=self._imputed(intervals).alleles, missing=None)
        return h if h.polarised else h.by_major_allele().replace(polarised=False)

    @property
    def imputes(self) -> bool:
        return self.genome.use.calls == "most"

    def _imputed(self, intervals: np.ndarray) -> Haplotypes:
        """The sites of these intervals, from the whole tiles that they touch."""
        size = int(SITES_IN_TILE * self.spacing)
        first, last = places.position(intervals - [0, 1]).T // size
        numbers = np.repeat(places.contig(intervals[:, 0]), last + 1 - first)
        starts = np.unique(places.of(numbers, size * places.ranges(first, last + 1)))
        h = self.genome.joined(np.column_stack([starts, starts + size])).replace(phased=self.phased)
        tiles, offsets = np.divmod(h.positions, size)
        edges = np.searchsorted(tiles, np.arange(len(starts) + 1))
        return imputed(h, edges, masks.contains(intervals, starts[tiles] + offsets))

    def each(self, label: str, fewest_sites: int = 1) -> Iterator[int | Bundle]:
        """Those with enough sites, in order: the number of a long one, or a bundle of short ones."""
        chosen = np.flatnonzero(self.genome.n_sites >= fewest_sites)
        sizes = np.diff(self.spans[chosen]).ravel()
        is_long = sizes > STRETCH // 2
        opens = is_long | np.roll(is_long, 1) | (np.diff(np.cumsum(sizes) // STRETCH, prepend=-1) > 0)
        firsts = np.flatnonzero(opens)
        for first, group in tqdm(
            list(zip(firsts, np.split(chosen, firsts[1:]), strict=False)), label, leave=False, disable=None
        ):
            if is_long[first]:
                yield int(group[0])
                continue
            h, ends = self.joined(self.genome.extents[group]), np.cumsum(sizes[first : first + len(group)])
            yield Bundle(h, group, Spans.of(h, np.column_stack([np.append(0, ends[:-1]), ends])))

    def stretches(self, contig: int) -> list[tuple[int, int]]:
        start, end = self.spans[contig].tolist()
        return [(at, min(at + STRETCH, end)) for at in range(start, end, STRETCH)]

    def region(self, contig: int, start: int, end: int) -> Haplotypes:
        return self.joined(places.of(contig, [[start, end]]))

    def origins(self, bundle: Bundle) -> np.ndarray:
        """For each contig of a bundle, what turns a position there into its own."""
        return self.spans[bundle.contigs, 0] - bundle.loci.start

    def places_of_sites(self, bundle: Bundle) -> tuple[np.ndarray, np.ndarray]:
        """The contig of each site, and its position there."""
        sizes = bundle.loci.stop - bundle.loci.first
        return np.repeat(self.names[bundle.contigs], sizes), bundle.h.positions + np.repeat(self.origins(bundle), sizes)

    def site_columns(self, positions: np.ndarray, h: Haplotypes) -> dict[str, np.ndarray]:
        """For the sites of `h`, which have these zero-based positions."""
        derived, called = h.derived_counts(), h.called_counts()
        daf = derived / called if self.genome.polarised else np.full(h.n_sites, np.nan)
        return {"position": positions + 1, "daf": daf, "maf": np.minimum(derived, called - derived) / called}
