"""A packed genome: its windows, and the haplotypes of any stretch."""

import logging
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from coalforge.core import bits, files
from coalforge.core.errors import InputError
from coalforge.datasets.chunks import read_chunk
from coalforge.datasets.observation import Observation
from coalforge.genomes import flaws, pack, windows
from coalforge.genomes.check import check_genome, split_contig
from coalforge.genomes.region import assemble
from coalforge.genomes.settings import GenomeSettings, Selection
from coalforge.genomes.sites import Tally, broken_phase
from coalforge.haplotypes import Haplotypes, Needs, Sampling
from coalforge.io import masks
from coalforge.io.bed import read_windows
from coalforge.io.contigs import ByContig
from coalforge.io.genetic_map import read_genetic_map
from coalforge.io.text import some

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)


class _Contig(NamedTuple):
    source: str
    packed: Path
    span: tuple[int, int]
    # The record number of the first block, then each block's first and last position.
    number: int
    blocks: np.ndarray
    phase_breaks: np.ndarray


class Genome:
    """The files that `pack_vcf` wrote for one selection. Coordinates are zero-based and half-open.

    Attributes:
        spans: the stretch of each contig that has data, in the files' order.
        samples: in the order of their haplotypes.
        site_counts: records `read` and `kept`, and `dropped` as a mapping from reason to count.
        missing_rate: the share of missing calls at the sites that were kept.
        unknown_ancestral_rate: the share of SNPs dropped for want of an ancestral allele.
        warnings: sentences on losses so large that an input is probably wrong.
    """

    def __init__(self, settings: GenomeSettings, packed: Sequence[Path]):
        self.settings = settings
        self._tally = Tally()
        self._declared: dict[str, int | None] = {}
        contigs: dict[str, _Contig] = {}
        for path in packed:
            for name, contig in self._load(path):
                if contigs.setdefault(name, contig) is not contig:
                    raise split_contig(name, contigs[name].source, contig.source)
        self._source = settings.vcf[0] if len(packed) == 1 else settings.vcf[0].parent
        self._contigs = ByContig(self._source, contigs)
        self._mask = masks.read_mask(settings.accessible) if settings.accessible else None
        self._map = read_genetic_map(settings.recombination_map) if settings.recombination_map else None
        self.samples = self.selection.samples
        self.spans = {name: contig.span for name, contig in contigs.items()}
        dropped = dict(self._tally.dropped.most_common())
        self.site_counts: dict[str, Any] = {"read": self._tally.read, "kept": self._tally.kept, "dropped": dropped}
        self.missing_rate = flaws.missing_share(self._tally, self.selection)
        self.unknown_ancestral_rate = self._tally.unknown_ancestral_share
        self.warnings = flaws.losses(self._tally)
        self.polarised = self.selection.ancestral is not None and not self._tally.unpolarised
        self.phased = not self._tally.unphased
        if self._mask is not None and contigs:
            windows.require_shared(settings.accessible, self._mask, self._contigs)
        flaws.require_sites(self._source, self._tally)
        flaws.refuse(self._source, flaws.missing_calls(self._tally, self.selection))

    def _load(self, path: Path) -> Iterator[tuple[str, _Contig]]:
        _, summary, arrays = next(read_chunk(path, 0, 1))
        files.require_format(path, summary["format"], pack.FORMAT)
        self.selection, self._needs = Selection.parse(summary["selection"]), Needs(**summary["needs"])
        self._tally.add(Tally(**summary["tally"] | {"dropped": Counter(summary["tally"]["dropped"])}))
        self._declared |= summary["declared"]
        blocks, breaks = arrays["blocks"], arrays["breaks"]
        edges = np.arange(len(summary["spans"]) + 1)
        b, p = np.searchsorted(blocks[:, 0], edges).tolist(), np.searchsorted(breaks[:, 0], edges).tolist()
        for i, (name, (start, end)) in enumerate(summary["spans"].items()):
            own = blocks[b[i] : b[i + 1], 1:], breaks[p[i] : p[i + 1], 1:]
            yield name, _Contig(summary["source"], path, (start, end), b[i] + 1, *own)

    def log_summary(self) -> None:
        """Say what was kept and dropped, and the accessible share."""
        log.info("%s: %s", self._source, self._tally.describe())
        if self._mask is not None:
            kept = sum(masks.covered(self._accessible(name), *span) for name, span in self.spans.items())
            share = kept / sum(end - start for start, end in self.spans.values())
            log.info("%s lists the bases to keep: %.1f%% of those with data", self.settings.accessible, 100 * share)
        for warning in self.warnings:
            log.warning("%s: %s", self._source, warning)

    def windows(self, length: int, step: int) -> "pd.DataFrame":
        """`chrom`, `start`, `end` and `status` of the rows of the BED file, or else of tiles. Names are the VCF's.

        The status is `ok`; `masked` if under half is accessible; `no_data` if the window is empty or has accessible
        bases beyond the contig's span; `outside_map`; or `short` for the stub of a tiling, which was not simulated.
        """
        import pandas as pd

        path = self.settings.windows
        found = read_windows(path) if path else windows.tile(self.spans, length, step)
        simulated = None if self.settings.windows_of_any_length else self.selection.sequence_length
        if path:
            windows.require_shared(path, found.contigs, self._contigs)
            if simulated:
                windows.check_lengths(path, found, simulated, ByContig(self._source, self._declared))
        names = [name if name in self._declared else self._contigs.name_for(name) or name for name in found.contigs]
        if absent := [name for name in names if name not in self._contigs]:
            log.warning("%s: the VCF has no record on %s, so their windows are no_data", path, some(absent))
        status = np.full(len(found.start), "no_data", object)
        for name, rows in zip(names, found.rows_by_contig().values(), strict=True):
            if name in self._contigs:
                status[rows] = self._status(name, found.start[rows], found.end[rows])
        if path and simulated:
            status[(status == "ok") & (found.end - found.start < simulated)] = "short"
        chrom = pd.array(np.array(names, object)[found.contig], dtype=str)
        return pd.DataFrame(
            {"chrom": chrom, "start": found.start, "end": found.end, "status": pd.array(status, dtype=str)}
        )

    def _status(self, name: str, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        contig = self._contigs[name]
        inner_start, inner_end = np.clip([start, end], *contig.span)
        accessible, with_data = end - start, inner_end - inner_start
        if self._mask is not None:
            accessible, with_data = masks.covered(self._accessible(name), [start, inner_start], [end, inner_end])
        status = np.full(len(start), "ok", object)
        status[(with_data < accessible) | (start == end)] = "no_data"
        status[accessible < masks.MIN_ACCESSIBLE * (end - start)] = "masked"
        ok = status == "ok"
        if self._map is not None and ok.any():
            status[ok & np.isnan(self._map.centimorgans(name, [start, end])).any(axis=0)] = "outside_map"
        if self._needs.phase:
            self._require_one_phase_set(name, start[status == "ok"], end[status == "ok"])
        return status

    def _phase_break(self, name: str, start: Any, end: Any) -> np.ndarray | None:
        """A break of phase that lies wholly within one of these windows."""
        breaks = self._contigs[name].phase_breaks
        if not len(breaks):
            return None
        n_before = np.searchsorted(breaks[:, 1], end)
        latest_left = np.append(-1, np.maximum.accumulate(breaks[:, 0]))[n_before]
        broken = n_before[latest_left >= start]
        return breaks[breaks[: broken[0], 0].argmax()] if len(broken) else None

    def _require_one_phase_set(self, name: str, start: Any, end: Any) -> None:
        if (positions := self._phase_break(name, start, end)) is not None:
            raise broken_phase(self._contigs[name].source, name, positions)

    def region(self, chrom: str, start: int, end: int) -> Haplotypes:
        """The usable sites of `[start, end)`, with positions from `start`. Their cM is NaN beyond the map."""
        name, start, end = self._name(chrom), int(start), int(end)
        contig = self._contigs[name]
        if self._needs.phase:
            self._require_one_phase_set(name, [start], [end])
        first = contig.number + int(np.searchsorted(contig.blocks[:, 1], start))
        stop = contig.number + int(np.searchsorted(contig.blocks[:, 0], end))
        blocks = []
        for record in read_chunk(contig.packed, first, stop):
            alleles = bits.from_bytes(record.arrays["alleles"])
            missing = (
                bits.from_bytes(record.arrays["missing"]) if "missing" in record.arrays else np.zeros_like(alleles)
            )
            blocks.append((np.cumsum(record.arrays["steps"]), alleles, missing))
        accessible = None if self._mask is None else self._accessible(name)
        h = assemble(self.selection, blocks, (name, start, end), accessible, self._map)
        return h.replace(
            polarised=self.polarised, phased=self.phased and self._phase_break(name, [start], [end]) is None
        )

    def centimorgans(self, chrom: str, positions: Any) -> np.ndarray:
        """The genetic position of each zero-based position on the contig; NaN beyond the map."""
        if self._map is None:
            raise InputError("genetic positions are needed, so give a `recombination_map`")
        return self._map.centimorgans(self._name(chrom), positions)

    def _name(self, chrom: str) -> str:
        if (name := self._contigs.name_for(chrom)) is None:
            raise InputError(self._contigs.lacks(chrom))
        return name

    def _accessible(self, name: str) -> np.ndarray:
        intervals = self._mask.find(name, self._declared) if self._mask else None
        return masks.NOTHING if intervals is None else intervals


def pack_genome(
    settings: GenomeSettings,
    selection: Selection,
    needs: Needs,
    folder: Path,
    enough: int | None = None,
    n_workers: int = 1,
) -> Genome:
    """Pack each file of `settings`, or about its first `enough` records, into `folder`, which the result reads.

    Workers are processes, as cyvcf2 holds the interpreter. Each takes a whole file.
    """
    import joblib

    packed = [folder.absolute() / f"{i}.chunk" for i in range(len(settings.vcf))]
    joblib.Parallel(min(n_workers, len(packed)))(
        joblib.delayed(pack.pack_vcf)(settings, selection, needs, vcf, out, enough)
        for vcf, out in zip(settings.vcf, packed, strict=True)
    )
    return Genome(settings, packed)


@contextmanager
def open_genome(
    settings: GenomeSettings,
    sampling: Sampling | None,
    needs: Needs,
    seed: int,
    observation: Observation | None = None,
    n_workers: int = 1,
) -> Iterator[Genome]:
    """Check the files and pack them into a temporary folder, for work outside the workflow."""
    selection = check_genome(settings, sampling, needs, seed, observation)
    with tempfile.TemporaryDirectory(prefix="coalforge-genome-") as folder:
        genome = pack_genome(settings, selection, needs, Path(folder), n_workers=n_workers)
        genome.log_summary()
        yield genome
