"""FASTA files, plain or compressed. No index is read or written, so a stale one cannot mislead."""

import gzip
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import numpy as np

from coalforge.core.errors import InputError
from coalforge.io import text

_STRIDE = 1 << 22
_UPPER = bytes(range(256)).upper()
_ENSEMBL = re.compile(r"(?:ANCESTOR_for_)?[a-z_]+:[^:]*:(.+):1:\d+:1")


def is_fasta(path: Path) -> bool:
    return _start(path).startswith(b">")


def first_contig(path: Path) -> str:
    if not is_fasta(path):
        raise InputError(f"{path} is not FASTA: expected a first line like '>chr1'")
    return _name(_start(path)[1:].partition(b"\n")[0])


def _start(path: Path) -> bytes:
    return text.first_bytes(path, 4096).removeprefix(b"\xef\xbb\xbf").lstrip()


def _name(header: bytes) -> str:
    """The header's first word, or the contig within one of Ensembl's names."""
    word = (header.decode(errors="replace").split() or [""])[0]
    return match[1] if (match := _ENSEMBL.fullmatch(word)) else word


class Fasta:
    """A file that is read once, only as far as needed. `resources` closes it."""

    def __init__(self, path: Path, resources: ExitStack):
        self.path = path
        # The first and last byte of each contig's lines, for the contigs that were read to their end.
        self.extents: dict[str, tuple[int, int]] = {}
        source = resources.enter_context(text.open_bytes(path))
        # Compressed text is copied out as it passes, since going back in it means starting again.
        compressed = isinstance(source, gzip.GzipFile)
        self._plain = resources.enter_context(tempfile.TemporaryFile() if compressed else path.open("rb"))  # noqa: SIM115
        self.further_contigs = self._scan(source, copy=compressed)

    def _scan(self, source: IO[bytes], copy: bool) -> Iterator[str]:
        name, start, offset = None, 0, 0
        with text.decompressing(self.path):
            while lines := source.read(_STRIDE) + source.readline():
                if copy:
                    self._plain.seek(offset)
                    self._plain.write(lines)
                at = lines.find(b">")
                while at >= 0:
                    if name is not None:
                        yield self._add(name, start, offset + at)
                    end = lines.find(b"\n", at) + 1 or len(lines)
                    name, start = _name(lines[at + 1 : end]), offset + end
                    at = lines.find(b">", end)
                offset += len(lines)
        if name is not None:
            yield self._add(name, start, offset)

    def _add(self, name: str, start: int, end: int) -> str:
        if name in self.extents:
            raise InputError(f"{self.path} has two sequences named {name!r}. Remove one")
        self.extents[name] = (start, end)
        return name

    def sequence(self, name: str) -> np.ndarray:
        """The letters of a contig in `extents`, as upper-case bytes."""
        start, end = self.extents[name]
        self._plain.seek(start)
        return np.frombuffer(self._plain.read(end - start).translate(_UPPER, b" \t\r\n"), np.uint8)
