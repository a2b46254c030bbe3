"""A VCF's records as blocks of SNPs at which the chosen samples carry exactly two bases."""

import functools
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from coalforge.core.errors import InputError
from coalforge.io.vcf import Span, Vcf

# Each base is one bit, so a set of alleles is a number. tskit's binary mutation model writes 0 and 1.
BASES = {letter: 1 << i for i, letter in enumerate("ACGT01")}
BASES |= {letter.lower(): code for letter, code in BASES.items()}
NOT_A_BASE = 1 << 6
MISSING, ABSENT = -1, -2
NO_PHASE_SET = -1

_BLOCK_RECORDS, _BLOCK_CALLS = 2048, 1 << 21

Keep = Callable[[str, np.ndarray], np.ndarray]


class Snps(NamedTuple):
    """Some records of one contig. From `positions` on, each array has a row for each SNP."""

    contig: str
    record_positions: np.ndarray
    dropped: Counter[str]
    positions: np.ndarray
    # The codes of alleles 0 and 1, of REF, of all the site's alleles together, and of INFO/AA (0 if it is no base).
    alleles: np.ndarray
    reference: np.ndarray
    listed: np.ndarray
    stated_ancestral: np.ndarray
    # SNPs x samples x ploidy, of 0, 1 and MISSING; then two of SNPs x samples.
    calls: np.ndarray
    phased: np.ndarray
    phase_sets: np.ndarray | None


@dataclass
class _Records:
    """What is taken from cyvcf2. The lists after `dropped` cover the SNP records that passed and have genotypes."""

    contig: str
    all_positions: list[int] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    positions: list[int] = field(default_factory=list)
    alleles: list[tuple[int, ...]] = field(default_factory=list)
    ancestral: list[int] = field(default_factory=list)
    genotypes: list[np.ndarray] = field(default_factory=list)
    phase_sets: dict[int, np.ndarray] = field(default_factory=dict)


