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


class _Rows(NamedTuple):
    """A value for each row. `codes` and `records` are those of its `alleles.Column`, and empty unless it is a SNP's."""

    contigs: Sequence[int] = ()
    positions: Sequence[int] = ()
    kinds: Sequence[int] = ()
    failed: Sequence[bool] = ()
    lengths: Sequence[int] = ()
    ancestral: Sequence[int] = ()
    codes: Sequence[tuple[int, ...]] = ()
    records: Sequence[str] = ()
    genotypes: Sequence[np.ndarray] = ()
    phase_sets: Sequence[np.ndarray | None] = ()

    def places(self) -> np.ndarray:
        return places.of(np.array(self.contigs, np.int64), np.array(self.positions, np.int64))


@dataclass
class _Records:
    """Each row has the fields of `_Rows`, in a plain tuple, as a named one is slow to make for each record."""

    rows: list[tuple] = field(default_factory=list)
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
                rows = _Rows(*zip(*records.rows, strict=True))
                table = self._table(rows, 1)[:, :, :-1]
                found = (table != ABSENT).sum(axis=2) * (table >= 0).any(axis=2)
                counts = [(found == ploidy).sum(axis=1) for ploidy in range(1, table.shape[2] + 1)]
                commonest = np.where(found.any(axis=1), 1 + np.argmax(counts, axis=0), 0)
                yield rows.places(), commonest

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
                last = self._take(record, number, position, span, block)
            except Exception as error:  # noqa: BLE001 (cyvcf2 raises the base class)
                problem = f"cyvcf2 cannot read the record ({error}). Mend or remove it"
                raise InputError(f"{self.vcf.path}, {contig}:{position + 1}: {problem}") from None
            if last > reach:
                reach = last
            if number == len(self.contigs) and block.rows and block.rows[-1][0] == number:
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
        reference, failed = record.REF, False
        columns, size = alleles.columns(reference, *record.ALT), len(reference)
        if not self.keep_failed and record.FILTER is not None and (failures := calls.failures(record.FILTER)):
            failed = True
            block.failures.update(failures * starts_here)
            if calls.NOT_A_VARIANT in failures:
                columns = ()
        table = calls.genotypes(record, fields)
        sets = calls.phase_sets(record, fields) if len(fields) > 1 else None
        if size > 1 or not columns:
            # The bases of REF that hold no SNP were seen too. A gVCF's block reaches to its END.
            end = record.end if columns is None else position + size
            kind = Kind.PADDING if columns or not starts_here else Kind.INVARIANT if columns is None else Kind.NOT_SNP
            start, end = max(position, span.start), min(max(end, position + 1), span.end)
            if start < end:
                block.rows.append((contig, start, kind, failed, end - start, 0, (), "", table, sets))
            if not columns:
                return position
        stated_ancestral = record.INFO.get("AA") if self.read_aa else None
        for offset, codes, name in columns:
            base = position + offset
            if span.start <= base < span.end:
                ancestral = alleles.ancestral_code(stated_ancestral, size, offset)
                block.rows.append((contig, base, Kind.SNP, failed, 1, ancestral, codes, name, table, sets))
        return base

    def _table(self, rows: _Rows, ploidy: int) -> np.ndarray:
        table = calls.stack(rows.genotypes, ploidy)
        return table if self._columns == list(range(table.shape[1])) else table.take(self._columns, axis=1)

    def _reduce(self, records: _Records, ploidy: int) -> Snps:
        rows = _Rows(*zip(*sorted(records.rows, key=operator.itemgetter(0, 1, 2, 3)), strict=True))
        at, kinds, ancestral = rows.places(), np.fromiter(rows.kinds, np.uint8), np.array(rows.ancestral, np.uint8)
        numbers, phased, odd_call, halved = self._calls(rows, ploidy)
        if self.outgroup and len(at):
            ancestral = self._fixed_in_outgroup(rows)
        n_alleles = np.fromiter(map(len, rows.codes), int)
        flat = numbers.reshape(len(at), len(self.samples) * ploidy)
        highest = flat.max(axis=1)
        for i in np.flatnonzero(((highest >= n_alleles) | (flat.min(axis=1) < MISSING)) & (kinds == Kind.SNP))[:1]:
            problem = f"a call has an allele number beyond the {n_alleles[i] - 1} of ALT. Mend or remove the record"
            raise self.fault(at[i], problem)
        all_codes = np.fromiter(itertools.chain(*rows.codes, (0, 0)), np.uint8)
        ends = np.cumsum(n_alleles)
        pairs = all_codes[(ends - n_alleles)[:, None] + [0, 1]] * (n_alleles > 0)[:, None]
        snps = Snps(
            dropped=records.dropped,
            failures=records.failures,
            places=at,
            lengths=np.array(rows.lengths, np.int64),
            kinds=kinds,
            failed=np.array(rows.failed, bool),
            alleles=pairs,
            reference=pairs[:, 0].copy(),
            listed=pairs[:, 0] | pairs[:, 1],
            stated_ancestral=ancestral,
            calls=numbers,
            phased=phased,
            phase_sets=self._phase_sets(rows),
            odd_call=odd_call,
            halved=halved,
        )
        is_plain = (n_alleles == 2) & (pairs[:, 1] != NOT_A_BASE)
        # A gVCF's SNP lists an allele that nobody carries.
        is_plain |= (n_alleles == 3) & (all_codes[ends - 1] == NOT_A_BASE) & (highest < 2)
        is_plain &= pairs[:, 0] != pairs[:, 1]
        return _one_row_for_each_base(snps, rows, is_plain)

    def _fixed_in_outgroup(self, rows: _Rows) -> np.ndarray:
        """For each row, the code of the one base that all the outgroup's calls have there, or 0."""
        numbers = calls.stack(rows.genotypes, 1)[:, self._outgroup_columns, :-1]
        n_alleles = np.fromiter(map(len, rows.codes), int)[:, None, None]
        numbers = np.where((numbers >= 0) & (numbers < n_alleles), numbers, MISSING)
        carried = np.zeros(len(numbers), np.uint8)
        snps = (i for i, kind in enumerate(rows.kinds) if kind == Kind.SNP)
        for _, same_base in itertools.groupby(snps, lambda i: (rows.contigs[i], rows.positions[i])):
            group = list(same_base)
            alike = [i for i in group if rows.failed[i] == rows.failed[group[0]]]
            if len(alike) == 1:
                bases = np.array([*rows.codes[group[0]], 0])[numbers[group[0]]]
            else:
                codes, records = [rows.codes[i] for i in alike], [rows.records[i] for i in alike]
                bases = joining.carried_bases(codes, numbers[alike], records)
            carried[group] = np.bitwise_or.reduce(bases, axis=None)
        return np.where((np.bitwise_count(carried) == 1) & (carried != NOT_A_BASE), carried, 0)

    def _calls(self, rows: _Rows, ploidy: int) -> tuple[np.ndarray, ...]:
        """The allele numbers, the phase, and each row's first call of another ploidy and its halved heterozygotes."""
        n_rows = len(rows.kinds)
        odd_call, halved = np.zeros((n_rows, 2), np.int32), np.zeros(n_rows, np.int32)
        if not n_rows:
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
            odd_call[:] = np.column_stack([sample, found[np.arange(n_rows), sample]]) * odd.any(axis=1)[:, None]
            numbers[numbers == ABSENT] = MISSING
        return numbers, table[:, :, -1] != 0, odd_call, halved

    def _phase_sets(self, rows: _Rows) -> np.ndarray | None:
        if all(own is None for own in rows.phase_sets):
            return None
        none = np.full(len(self.samples), NO_PHASE_SET, np.int64)
        return np.array([none if own is None else own[self._columns] for own in rows.phase_sets])


