"""The account of a genome: which bases and SNPs were seen. It is taken once, from the files alone.

It is stored as a chunk. Record 0 is the summary, and each later record a page of the places of sites and lost SNPs.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from coalforge.core import places
from coalforge.core.errors import InputError
from coalforge.datasets.chunks import Record, write_chunk
from coalforge.genomes.fates import Fate, Fates, chosen
from coalforge.genomes.hiding import REASONS, Hiding
from coalforge.genomes.packed import Packed
from coalforge.genomes.register import Ancestor, Register
from coalforge.genomes.settings import GenomeSettings, Selection, Use
from coalforge.genomes.spans import spans_of
from coalforge.haplotypes import UnmetNeed
from coalforge.io import masks
from coalforge.io.bed import read_windows
from coalforge.io.contigs import ByContig
from coalforge.io.snps import Kind

FORMAT = 1
PAGE_SITES = 2**15
# In a real file, sites with a third base are counted as lost from this share on, whatever their cause.
MOST_RECURRENT = 0.03


@dataclass
class Tally:
    """Counts over the genome. From `lost` on, they leave out what is hidden.

    Attributes:
        records: by their `Fate`, or by why they have no row.
        snps: the real SNPs, which are kept, lost or failed.
        missing_alleles, unpolarised, unphased: among the sites that were kept.
        halved, heterozygosity: where asked for, the heterozygous calls that `ploidy: 1` made missing; and the sum of
            the sites' heterozygosity.
        variants_only: the contigs whose file does not say which bases were seen.
    """

    records: Counter[str] = field(default_factory=Counter)
    lost: Counter[str] = field(default_factory=Counter)
    snps: int = 0
    failed_snps: int = 0
    missing_alleles: int = 0
    unpolarised: int = 0
    unphased: int = 0
    halved: int = 0
    heterozygosity: float = 0
    variants_only: int = 0

    @property
    def kept(self) -> int:
        return self.records["kept"]

    @property
    def dropped(self) -> dict[str, int]:
        return {reason: n for reason, n in self.records.most_common() if reason != "kept" and n}

    def describe(self) -> str:
        reasons = ", ".join(f"{n:,} {reason}" for reason, n in self.dropped.items())
        return f"{self.records.total():,} records read, {self.kept:,} kept" + (
            f"; dropped: {reasons}" if reasons else ""
        )


def take_account(settings: GenomeSettings, selection: Selection, use: Use, packed: Packed, out: Path) -> None:
    """Refuses a record that cannot be read as `use` needs, unless the mask or the windows leave it out."""
    write_chunk(out, _Accountant(settings, selection, use, packed).records())


class _Accountant:
    def __init__(self, settings: GenomeSettings, selection: Selection, use: Use, packed: Packed):
        self.settings, self.selection, self.use, self.packed = settings, selection, use, packed
        self.tally = Tally(records=Counter(packed.dropped))
        self.declared = np.array([packed.declared.get(name) or 0 for name in packed.contigs], np.int64)
        self.mask = on_axis(masks.read_mask(settings.mask), packed) if settings.mask else None
        self.asked = on_axis(bases_of_windows(settings.windows), packed) if settings.windows else None
        if use.region:
            self.asked = places.of(0, [use.region[1:]])
        self.specimen: list[np.ndarray] = []

    def records(self) -> Iterator[Record]:
        kept = {name: [places.NOTHING] for name in ("spans", "site_bounds", *REASONS)}
        n_sites, pages = [np.empty(0, np.int64)], list[int]()
        for register in self.packed.batches():
            spans = spans_of(register, self.declared)
            hidden, sites, lost = self._judge(register, spans)
            first, stop = np.searchsorted(sites, spans.T)
            bounds = np.append(sites, 0)[np.column_stack([first, stop - 1])]
            for name, intervals in (hidden | {"spans": spans, "site_bounds": bounds}).items():
                kept[name].append(intervals)
            n_sites.append(stop - first)
            starts = np.append(spans[0, 0], sites[PAGE_SITES::PAGE_SITES])
            split = (np.split(own, np.searchsorted(own, starts[1:])) for own in (sites, lost))
            for start, *page in zip(starts.tolist(), *split, strict=True):
                pages.append(start)
                steps = (np.diff(own, prepend=0) for own in page)
                yield Record(len(pages), {}, dict(zip(("sites", "lost"), steps, strict=True)))
        arrays = {name: np.concatenate(parts) for name, parts in kept.items()}
        arrays |= {
            "n_sites": np.concatenate(n_sites),
            "pages": np.array(pages, np.int64),
            "specimen": self._spread(np.concatenate([np.empty(0, np.int64), *self.specimen])),
        }
        if self.mask is not None:
            arrays["beyond"] = places.without(self.mask, arrays["spans"])
        summary = {
            "selection": self.selection.model_dump(mode="json"),
            "use": asdict(self.use),
            "tally": vars(self.tally),
        }
        yield Record(0, {"format": FORMAT, **summary}, arrays)

    def _judge(self, register: Register, spans: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]:
        """The hidden intervals by reason, and the places of the sites and of the lost SNPs."""
        selection, tally = self.selection, self.tally
        accessible = (
            np.ones(len(register.places), bool) if self.mask is None else masks.contains(self.mask, register.places)
        )
        fates = Fates(register, accessible, self.use, len(selection.samples), selection.ploidy)
        self._require_readable(register, fates)
        hiding = Hiding(register, fates, spans, self.mask)
        hiding.hide_crowded(self.use)
        hiding.hide_empty(self.packed.n_individuals, selection.ploidy)
        shown = hiding.shows()
        fates.fate[fates.are(Fate.KEPT) & ~shown] = Fate.HIDDEN
        kept, real = fates.are(Fate.KEPT), fates.real & shown
        lost = real & ~kept & (~register.failed | (self.settings.filtered == "lost"))
        lost &= ~self._as_in_simulations(register, fates, real, places.n_bases(hiding.visible))
        tally.records.update(_by_fate(fates.fate, register.n_records))
        tally.lost.update(_by_fate(fates.fate[lost]))
        tally.snps += int(real.sum())
        tally.failed_snps += int((real & register.failed).sum())
        tally.missing_alleles += int(register.missing[kept].sum())
        tally.unpolarised += int((register.ancestors[kept] != Ancestor.KNOWN).sum())
        tally.unphased += int(np.count_nonzero(register.unphased[kept]))
        used = shown & ~register.failed & (register.kinds == Kind.SNP) & self._is_asked(register.places)
        tally.halved += int(register.halved[used].sum())
        tally.heterozygosity += float(fates.heterozygosity[used].sum(dtype=np.float64))
        tally.variants_only += len(spans) - len(hiding.own_masks)
        self.specimen.append(self._spread(register.places[real & (fates.fate >= Fate.ANCESTRAL_NOT_CARRIED)]))
        return hiding.hidden, register.places[kept], register.places[lost]

    def _is_asked(self, at: np.ndarray) -> np.ndarray:
        return np.ones(len(at), bool) if self.asked is None else masks.contains(self.asked, at)

    def _spread(self, at: np.ndarray) -> np.ndarray:
        size = min(len(at), specimen_size(len(self.selection.samples)))
        return at[np.linspace(0, len(at) - 1, size).round().astype(int)]

    def _as_in_simulations(self, register: Register, fates: Fates, real: np.ndarray, n_bases: int) -> np.ndarray:
        """The sites that a second mutation spoilt, as far as simulations lose them too. Those are not made up for.

        At d SNPs a base, a share of about d/3 has a third base. Uneven rates raise that, so up to d is let pass.
        """
        spoilt = real & fates.are(Fate.MULTIALLELIC, Fate.ANCESTRAL_NOT_CARRIED)
        found, expected = spoilt.sum(), real.sum() ** 2 / max(n_bases, 1)
        is_few = found <= MOST_RECURRENT * real.sum() or self.packed.is_simulated
        if is_few and found <= expected + 3 * expected**0.5 + 3:
            return spoilt
        is_modelled = self.use.calls == "most" or self.use.models_recurrence
        return spoilt & chosen(register.places, expected / 3 / found) & is_modelled

    def _require_readable(self, register: Register, fates: Fates) -> None:
        packed, samples = self.packed, self.selection.samples

        def first_asked(rows: np.ndarray) -> np.ndarray:
            found = np.flatnonzero(rows)
            return found[self._is_asked(register.places[found])][:1]

        for row in first_asked(fates.are(Fate.OTHER_PLOIDY)):
            raise InputError(
                f"{packed.where(register.places[row])}: {samples[register.odd_sample[row]]!r} has ploidy "
                f"{register.odd_ploidy[row]}, and the calls in use have {self.selection.ploidy}. Leave out such "
                "samples with `population_map`, or such contigs (a male's X) with `accessible` or `windows`"
            )
        for row in first_asked((register.ancestors == Ancestor.NOT_IN_FASTA) & (fates.fate > Fate.MONOMORPHIC)):
            raise InputError(packed.fasta_faults[packed.contigs[places.contig(register.places[row])]])
        for row in np.flatnonzero(fates.are(Fate.KEPT) & (register.unphased > 0) & self.use.phase)[:1]:
            problem = f"{samples[register.unphased[row] - 1]!r} is an unphased heterozygote, and phase is needed"
            remedy = "Phase the VCF (SHAPEIT, Beagle), or use features that need none, as with `phased: false`"
            raise UnmetNeed(f"{packed.where(register.places[row])}: {problem}", remedy, phased=False)


def specimen_size(n_samples: int) -> int:
    """So many sites stand for a genome where its samples and frequencies are judged. Large samples need fewer."""
    return int(np.clip(500_000 // n_samples, 500, 4000))


def bases_of_windows(windows: Path) -> masks.Mask:
    bed = read_windows(windows)
    merged = {name: places.merge(bed.start[rows], bed.end[rows]) for name, rows in bed.rows_by_contig().items()}
    return ByContig(windows, merged)


def on_axis(by_contig: masks.Mask, packed: Packed) -> np.ndarray:
    """The intervals that lie on the contigs with records, as places."""
    names = packed.declared.keys() | packed.contigs
    found = ((number, by_contig.find(name, names)) for number, name in enumerate(packed.contigs))
    parts = [places.of(number, intervals) for number, intervals in found if intervals is not None]
    return np.asfortranarray(np.concatenate([places.NOTHING, *parts]))


def _by_fate(fates: np.ndarray, weights: np.ndarray | None = None) -> dict[str, int]:
    counts = np.bincount(fates, weights, len(Fate))
    return {fate.name.lower(): int(count) for fate, count in zip(Fate, counts, strict=True) if count}