class SnpReader:
    """Reads `samples`, in that order. Sites that `keep` rejects are counted as masked, and not looked at."""

    def __init__(self, vcf: Vcf, samples: Sequence[str], keep: Keep, read_aa: bool = False):
        self.vcf, self.samples = vcf, samples
        self._keep, self._read_aa = keep, read_aa
        self._subset, self._columns = vcf.columns(samples)

    def ploidy(self, span: Span | None = None, max_records: float = np.inf) -> int | None:
        """The commonest ploidy among the first calls, or None if about `max_records` hold no call."""
        n_read = 0
        for records in self._gather(span):
            rows = np.flatnonzero(self._keep(records.contig, np.array(records.positions, np.int64)))
            calls = [records.genotypes[row][self._columns, :-1] for row in rows[:100]]
            found = [n for call in calls for n in (call != ABSENT).sum(axis=1)[(call >= 0).any(axis=1)].tolist()]
            if found:
                return Counter(found).most_common(1)[0][0]
            if (n_read := n_read + len(records.all_positions)) > max_records:
                break
        return None

    def blocks(self, ploidy: int, span: Span | None = None) -> Iterator[Snps]:
        return (self._reduce(records, ploidy) for records in self._gather(span))

    def _gather(self, span: Span | None) -> Iterator[_Records]:
        """Blocks that part no position's records. The first are small, for those who want only a look."""
        largest = min(_BLOCK_RECORDS, _BLOCK_CALLS // len(self._subset or self.vcf.samples) + 1)
        block, last, size = None, -1, min(32, largest)
        for contig, position, record in self.vcf.records(self._subset, span):
            if block is None or contig != block.contig or (len(block.all_positions) >= size and position != last):
                if block is not None:
                    yield block
                    size = min(2 * size, largest)
                block = _Records(contig)
            last = position
            block.all_positions.append(position)
            try:
                self._take(record, position, block)
            except Exception as error:  # noqa: BLE001 (cyvcf2 raises the base class)
                problem = f"cyvcf2 cannot read the record ({error}). Mend or remove it"
                raise self.fault(contig, position, problem) from None
        if block is not None:
            yield block

    def _take(self, record: Any, position: int, block: _Records) -> None:
        fields = record.FORMAT
        if position < 0:
            block.dropped["position_zero"] += 1
        elif record.FILTER is not None:
            block.dropped["filtered"] += 1
        elif "GT" not in fields:
            block.dropped["no_genotypes"] += 1
        elif isinstance(codes := _codes(record.REF, *record.ALT), str):
            block.dropped[codes] += 1
        else:
            if "PS" in fields:
                block.phase_sets[len(block.positions)] = _phase_sets(record.format("PS"))
            block.positions.append(position)
            block.alleles.append(codes)
            block.genotypes.append(record.genotype.array())
            block.ancestral.append(_ancestral_code(record.INFO.get("AA")) if self._read_aa else 0)

    def fault(self, contig: str, position: int, problem: str) -> InputError:
        return InputError(f"{self.vcf.path}, {contig}:{position + 1}: {problem}")

    def _reduce(self, records: _Records, ploidy: int) -> Snps:
        positions = np.array(records.positions, np.int64)
        rows = np.flatnonzero(self._keep(records.contig, positions))
        records.dropped["masked"] += len(positions) - len(rows)
        positions, codes = positions[rows], [records.alleles[row] for row in rows]
        calls, phased = self._calls(records, rows, ploidy)
        phase_sets = None
        if records.phase_sets:
            phase_sets = np.full(phased.shape, NO_PHASE_SET, np.int64)
            for i, row in enumerate(rows.tolist()):
                if row in records.phase_sets:
                    phase_sets[i] = records.phase_sets[row][self._columns]
        ancestral = np.array(records.ancestral, np.uint8)[rows]
        sites = _Sites(positions, codes, calls, phased, phase_sets, ancestral, records.dropped)
        kept = sites.with_two_bases()
        return Snps(
            records.contig,
            np.array(records.all_positions),
            records.dropped,
            positions[kept],
            sites.alleles[kept],
            sites.reference[kept],
            sites.listed[kept],
            ancestral[kept],
            calls[kept],
            phased[kept],
            None if phase_sets is None else phase_sets[kept],
        )

    def _calls(self, records: _Records, rows: np.ndarray, ploidy: int) -> tuple[np.ndarray, np.ndarray]:
        """The allele numbers and phase of these records, checked against ALT and the ploidy."""
        arrays = [records.genotypes[row] for row in rows]
        if not arrays:
            return np.empty((0, len(self.samples), ploidy), np.int16), np.empty((0, len(self.samples)), bool)
        width = max(ploidy + 1, *(array.shape[1] for array in arrays))
        table = np.array([array if array.shape[1] == width else _widen(array, width) for array in arrays])
        if self._columns != list(range(table.shape[1])):
            table = table.take(self._columns, axis=1)
        calls = np.stack([table[:, :, i] for i in range(ploidy)], axis=2)
        if width > ploidy + 1 or calls.min() < MISSING:
            found = (table[:, :, :-1] != ABSENT).sum(axis=2)
            for i, sample in np.argwhere((found != ploidy) & (table[:, :, :-1] >= 0).any(axis=2))[:1]:
                problem = (
                    f"{self.samples[sample]!r} has ploidy {found[i, sample]}, and the calls in use have {ploidy}. "
                    "Leave out such samples with `population_map`, or such contigs (a male's X) with `accessible`"
                )
                raise self.fault(records.contig, records.positions[rows[i]], problem)
            calls[calls == ABSENT] = MISSING
        flat = calls.reshape(len(rows), -1)
        n_alleles = np.array([len(records.alleles[row]) for row in rows])
        for i in np.flatnonzero((flat.max(axis=1) >= n_alleles) | (flat.min(axis=1) < MISSING))[:1]:
            problem = f"a call has an allele number beyond the {n_alleles[i] - 1} of ALT. Mend or remove the record"
            raise self.fault(records.contig, records.positions[rows[i]], problem)
        return calls, table[:, :, -1] != 0


@dataclass
class _Sites:
    """Records reduced, in place, to one row for each position, with the two carried bases as alleles 0 and 1."""

    positions: np.ndarray
    codes: list[tuple[int, ...]]
    calls: np.ndarray
    phased: np.ndarray
    phase_sets: np.ndarray | None
    ancestral: np.ndarray
    dropped: Counter[str]

    def __post_init__(self) -> None:
        self.alleles = np.array([(code[0], code[-1]) for code in self.codes], np.uint8).reshape(-1, 2)
        self.reference = self.alleles[:, 0].copy()
        self.listed = self.reference | self.alleles[:, 1]

    def with_two_bases(self) -> np.ndarray:
        """The rows that are SNPs among these samples. The others are counted."""
        n_alleles = np.array([len(code) for code in self.codes], int)
        _, heads, sizes = np.unique(self.positions, return_index=True, return_counts=True)
        self.dropped["same_position"] += len(self.positions) - len(heads)
        simple = (sizes == 1) & (n_alleles[heads] == 2) & (self.alleles[heads, 0] != self.alleles[heads, 1])
        kept = np.ones(len(heads), bool)
        for i in np.flatnonzero(~simple):
            if reason := self._join(heads[i] + np.arange(sizes[i])):
                self.dropped[reason] += 1
                kept[i] = False
        varies = ((self.calls == 0).any(axis=(1, 2)) & (self.calls == 1).any(axis=(1, 2)))[heads]
        self.dropped["monomorphic"] += int((kept & ~varies).sum())
        return heads[kept & varies]

    def _join(self, rows: np.ndarray) -> str | None:
        """Rewrite the first of one position's records as the whole site, or give the reason to drop it."""
        head, reference = rows[0], self.codes[rows[0]][0]
        if any(self.codes[row][0] != reference for row in rows):
            return "multiallelic"
        # A split record shows the carriers of its sisters' alleles as REF or as missing, so ALT overrides both.
        bases = np.array([np.array([*self.codes[row], 0], np.uint8)[self.calls[row]] for row in rows])
        alternate = np.bitwise_or.reduce(np.where(bases == reference, 0, bases))
        bases = np.where(alternate > 0, alternate, bases.min(axis=0))
        carried = int(np.bitwise_or.reduce(bases, axis=None))
        if carried & NOT_A_BASE:
            return "not_snp"
        if carried.bit_count() < 2:
            return "monomorphic"
        if carried.bit_count() > 2 or (np.bitwise_count(alternate) > 1).any():
            return "multiallelic"
        listed = list(dict.fromkeys(code for row in rows for code in self.codes[row]))
        self.alleles[head] = [code for code in listed if code & carried]
        self.listed[head] = sum(listed)
        self.ancestral[head] = self.ancestral[rows].max()
        self.phased[head] = (self.phased[rows] | (self.calls[rows] <= 0).all(axis=2)).all(axis=0)
        if self.phase_sets is not None:
            self.phase_sets[head] = self.phase_sets[rows].max(axis=0)
        self.calls[head] = np.where(bases == 0, MISSING, bases == self.alleles[head, 1])
        return None


@functools.lru_cache(maxsize=4096)
def _codes(*alleles: str) -> tuple[int, ...] | str:
    """The code of each allele, or the reason why the record can hold no SNP."""
    codes = tuple(BASES.get(allele, NOT_A_BASE) for allele in alleles)
    if len(codes) == 1:
        return "invariant"
    return codes if codes[0] != NOT_A_BASE and min(codes[1:]) != NOT_A_BASE else "not_snp"


@functools.lru_cache(maxsize=4096)
def _ancestral_code(value: object) -> int:
    """The base of `C`, `c` or the 1000 Genomes Project's `c|||`."""
    return BASES.get(str(value).partition("|")[0], 0)


def _phase_sets(values: np.ndarray) -> np.ndarray:
    """Each sample's PS as a number. Where the header does not declare it as one, it comes as text."""
    if values.dtype.kind == "i":
        return np.where(values[:, 0] < 0, NO_PHASE_SET, values[:, 0])
    names = (str(value) for value in values.reshape(len(values), -1)[:, 0])
    return np.array([NO_PHASE_SET if name in (".", "", "nan") else zlib.crc32(name.encode()) for name in names])


def _widen(array: np.ndarray, width: int) -> np.ndarray:
    """cyvcf2 sizes each record by its longest call, and puts the phase last."""
    wide = np.full((len(array), width), ABSENT, array.dtype)
    wide[:, : array.shape[1] - 1], wide[:, -1] = array[:, :-1], array[:, -1]
    return wide
