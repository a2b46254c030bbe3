"""What one of cyvcf2's records says of each sample, where its own arrays say too little."""

import functools
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

MISSING, ABSENT = -1, -2
NO_PHASE_SET = -1
# Beside PASS, what imputation programs write to tell typed sites from imputed ones.
PASSING = frozenset(["PASS", ".", "GENOTYPED", "GENOTYPED_ONLY", "IMPUTED", "TYPED", "TYPED_ONLY"])
# DeepVariant's FILTER for a candidate that it found not to vary.
NOT_A_VARIANT = "RefCall"
_DEPTHS = ("DP", "MIN_DP", "AD")


@functools.lru_cache(maxsize=4096)
def failures(filters: str) -> tuple[str, ...]:
    return tuple(name for name in filters.split(";") if name not in PASSING)


def genotypes(record: Any, fields: Sequence[str]) -> np.ndarray:
    """A row for each sample: its allele numbers, padded with `ABSENT`, and last whether all of them are phased."""
    table = record.genotype.array()
    if table.shape[1] > 3:
        # cyvcf2 looks only at the first separator.
        calls = str(record).split("\t")[9:]
        table[:, -1] = ["/" not in call.partition(":")[0] for call in calls]
    if len(fields) > 1 and (name := _depth_field(*fields)):
        depths = record.format(name).reshape(len(table), -1)
        unread = depths.max(axis=1) == 0 if depths.dtype.kind in "if" else np.isin(depths[:, 0], ("0", "0,0"))
        if unread.any():
            _drop_unread(table, unread)
    return table


@functools.lru_cache(maxsize=256)
def _depth_field(*fields: str) -> str | None:
    return None if "DS" in fields or "GP" in fields else next((name for name in _DEPTHS if name in fields), None)


def _drop_unread(table: np.ndarray, unread: np.ndarray) -> None:
    """GATK before 4.6 wrote `0/0` for a sample with no reads. A phased or imputed call needs none."""
    carriers = table[:, :-1].max(axis=1) > 0
    if 2 * (carriers & unread).sum() > carriers.sum():
        return
    phased = (table[:, -1] != 0) & (table[:, 1] != ABSENT) if table.shape[1] > 2 else False
    calls = table[:, :-1]
    calls[(calls == 0) & (unread & ~carriers & ~np.asarray(phased))[:, None]] = MISSING


def phase_sets(record: Any, fields: Sequence[str]) -> np.ndarray | None:
    """Each sample's PS or PSL as a number. Where the header does not declare it as one, it comes as text."""
    if "PS" not in fields and "PSL" not in fields:
        return None
    values = record.format("PS" if "PS" in fields else "PSL")
    if values.dtype.kind == "i":
        return np.where(values[:, 0] < 0, NO_PHASE_SET, values[:, 0])
    names = (str(value).strip(".,") for value in values.reshape(len(values), -1)[:, 0])
    return np.array([NO_PHASE_SET if name in ("", "nan") else zlib.crc32(name.encode()) for name in names])


def stack(tables: Sequence[np.ndarray], ploidy: int) -> np.ndarray:
    """Tables of `genotypes` as one, with room for at least `ploidy`. cyvcf2 sizes each by its longest call."""
    widths = {table.shape[1] for table in tables}
    if widths != {width := max(ploidy + 1, *widths)}:
        tables = [table if table.shape[1] == width else _widen(table, width) for table in tables]
    return np.concatenate(tables).reshape(len(tables), -1, width)


def _widen(table: np.ndarray, width: int) -> np.ndarray:
    wide = np.full((len(table), width), ABSENT, table.dtype)
    wide[:, : table.shape[1] - 1], wide[:, -1] = table[:, :-1], table[:, -1]
    return wide
