"""Text tables as people save them: any usual separator, gzip, CRLF, a byte-order mark, comments, blank lines."""

import csv
import gzip
import io
import itertools
import math
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple, cast

from coalforge.core.errors import InputError

GZIP_MAGIC = b"\x1f\x8b"
GZIP_ERRORS = (EOFError, zlib.error, gzip.BadGzipFile)
MAX_COORDINATE = 2**40

_DECIMAL = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,' \xa0\u202f]\d{3})+", re.ASCII)


class Row(NamedTuple):
    line: int
    fields: list[str]


def fault(path: Path, row: Row, problem: object) -> InputError:
    return InputError(f"{path}, line {row.line}: {problem}")


def some(names: Iterable[object], limit: int = 4) -> str:
    """The first few of `names`, for a message."""
    first = [repr(str(name)[:60]) for name in itertools.islice(names, limit + 1)]
    return ", ".join(first[:limit] + ["..."] * (len(first) > limit)) or "none"


def open_bytes(path: Path) -> IO[bytes]:
    """The file's content, decompressed if it is gzip or bgzip. Read it inside `decompressing`."""
    if not path.is_file():
        raise InputError(f"{'expected a file, found a folder' if path.is_dir() else 'no such file'}: {path.absolute()}")
    with path.open("rb") as file:
        compressed = file.read(2) == GZIP_MAGIC
    return cast(IO[bytes], gzip.open(path)) if compressed else path.open("rb")


@contextmanager
def decompressing(path: Path) -> Iterator[None]:
    try:
        yield
    except GZIP_ERRORS as error:
        raise InputError(f"{path} is truncated or damaged ({error}). Copy or download it again") from None


def first_bytes(path: Path, size: int) -> bytes:
    with decompressing(path), open_bytes(path) as file:
        return file.read(size)


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    try:
        with decompressing(path), io.TextIOWrapper(open_bytes(path), encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as plain text or CSV, in UTF-8") from None


def read_rows(path: Path, n_columns: int = 2) -> Iterator[Row]:
    """The rows that are neither blank nor comments, each as text. A header is a row like any other.

    Fields are separated by tabs, semicolons, commas or spaces: the first of these that gives `n_columns`.
    A row may still have more fields than that, or fewer.
    """
    with open_text(path) as file:
        lines = ((n, line) for n, line in enumerate(file, 1) if (text := line.lstrip()) and text[0] != "#")
        first = list(itertools.islice(lines, 200))
        if any("\0" in line for _, line in first):
            raise InputError(f"{path} is not UTF-8 text. Save it as plain text or CSV, in UTF-8")
        separator = _separator([line for _, line in first], max(n_columns, 2))
        for number, line in itertools.chain(first, lines):
            fields = _split(line, separator)
            if separator == "\t" and len(fields) < n_columns:
                fields = _split(line, " ")
            if fields and not fields[0].startswith("#"):
                yield Row(number, fields)


def _separator(lines: Sequence[str], n_columns: int) -> str:
    def fitting(separator: str) -> int:
        return sum(len(_split(line, separator)) >= n_columns for line in lines)

    return "\t" if fitting("\t") else max(";, ", key=fitting)


def _split(line: str, separator: str) -> list[str]:
    """The fields, without quotes and spaces around them, up to the last that holds anything."""
    if separator == " ":
        line = " ".join(line.split())
    fields = line.split(separator)
    if '"' in line:
        with suppress(csv.Error):  # a quote that is never closed is part of a name
            fields = next(csv.reader([line.strip(" \n")], delimiter=separator, skipinitialspace=True, strict=True))
    fields = [field.strip() for field in fields]
    while fields and not fields[-1]:
        fields.pop()
    return fields


def find_column(header: Sequence[str], names: Sequence[str]) -> int | None:
    """The column headed by the earliest of `names`, which are in lower case and hold only letters and digits."""
    found = [re.sub(r"[^a-z0-9]", "", field.lower()) for field in header]
    return next((found.index(name) for name in names if name in found), None)


def is_number(text: str) -> bool:
    return _DECIMAL.fullmatch(text) is not None


def parse_decimal(text: str) -> float:
    if not is_number(text) or not math.isfinite(value := float(text)):
        remedy = ". Write a decimal point, and no separator of thousands" if "," in text else ""
        raise InputError(f"expected a number, found {text[:40]!r}{remedy}")
    return value


def parse_coordinate(text: str) -> int:
    """A count of bases. R's `1e+05` and pandas' `100000.0` are whole numbers too."""
    if text.isascii() and text.isdigit() and len(text) < 13:
        return int(text)
    if _GROUPED.fullmatch(text):
        raise InputError(f"expected a position, found {text!r}. Write it without separators of thousands")
    if not is_number(text) or not (0 <= (value := float(text)) <= MAX_COORDINATE and value.is_integer()):
        raise InputError(f"expected a position, a whole number from 0 to 10^12, found {text[:40]!r}")
    return int(value)