def _one_row_for_each_base(snps: Snps, rows: _Rows, is_plain: np.ndarray) -> Snps:
    """The first SNP row of each base becomes the whole site. Failed records count only where none passed."""
    own = np.flatnonzero(snps.kinds == Kind.SNP)
    _, firsts, sizes = np.unique(snps.places[own], return_index=True, return_counts=True)
    kept = np.ones(len(snps.places), bool)
    for i in np.flatnonzero((sizes > 1) | ~is_plain[own[firsts]]):
        group = own[firsts[i] : firsts[i] + sizes[i]]
        alike = group[snps.failed[group] == snps.failed[group[0]]]
        _join(snps, alike, rows)
        kept[group[1:]] = False
        snps.dropped.update(same_position=len(alike) - 1, filtered=len(group) - len(alike))
    snps.kinds[(snps.odd_call[:, 1] > 0) & (snps.kinds >= Kind.SNP)] = Kind.OTHER_PLOIDY
    if kept.all():
        return snps
    return Snps._make(value[kept] if isinstance(value, np.ndarray) else value for value in snps)


def _join(snps: Snps, group: np.ndarray, rows: _Rows) -> None:
    head, numbers, codes = group[0], snps.calls[group], [rows.codes[i] for i in group]
    bases = joining.carried_bases(codes, numbers, [rows.records[i] for i in group])
    listed = list(dict.fromkeys(itertools.chain(*codes)))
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
