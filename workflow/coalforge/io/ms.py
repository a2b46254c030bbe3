"""The text that ms, discoal and their relatives write."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from coalforge.core.errors import InputError, located
from coalforge.core.settings import NUMBER
from coalforge.haplotypes import Haplotypes
from coalforge.io.text import open_text

SUFFIXES = tuple(name + end for name in (".ms", ".msout", ".msms", ".discoal") for end in ("", ".gz"))

# The program, the sample size, the number of replicates, and the rest.
_COMMAND = re.compile(r"((?:.*?\s)??(?:-ms|[^\s\d-][^\s:]*))\s+(\d+)\s+\d+((?:\s.*)?)$")
# discoal writes positions with five decimals or more.
_ROUNDING = 5.1e-6


class _Selected(NamedTuple):
    """The site of a partial sweep, as a fraction of the locus, and about its frequency."""

    position: float
    frequency: float


@dataclass(frozen=True)
class _Command:
    """What the first line tells: the haplotypes of each population, the locus length, and any selected site."""

    sizes: tuple[int, ...] = ()
    length: int | None = None
    selected: _Selected | None = None


def read_ms(
    path: str | os.PathLike, sequence_length: int | None = None, ploidy: int = 1, start: int = 0
) -> Iterator[Haplotypes]:
    """Each replicate of a file, plain or gzipped, from number `start` on.

    `sequence_length` defaults to the number of sites on the command line. Positions are scaled to it and
    rounded down; a site that would share a base with another takes the nearest free one.
    Several populations are named `pop_0`, `pop_1` and so on. The selected site that discoal adds for a partial
    sweep is left out: no neutral locus has a site just there, so it would give the label away.
    """
    for number, (command, lines) in islice(enumerate(_replicates(Path(path))), start, None):
        with located(f"{path}, replicate {number + 1}"):
            h = _parse(lines, command, sequence_length or command.length, ploidy)
        yield h


def survey(path: str | os.PathLike) -> tuple[int, bool]:
    """The number of replicates, and whether a selected site is left out of any."""
    selected = [command.selected is not None for command, _ in _replicates(Path(path))]
    return len(selected), any(selected)


def _lines(path: Path) -> Iterator[str]:
    with open_text(path) as file:
        yield from filter(None, map(str.strip, file))


def _replicates(path: Path) -> Iterator[tuple[_Command, list[str]]]:
    """The lines of each replicate, with its command. Joined files hold several commands."""
    command = _Command()
    lines: list[str] | None = None
    empty = True
    for line in _lines(path):
        match = None if line[0] in "01([" or line.startswith(("//", "#")) else _COMMAND.match(line)
        if match or line.startswith("//"):
            if lines is not None:
                command = command if command.sizes else _Command((len(_rows(lines)),))
                yield command, lines
            lines = None if match else []
            empty &= bool(match)
            command = _read_command(int(match[2]), match[3].split()) if match else command
        elif lines is not None:
            lines.append(line)
    if empty:
        raise InputError(f"{path} holds no replicate. In ms output, each starts with the line //")
    if lines is not None:
        yield (command if command.sizes else _Command((len(_rows(lines)),))), lines


def _read_command(n: int, words: list[str]) -> _Command:
    def after(flag: str, offset: int) -> int | None:
        at = words.index(flag) + offset if flag in words else len(words)
        return int(float(words[at])) if at < len(words) and re.fullmatch(r"\d+(\.\d*)?(e\+?\d+)?", words[at]) else None

    # Only discoal has a third number, the sites. It lists populations after -p, and ms after -I.
    is_discoal = bool(words) and words[0].isdigit()
    flag = "-p" if is_discoal else "-I"
    sizes = tuple(after(flag, 2 + i) or 0 for i in range(after(flag, 1) or 0))
    sizes = sizes if sum(sizes) == n else (n,)
    return _Command(sizes, int(words[0]), _selected(words)) if is_discoal else _Command(sizes, after("-r", 2))


def _selected(words: list[str]) -> _Selected | None:
    """None if discoal writes no such site, or draws its place anew for each replicate and does not tell it."""

    def numbers(flag: str, count: int) -> list[float]:
        following = words[words.index(flag) + 1 :][:count] if flag in words else []
        return [float(word) for word in following if NUMBER.match(word)]

    frequencies = numbers("-Pc", 2) or numbers("-c", 1)
    places = numbers("-Px", 2) or numbers("-x", 1) or [0.5]
    is_inside = any(flag in words for flag in ("-ws", "-wd", "-wn"))
    if not frequencies or not is_inside or "-h" in words or len(set(places)) > 1:
        return None
    return _Selected(places[0], float(np.mean(frequencies)))


def _field(lines: list[str], name: str) -> list[str] | None:
    return next((line[len(name) :].split() for line in lines if line.startswith(name)), None)


def _rows(lines: list[str]) -> list[str]:
    first = next((i + 1 for i, line in enumerate(lines) if line.startswith("positions:")), len(lines))
    return [line for line in lines[first:] if line.isalnum()]


def _parse(lines: list[str], command: _Command, length: int | None, ploidy: int) -> Haplotypes:
    if length is None:
        raise InputError("the command line does not give the locus length; give sequence_length")
    fractions, rows, n = _fractions(lines), _rows(lines), sum(command.sizes)
    if n == 0:
        raise InputError("the sample size is unknown, as there is no command line and the first replicate has no site")
    if len(fractions) and (len(rows) != n or any(len(row) != len(fractions) for row in rows)):
        whole = sum(len(row) == len(fractions) for row in rows)
        raise InputError(
            f"expected {n} haplotypes of {len(fractions)} sites, found {whole} such among {len(rows)} lines. "
            "The replicate is cut off or damaged; simulate it again"
        )
    genotypes = np.frombuffer("".join(rows).encode(), np.uint8) - np.uint8(ord("0"))
    if (genotypes > 1).any():
        raise InputError("found alleles other than 0 and 1. msms writes them at a selected site; run it without -Smark")
    if any(size % ploidy for size in command.sizes):
        raise InputError(f"{' + '.join(map(str, command.sizes))} haplotypes do not fit ploidy: {ploidy}")
    names = [f"pop_{i}" for i, size in enumerate(command.sizes) for _ in range(size)]
    genotypes = genotypes.reshape(n, len(fractions)).T
    kept = _all_but(command.selected, fractions, genotypes)
    return Haplotypes(
        genotypes[kept],
        _whole_positions(fractions[kept], length),
        length,
        populations=names if len(command.sizes) > 1 else None,
        ploidy=ploidy,
    ).segregating()


def _all_but(selected: _Selected | None, fractions: np.ndarray, genotypes: np.ndarray) -> np.ndarray:
    """Which sites are not the selected one. Among those written with its position, it has the nearest frequency."""
    kept = np.ones(len(fractions), bool)
    if selected is not None and len(fractions):
        distances = abs(fractions - selected.position)
        there = np.flatnonzero(distances <= min(distances.min(), _ROUNDING))
        if len(there):
            kept[there[abs(genotypes[there].mean(axis=1) - selected.frequency).argmin()]] = False
    return kept


def _fractions(lines: list[str]) -> np.ndarray:
    declared, listed = _field(lines, "segsites:"), _field(lines, "positions:") or []
    if not declared:
        raise InputError("no segsites line: the replicate is cut off, or was simulated without mutations (-t)")
    if declared[0] != str(len(listed)):
        raise InputError(f"segsites is {declared[0]}, but {len(listed)} positions follow: the replicate is cut off")
    try:
        fractions = np.array(listed, float)
    except ValueError as error:
        raise InputError(f"positions: {error}") from None
    if not ((fractions >= 0) & (fractions <= 1)).all() or (np.diff(fractions) < 0).any():
        raise InputError("positions must be in order, and fractions of the locus, from 0 to 1")
    return fractions


def _whole_positions(fractions: np.ndarray, length: int) -> np.ndarray:
    if len(fractions) > length:
        raise InputError(f"{len(fractions)} sites do not fit in {length} bases; give the true sequence_length")
    rank = np.arange(len(fractions))
    # The small term keeps 0.29 of 100 bases at 29, which floating point puts just below.
    bases = np.floor(fractions * length + 1e-6).astype(np.int64)
    return np.minimum(np.maximum.accumulate(bases - rank), length - len(rank)) + rank
