"""A genome as it was seen: its windows, and the haplotypes of any stretch."""

import functools
import logging
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from coalforge.core import files, places
from coalforge.core.errors import InputError
from coalforge.datasets.chunks import read_chunk
from coalforge.genomes import account, windows
from coalforge.genomes.hiding import REASONS
from coalforge.genomes.packed import Packed
from coalforge.genomes.phase import broken_phase
from coalforge.genomes.settings import GenomeSettings, Selection, Use
from coalforge.haplotypes import Haplotypes
from coalforge.haplotypes.region import bases_before
from coalforge.io import masks
from coalforge.io.bed import read_windows
from coalforge.io.contigs import ByContig
from coalforge.io.genetic_map import GeneticMap, Points, read_genetic_map
from coalforge.io.text import some

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

STATUSES = ["ok", "masked", "no_data", "outside_map", "short"]
_OK, _MASKED, _NO_DATA, _OUTSIDE_MAP, _SHORT = range(len(STATUSES))
_WINDOWS_AT_ONCE = 500_000


class Genome:
    """Packed files, and the account of them that `take_account` wrote. Coordinates are zero-based and half-open.

    Attributes:
        spans: the stretch of each contig that has data, in the files' order. `extents` holds them as places.
        hidden: for each reason, the places that were not seen. `visible` is what is left of `extents`.
        n_sites, site_bounds: for each contig, its sites, and the places of its first and last.
        seen_share: of the visible bases, the share that was seen, by a number given as `accessible`.
        samples: in the order of their haplotypes.
    """

    def __init__(self, settings: GenomeSettings, packed: Packed, path: Path):
        _, summary, arrays = next(read_chunk(path, 0, 1))
        files.require_format(path, summary["format"], account.FORMAT)
        self.settings, self.packed, self._path = settings, packed, path
        self.selection, self.use = Selection.parse(summary["selection"]), Use(**summary["use"])
        counters = {name: Counter(summary["tally"][name]) for name in ("records", "lost")}
        self.tally = account.Tally(**summary["tally"] | counters)
        self.samples = self.selection.samples
        self.source = settings.vcf[0] if len(settings.vcf) == 1 else settings.vcf[0].parent
        self.extents, self.n_sites, self.site_bounds = arrays["spans"], arrays["n_sites"], arrays["site_bounds"]
        self.spans = dict(zip(packed.contigs, map(tuple, places.position(self.extents).tolist()), strict=True))
        self.hidden = {reason: arrays[reason] for reason in REASONS}
        self._unseen = places.union(*self.hidden.values())
        self._holes = np.asfortranarray(places.without(self._unseen, self.hidden["masked"]))
        self.visible = np.asfortranarray(places.without(self.extents, self._unseen))
        self._beyond, self._pages, self._specimen = arrays.get("beyond"), arrays["pages"], arrays["specimen"]
        self._page = functools.lru_cache(maxsize=2)(self._read_page)
        self._numbers = ByContig(self.source, {name: i for i, name in enumerate(packed.contigs)})
        self._map = None
        if settings.recombination_map and self.use.genetic_map:
            self._map = read_genetic_map(settings.recombination_map)
        self.seen_share = 1.0
        if isinstance(settings.accessible, float):
            stated = settings.accessible * places.n_bases(self.extents)
            self.seen_share = min(1.0, stated / max(places.n_bases(self.visible), 1))
        self.polarised = self.selection.ancestral is not None and not self.tally.unpolarised

    @property
    def site_counts(self) -> dict[str, Any]:
        """Records `read` and `kept`, and `dropped` as a mapping from reason to count."""
        return {"read": self.tally.records.total(), "kept": self.tally.kept, "dropped": self.tally.dropped}

    @property
    def missing_rate(self) -> float:
        """The share of missing calls at the sites that were kept."""
        return self.tally.missing_alleles / max(self.tally.kept * len(self.selection.haplotype_populations), 1)

    @property
    def lost_rate(self) -> float:
        """The share of the real SNPs in the visible bases that is not among the sites."""
        lost = self.tally.lost.total()
        return 1 - self.seen_share * (1 - lost / max(lost + self.tally.kept, 1))

    @property
    def knows_callable(self) -> bool:
        """Whether the user or the files say which bases could have given a SNP."""
        return self.settings.accessible is not None or self.packed.is_simulated or not self.tally.variants_only

    def specimen(self) -> Haplotypes:
        """SNPs from all over the genome, whether or not they have all calls and an ancestor."""
        return self._haplotypes(self._specimen, np.arange(len(self._specimen)), len(self._specimen))

    def n_visible(self, chrom: str, start: int, end: int) -> int:
        return places.n_bases(places.within(places.of(self.number(chrom), [[start, end]]), self.visible))

    def in_holes(self, chrom: str, starts: Any, ends: Any) -> np.ndarray:
        """The bases of each window that are hidden, though the mask keeps them."""
        edges = places.of(self.number(chrom), np.array([starts, ends]))
        return masks.covered(masks.cut(self._holes, edges.min(), edges.max()), *(edges - edges.min()))

    def number(self, chrom: str) -> int:
        """That of a contig, in its places."""
        if (name := self._numbers.name_for(chrom)) is None:
            raise InputError(self._numbers.lacks(chrom))
        return self._numbers[name]

    def windows(self, length: int, step: int) -> "pd.DataFrame":
        """`chrom`, `start`, `end` and `status` of the rows of the BED file, or else of tiles. Names are the VCF's.

        The status is `ok`; `masked` if under half was seen; `no_data` if the window is empty or has accessible
        bases beyond the contig's span; `outside_map`; or `short` for the stub of a tiling, which was not simulated.
        """
        import pandas as pd

        path = self.settings.windows
        found = read_windows(path) if path else windows.tile(self.spans, length, step)
        simulated = None if self.settings.windows_of_any_length else self.use.sequence_length
        if path:
            windows.require_shared(path, found.contigs, self._numbers)
            if simulated:
                windows.check_lengths(path, found, simulated, ByContig(self.source, self.packed.declared))
        names = [n if n in self.packed.declared else self._numbers.name_for(n) or n for n in found.contigs]
        if absent := [name for name in names if name not in self._numbers]:
            log.warning("%s: the VCF has no record on %s, so their windows are no_data", path, some(absent))
        numbers = np.array([self._numbers.get(name, -1) for name in names], np.int64)
        status = np.full(len(found.start), _NO_DATA, np.int8)
        for first in range(0, len(status), _WINDOWS_AT_ONCE):
            rows = first + np.flatnonzero(numbers[found.contig[first : first + _WINDOWS_AT_ONCE]] >= 0)
            edges = np.column_stack([found.start[rows], found.end[rows]])
            status[rows] = self._status(places.of(numbers[found.contig[rows], None], edges))
        if path and simulated:
            status[(status == _OK) & (found.end - found.start < simulated)] = _SHORT
        codes, distinct = pd.factorize(np.array(names, object))
        columns = {
            "chrom": pd.Categorical.from_codes(codes.astype(found.contig.dtype)[found.contig], distinct),
            "start": found.start,
            "end": found.end,
            "status": pd.Categorical.from_codes(status, STATUSES),
        }
        return pd.DataFrame(columns, copy=False)

    def _status(self, intervals: np.ndarray) -> np.ndarray:
        start, end = intervals.T
        beyond = end - start - masks.covered(self.extents, start, end)
        if self._beyond is not None:
            beyond = masks.covered(self._beyond, start, end)
        status = np.where((beyond > 0) | (start == end), _NO_DATA, _OK)
        status[masks.covered(self.visible, start, end) + beyond < masks.MIN_ACCESSIBLE * (end - start)] = _MASKED
        if self._map is not None:
            ok = np.flatnonzero(status == _OK)
            ok = ok[np.argsort(start[ok], kind="stable")]
            status[ok[np.isnan(self._centimorgans(intervals[ok])).any(axis=1)]] = _OUTSIDE_MAP
        self._require_phase(intervals[status == _OK])
        return status

    def is_phased(self, intervals: np.ndarray | None = None) -> bool:
        """Whether each of these intervals of places, or else each contig, has one unbroken phase."""
        intervals = self.extents if intervals is None else intervals
        return not self.tally.unphased and self.packed.breaks.inside(intervals) is None

    def _require_phase(self, intervals: np.ndarray) -> None:
        """Refuse a break of phase within one of them, if phase is needed."""
        if self.use.phase and (pair := self.packed.breaks.inside(intervals)) is not None:
            contig = places.contig(pair[0])
            raise broken_phase(self.packed.sources[contig], self.packed.contigs[contig], pair)

    def region(self, chrom: str, start: int, end: int) -> Haplotypes:
        """The usable sites of `[start, end)`, with positions from `start`. Their cM is NaN beyond the map."""
        return self.joined(places.of(self.number(chrom), np.array([[start, end]], np.int64)))

    def joined(self, intervals: np.ndarray) -> Haplotypes:
        """Sorted, disjoint intervals of places, laid end to end as one region. Each has the cM of its own contig."""
        self._require_phase(intervals)
        sites, lost = self._sites_and_lost(intervals)
        h = self._haplotypes(sites, bases_before(intervals, sites), places.n_bases(intervals))
        unseen = places.within(intervals, self._unseen)
        if self._beyond is not None:
            kept = places.union(*(places.within(intervals, own) for own in (self.visible, self._beyond)))
            unseen = places.without(intervals, kept)
        if len(unseen) or self._beyond is not None:
            accessible = places.without(np.array([[0, h.sequence_length]]), bases_before(intervals, unseen))
            h = h.replace(accessible=np.ascontiguousarray(accessible))
        return h.replace(
            lost=bases_before(intervals, lost),
            seen_share=self.seen_share,
            genetic_positions=None if self._map is None else self._centimorgans(sites),
            polarised=self.polarised,
            phased=self.is_phased(intervals),
        )

    def flanked(self, chrom: str, edges: np.ndarray, flank: int) -> tuple[Haplotypes, np.ndarray]:
        """The visible bases of some windows and `flank` more on each side, end to end; and each one's span there.

        What a flank lacks at a contig's end counts as hidden.
        """
        number = self.number(chrom)
        visible, edges = places.within(self.extents[[number]], self.visible), places.of(number, edges)
        spans = bases_before(visible, edges) + np.array([-flank, flank])
        first, stop = spans.min(), spans.max()
        ends = places.after_bases(visible, np.clip([first, stop], 0, places.n_bases(visible)))
        h, lacking = self.joined(places.within(ends[None], visible)), max(-first, 0)
        padded = h.replace(
            positions=h.positions + lacking,
            lost=None if h.lost is None else h.lost + lacking,
            accessible=np.array([[0, h.sequence_length]]) + lacking,
            sequence_length=int(stop - first),
        )
        return padded, spans - first

    def _sites_and_lost(self, intervals: np.ndarray) -> np.ndarray | list[np.ndarray]:
        first = np.maximum(np.searchsorted(self._pages, intervals[:, 0], "right") - 1, 0)
        numbers = np.unique(places.ranges(first, np.searchsorted(self._pages, intervals[:, 1])))
        if not len(numbers):
            return np.empty((2, 0), np.int64)
        return [_inside(intervals, own) for own in zip(*map(self._page, numbers.tolist()), strict=True)]

    def _haplotypes(self, sites: np.ndarray, positions: np.ndarray, length: int) -> Haplotypes:
        populations, ploidy = self.selection.haplotype_populations, self.selection.ploidy
        alleles, missing = self.packed.calls(sites, len(populations))
        empty = Haplotypes(np.empty((0, len(populations))), [], length, populations=populations, ploidy=ploidy)
        return empty.replace(positions=positions, alleles=alleles, missing=missing)

    def _read_page(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        [page] = read_chunk(self._path, number + 1, number + 2)
        return np.cumsum(page.arrays["sites"]), np.cumsum(page.arrays["lost"])

    def centimorgans(self, chrom: str, positions: Any) -> np.ndarray:
        """The genetic position of each zero-based position on the contig; NaN beyond the map."""
        return self._genetic_map().centimorgans(self.packed.contigs[self.number(chrom)], positions)

    def map_points(self, chrom: str) -> Points:
        return self._genetic_map().require(chrom)

    def _genetic_map(self) -> GeneticMap:
        if self._map is None:
            raise InputError("genetic positions are needed, so give a `recombination_map`")
        return self._map

    def _centimorgans(self, at: np.ndarray) -> np.ndarray:
        """For places, or rows of them, in order of their contigs."""
        cm, leading = np.empty(at.shape), at if at.ndim == 1 else at[:, 0]
        for first, stop in places.runs(leading):
            contig = self.packed.contigs[places.contig(leading[first])]
            cm[first:stop] = self.centimorgans(contig, places.position(at[first:stop]))
        return cm


def _inside(intervals: np.ndarray, pages: tuple[np.ndarray, ...]) -> np.ndarray:
    return np.concatenate([at[places.ranges(*np.searchsorted(at, intervals.T))] for at in pages])
