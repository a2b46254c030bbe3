"""A VCF's records as blocks of rows: one for each base that a SNP record speaks of, and one for each other record."""

import itertools
import operator
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from coalforge.core import places
from coalforge.core.errors import InputError
from coalforge.io import alleles, calls, joining
from coalforge.io.alleles import NOT_A_BASE
from coalforge.io.calls import ABSENT, MISSING, NO_PHASE_SET
from coalforge.io.text import MAX_COORDINATE
from coalforge.io.vcf import Span, Vcf

_BLOCK_RECORDS, _BLOCK_CALLS = 2048, 1 << 21


class Kind(IntEnum):
    """What the chosen samples carry. From `SNP` on, a row stands for one base."""

    PADDING = 0  # further bases of a record that has another row
    INVARIANT = 1  # the record has no ALT
    NOT_SNP = 2
    SNP = 3  # at most two bases, and nothing else
    MULTIALLELIC = 4
    SPANNED = 5  # two bases or more, and an allele that has none here, such as `*`
    OTHER_PLOIDY = 6


class Snps(NamedTuple):
    """Rows in order. `dropped` counts the records that have none, and `failures` each FILTER value that failed one."""

    dropped: Counter[str]
    failures: Counter[str]
    places: np.ndarray
    lengths: np.ndarray
    kinds: np.ndarray
    failed: np.ndarray
    # The codes of alleles 0 and 1, of REF, of all the site's alleles together, and of the ancestor (0 if unknown).
    alleles: np.ndarray
    reference: np.ndarray
    listed: np.ndarray
    stated_ancestral: np.ndarray
    # Rows x samples x ploidy, of 0, 1 and MISSING; then two of rows x samples.
    calls: np.ndarray
    phased: np.ndarray
    phase_sets: np.ndarray | None
    # For a row of OTHER_PLOIDY: the first such sample, and its ploidy.
    odd_call: np.ndarray
    # How many heterozygous calls were read as missing haploid ones.
    halved: np.ndarray


class _Row(NamedTuple):
    """`record` tells copies of a record from its sisters. `codes` are empty unless the row is a SNP's."""

    contig: int
    position: int
    length: int
    kind: int
    failed: bool
    ancestral: int
    codes: tuple[int, ...]
    record: str  # tuples would keep the garbage collector busy
    genotypes: np.ndarray
    phase_sets: np.ndarray | None


@dataclass
class _Records:
    rows: list[_Row] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    failures: Counter[str] = field(default_factory=Counter)


