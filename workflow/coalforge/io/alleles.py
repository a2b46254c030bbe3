"""The SNPs within a record's alleles, however its caller padded or joined them."""

import functools
from typing import NamedTuple

# Each base is one bit, so a set of alleles is a number. tskit's binary mutation model writes 0 and 1.
BASES = {letter: 1 << i for i, letter in enumerate("ACGT01")}
BASES |= {letter.lower(): code for letter, code in BASES.items()}
NOT_A_BASE = 1 << 6
# What a gVCF writes for "any other allele".
UNSEEN_ALLELES = ("<NON_REF>", "<*>", "<X>")
# An allele that differs from REF at more bases is one larger event, such as an inversion.
MOST_SUBSTITUTIONS = 10
# Beside an indel, so many are told apart, in an allele of up to so many bases.
MOST_BESIDE_INDEL, LONGEST_ALIGNED = 3, 200


class Column(NamedTuple):
    """One base of a record: its distance from POS, and the code that each allele has there.

    Of the records that reach a base, copies have the same `record`, and sisters do not.
    """

    offset: int
    codes: tuple[int, ...]
    record: str


@functools.lru_cache(maxsize=4096)
def columns(reference: str, *alternates: str) -> tuple[Column, ...] | None:
    """The bases at which an allele has another base than REF, or None if the record states no variation.

    A record of only `*` has a column too, as it is part of the SNP that it was split from.
    """
    if all(allele in UNSEEN_ALLELES for allele in alternates):
        return None
    stated, reference = " ".join((reference, *alternates)), reference.upper()
    aligned = [reference, *(_aligned(reference, allele.upper()) for allele in alternates)]
    found = []
    for offset, letters in enumerate(zip(*aligned, strict=True)):
        codes = tuple(BASES.get(letter, NOT_A_BASE) for letter in letters)
        substituted = any(code not in (codes[0], NOT_A_BASE) for code in codes)
        if codes[0] != NOT_A_BASE and (substituted or ("*" in alternates and offset == 0)):
            found.append(Column(offset, codes, f"{offset} {stated}"))
    return tuple(found)


def _aligned(reference: str, allele: str) -> str:
    """The allele's letter at each base of REF, or `*` where it has none. An indel keeps the bases that it shares."""
    size = len(reference)
    if allele == "*" or allele in UNSEEN_ALLELES:
        return "*" * size
    if not allele.isalnum():
        return reference[0].ljust(size, "*")
    if len(allele) == size and sum(map(str.__ne__, allele, reference)) <= MOST_SUBSTITUTIONS:
        return allele
    # Indels are aligned to the left, behind the base that anchors them.
    room = min(size, len(allele))
    after = _shared(reference[::-1], allele[::-1], room - (allele[0] == reference[0]))
    before = _shared(reference, allele, room - after)
    middle = _around_an_indel(reference[before : size - after], allele[before : len(allele) - after])
    return reference[:before] + middle + reference[size - after :]


def _around_an_indel(reference: str, allele: str) -> str:
    """As `_aligned`, for two that share neither end. freebayes joins SNPs to an indel that lies a few bases away."""
    size, room = len(reference), min(len(reference), len(allele))
    if 1 < room <= LONGEST_ALIGNED:
        options = (allele[:i] + "*" * (size - room) + allele[len(allele) - room + i :] for i in range(room + 1))
        differences = {option: sum(map(str.__ne__, option, reference)) - (size - room) for option in options}
        best = min(differences, key=differences.__getitem__)
        if differences[best] <= min(MOST_BESIDE_INDEL, room / 2):
            return best
    return "*" * size


def _shared(first: str, second: str, most: int) -> int:
    return next((i for i in range(most) if first[i] != second[i]), most)


@functools.lru_cache(maxsize=4096)
def ancestral_code(value: object, size: int, offset: int) -> int:
    """The base that INFO/AA gives a column of a REF of this size, or 0. It is `C`, `c`, `c|||` or a whole allele."""
    allele = "" if value is None else str(value).partition("|")[0]
    fits = len(allele) == size or (len(allele) == 1 and offset == 0)
    return BASES.get(allele[offset], 0) if fits else 0