@dataclass
class SnpReader:
    """Reads `samples`, in that order.

    Attributes:
        keep_failed: take no notice of FILTER.
        halve: read a homozygous diploid call as one haplotype, and a heterozygous one as missing.
        outgroup: samples whose fixed base is the stated ancestor, in place of INFO/AA.
        contigs: those that have a row so far, as its places number them.
    """

    vcf: Vcf
    samples: Sequence[str]
    read_aa: bool = False
    keep_failed: bool = False
    halve: bool = False
    outgroup: Sequence[str] = ()
    contigs: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._subset, columns = self.vcf.columns([*self.samples, *self.outgroup])
        self._columns, self._outgroup_columns = columns[: len(self.samples)], columns[len(self.samples) :]

    def ploidies(self, spans: Sequence[Span] | None = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each block: its places, and the commonest ploidy among the calls at each, or 0."""
        for records in self._gather(spans):
            if records.rows:
                table = self._table(records.rows, 1)[:, :, :-1]
                found = (table != ABSENT).sum(axis=2) * (table >= 0).any(axis=2)
                counts = [(found == ploidy).sum(axis=1) for ploidy in range(1, table.shape[2] + 1)]
                commonest = np.where(found.any(axis=1), 1 + np.argmax(counts, axis=0), 0)
                yield places.of(*np.array([row[:2] for row in records.rows]).T), commonest

    def blocks(self, ploidy: int, spans: Sequence[Span] | None = None) -> Iterator[Snps]:
        """Of the whole file, or of these stretches. However a file is cut into stretches, the rows are the same."""
        return (self._reduce(records, ploidy) for records in self._gather(spans))

    def fault(self, place: int, problem: str) -> InputError:
        contig = self.contigs[places.contig(place)]
        return InputError(f"{self.vcf.path}, {contig}:{places.position(place) + 1}: {problem}")

    def _gather(self, spans: Sequence[Span] | None) -> Iterator[_Records]:
        """Blocks that part no base's records. The first are small, for those who want only a look."""
        largest = min(_BLOCK_RECORDS, _BLOCK_CALLS // len(self._subset or self.vcf.samples) + 1)
        block, size, n_records = _Records(), min(32, largest), 0
        current, number, reach = None, -1, -1
        self.contigs.clear()
        for contig, position, record, span in self.vcf.records(self._subset, spans):
            if contig != current:
                current, number, reach = contig, len(self.contigs), -1
            if n_records >= size and position > reach:
                yield block
                block, size, n_records = _Records(), min(2 * size, largest), 0
            n_records += 1
            if position >= MAX_COORDINATE:
                raise InputError(f"{self.vcf.path}: {contig}:{position + 1} lies beyond 10^12, the limit of a position")
            try:
                reach = max(reach, self._take(record, number, position, span, block))
            except Exception as error:  # noqa: BLE001 (cyvcf2 raises the base class)
                problem = f"cyvcf2 cannot read the record ({error}). Mend or remove it"
                raise InputError(f"{self.vcf.path}, {contig}:{position + 1}: {problem}") from None
            if number == len(self.contigs) and block.rows and block.rows[-1].contig == number:
                self._add_contig(contig)
        if n_records:
            yield block

    def _add_contig(self, contig: str) -> None:
        if len(self.contigs) >= places.MAX_CONTIGS:
            raise InputError(f"{self.vcf.path} has more than {places.MAX_CONTIGS:,} contigs, which is the limit")
        self.contigs.append(contig)

    def _take(self, record: Any, contig: int, position: int, span: Span, block: _Records) -> int:
        """Add the rows of a record that lie in `span`, and give the position of its last."""
        fields = record.FORMAT
        starts_here = position >= span.start or span.start == 0
        if position < 0 or "GT" not in fields:
            block.dropped["position_zero" if position < 0 else "no_genotypes"] += starts_here
            return position
        failures = () if self.keep_failed or record.FILTER is None else calls.failures(record.FILTER)
        if failures and starts_here:
            block.failures.update(failures)
        failed, stated = bool(failures), (record.REF, *record.ALT)
        columns, size = alleles.columns(*stated), len(stated[0])
        if calls.NOT_A_VARIANT in failures:
            columns = ()
        shared = f"{position} {' '.join(stated)}", calls.genotypes(record, fields), calls.phase_sets(record, fields)
        if size > 1 or not columns:
            # The bases of REF that hold no SNP were seen too. A gVCF's block reaches to its END.
            end = record.end if columns is None else position + size
            kind = Kind.PADDING if columns or not starts_here else Kind.INVARIANT if columns is None else Kind.NOT_SNP
            start, end = max(position, span.start), min(max(end, position + 1), span.end)
            if start < end:
                block.rows.append(_Row(contig, start, end - start, kind, failed, 0, (), *shared))
        stated_ancestral = record.INFO.get("AA") if self.read_aa and columns else None
        for offset, codes in columns or ():
            if span.start <= position + offset < span.end:
                ancestral = alleles.ancestral_code(stated_ancestral, size, offset)
                block.rows.append(_Row(contig, position + offset, 1, Kind.SNP, failed, ancestral, codes, *shared))
        return position + (columns[-1].offset if columns else 0)

    def _table(self, rows: Sequence[_Row], ploidy: int) -> np.ndarray:
        table = calls.stack([row.genotypes for row in rows], ploidy)
        return table if self._columns == list(range(table.shape[1])) else table.take(self._columns, axis=1)

    def _reduce(self, records: _Records, ploidy: int) -> Snps:
        rows = sorted(records.rows, key=operator.attrgetter("contig", "position", "kind", "failed"))
        contig, position, lengths, kinds, failed, ancestral = _as_array([row[:6] for row in rows], 6, np.int64).T
        at, kinds = places.of(contig, position), kinds.astype(np.uint8)
        numbers, phased, odd_call, halved = self._calls(rows, ploidy)
        if self.outgroup and rows:
            ancestral = self._fixed_in_outgroup(rows)
        n_alleles = np.array([len(row.codes) for row in rows], int)
        flat = numbers.reshape(len(rows), len(self.samples) * ploidy)
        highest = flat.max(axis=1)
        for i in np.flatnonzero(((highest >= n_alleles) | (flat.min(axis=1) < MISSING)) & (kinds == Kind.SNP))[:1]:
            problem = f"a call has an allele number beyond the {n_alleles[i] - 1} of ALT. Mend or remove the record"
            raise self.fault(at[i], problem)
        pairs = _as_array([row.codes[:2] or (0, 0) for row in rows], 2, np.uint8)
        snps = Snps(
            dropped=records.dropped,
            failures=records.failures,
            places=at,
            lengths=lengths,
            kinds=kinds,
            failed=failed.astype(bool),
            alleles=pairs,
            reference=pairs[:, 0].copy(),
            listed=pairs[:, 0] | pairs[:, 1],
            stated_ancestral=ancestral.astype(np.uint8),
            calls=numbers,
            phased=phased,
            phase_sets=self._phase_sets(rows),
            odd_call=odd_call,
            halved=halved,
        )
        is_plain = (n_alleles == 2) & (pairs[:, 1] != NOT_A_BASE)
        # A gVCF's SNP lists an allele that nobody carries.
        is_plain |= np.array([row.codes[2:] == (NOT_A_BASE,) for row in rows], bool) & (highest < 2)
        is_plain &= pairs[:, 0] != pairs[:, 1]
        return _one_row_for_each_base(snps, rows, is_plain)

    def _fixed_in_outgroup(self, rows: Sequence[_Row]) -> np.ndarray:
        """For each row, the code of the one base that all the outgroup's calls have there, or 0."""
        numbers = calls.stack([row.genotypes for row in rows], 1)[:, self._outgroup_columns, :-1]
        n_alleles = np.array([len(row.codes) for row in rows])[:, None, None]
        numbers = np.where((numbers >= 0) & (numbers < n_alleles), numbers, MISSING)
        carried = np.zeros(len(rows), np.uint8)
        snps = (i for i, row in enumerate(rows) if row.kind == Kind.SNP)
        for _, same_base in itertools.groupby(snps, lambda i: rows[i][:2]):
            group = list(same_base)
            alike = [i for i in group if rows[i].failed == rows[group[0]].failed]
            if len(alike) == 1:
                bases = np.array([*rows[group[0]].codes, 0])[numbers[group[0]]]
            else:
                codes, records = [rows[i].codes for i in alike], [rows[i].record for i in alike]
                bases = joining.carried_bases(codes, numbers[alike], records)
            carried[group] = np.bitwise_or.reduce(bases, axis=None)
        return np.where((np.bitwise_count(carried) == 1) & (carried != NOT_A_BASE), carried, 0)

    def _calls(self, rows: Sequence[_Row], ploidy: int) -> tuple[np.ndarray, ...]:
        """The allele numbers, the phase, and each row's first call of another ploidy and its halved heterozygotes."""
        odd_call, halved = np.zeros((len(rows), 2), np.int32), np.zeros(len(rows), np.int32)
        if not rows:
            shape = 0, len(self.samples)
            return np.empty((*shape, ploidy), np.int16), np.empty(shape, bool), odd_call, halved
        table = self._table(rows, ploidy)
        if self.halve and table.shape[2] > 2:
            first, second = table[:, :, 0], table[:, :, 1]
            differ = (first >= 0) & (second >= 0) & (first != second)
            first[:], halved[:] = np.where(differ, MISSING, np.maximum(first, second)), differ.sum(axis=1)
            second[:] = ABSENT
        numbers = np.stack([table[:, :, i] for i in range(ploidy)], axis=2)
        if table.shape[2] > ploidy + 1 or numbers.min() < MISSING:
            found = (table[:, :, :-1] != ABSENT).sum(axis=2)
            odd = (found != ploidy) & (table[:, :, :-1] >= 0).any(axis=2)
            sample = odd.argmax(axis=1)
            odd_call[:] = np.column_stack([sample, found[np.arange(len(rows)), sample]]) * odd.any(axis=1)[:, None]
            numbers[numbers == ABSENT] = MISSING
        return numbers, table[:, :, -1] != 0, odd_call, halved

    def _phase_sets(self, rows: Sequence[_Row]) -> np.ndarray | None:
        if all(row.phase_sets is None for row in rows):
            return None
        none = np.full(len(self.samples), NO_PHASE_SET, np.int64)
        return np.array([none if row.phase_sets is None else row.phase_sets[self._columns] for row in rows])


def _as_array(tuples: Sequence[tuple], width: int, dtype: type) -> np.ndarray:
    """`np.array` would first look into each tuple for its shape."""
    return np.fromiter(itertools.chain.from_iterable(tuples), dtype, len(tuples) * width).reshape(-1, width)


def _one_row_for_each_base(snps: Snps, rows: Sequence[_Row], is_plain: np.ndarray) -> Snps:
    """The first SNP row of each base becomes the whole site. Failed records count only where none passed."""
    own = np.flatnonzero(snps.kinds == Kind.SNP)
    _, firsts, sizes = np.unique(snps.places[own], return_index=True, return_counts=True)
    kept = np.ones(len(rows), bool)
    for i in np.flatnonzero((sizes > 1) | ~is_plain[own[firsts]]):
        group = own[firsts[i] : firsts[i] + sizes[i]]
        alike = group[snps.failed[group] == snps.failed[group[0]]]
        _join(snps, alike, [rows[row] for row in alike])
        kept[group[1:]] = False
        snps.dropped.update(same_position=len(alike) - 1, filtered=len(group) - len(alike))
    snps.kinds[(snps.odd_call[:, 1] > 0) & (snps.kinds >= Kind.SNP)] = Kind.OTHER_PLOIDY
    if kept.all():
        return snps
    return Snps._make(value[kept] if isinstance(value, np.ndarray) else value for value in snps)


def _join(snps: Snps, group: np.ndarray, rows: Sequence[_Row]) -> None:
    head, numbers = group[0], snps.calls[group]
    bases = joining.carried_bases([row.codes for row in rows], numbers, [row.record for row in rows])
    listed = list(dict.fromkeys(code for row in rows for code in row.codes))
    carried = int(np.bitwise_or.reduce(bases, axis=None))
    n_bases = (carried & ~NOT_A_BASE).bit_count()
    if carried & NOT_A_BASE or sum(listed) & ~NOT_A_BASE == listed[0]:
        snps.kinds[head] = Kind.SPANNED if n_bases > 1 else Kind.NOT_SNP
    elif n_bases > 2 or (np.bitwise_count(bases) > 1).any():
        snps.kinds[head] = Kind.MULTIALLELIC
    snps.alleles[head], snps.calls[head] = joining.as_two_alleles(bases, listed)
    snps.listed[head] = sum(listed)
    snps.stated_ancestral[head] = snps.stated_ancestral[group].max()
    snps.phased[head] = (snps.phased[group] | (numbers == numbers[:, :, :1]).all(axis=2)).all(axis=0)
    snps.odd_call[head] = snps.odd_call[group[snps.odd_call[group, 1].argmax()]]
    if snps.phase_sets is not None:
        snps.phase_sets[head] = snps.phase_sets[group].max(axis=0)
