"""Tree sequence files, and finding simulations in a folder."""

import os
import zipfile
import zlib
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from coalforge.core.errors import InputError

if TYPE_CHECKING:
    import tskit

SUFFIXES = (".trees", ".ts", ".tsz")


def load_trees(path: str | os.PathLike) -> "tskit.TreeSequence":
    """The tree sequence in a file that tskit or tszip wrote."""
    import tskit

    path = Path(path)
    if not path.is_file():
        raise InputError(f"no such file: {path.absolute()}")
    try:
        return _decompress(path) if zipfile.is_zipfile(path) else tskit.load(path)
    except (tskit.TskitException, tskit.LibraryError, tskit.FileFormatError, EOFError) as error:
        raise _unreadable(path, error) from None


def _decompress(path: Path) -> "tskit.TreeSequence":
    import tszip  # it brings zarr, which takes longer to import than most files take to read
    from tszip.exceptions import FileFormatError

    try:
        return tszip.decompress(path)
    except (FileFormatError, zipfile.BadZipFile, zlib.error, KeyError, RuntimeError, ValueError) as error:
        raise _unreadable(path, error) from None


def _unreadable(path: Path, error: Exception) -> InputError:
    cause = "the file is empty" if path.stat().st_size == 0 else str(error).rstrip(".")
    return InputError(f"{path} is not a whole tskit or tszip file ({cause}). Write or copy it again, or remove it")


def find_files(folder: str | os.PathLike, suffixes: Iterable[str] = SUFFIXES) -> list[Path]:
    """The files at any depth below `folder` that end in one of `suffixes`, in any letter case.

    Paths are relative and sorted. Links are followed, and a file with several paths is listed once, under
    the path with the fewest links. Names that start with a dot are passed over.
    """
    folder, endings = Path(folder), tuple(suffix.lower() for suffix in suffixes)
    if not folder.is_dir():
        raise InputError(f"no such folder: {folder.absolute()}")
    root = folder.resolve()
    seen = {str(parent) for parent in root.parents}
    found = []
    # Links go to the back of the queue, so a file is first met under its most direct path.
    queue = deque([("", str(root), True)])
    while queue:
        relative, real, is_folder = queue.popleft()
        if real in seen:
            continue
        seen.add(real)
        if not is_folder:
            found.append(relative)
            continue
        direct = []
        for entry in sorted(os.scandir(real), key=lambda entry: entry.name):
            name, is_folder = f"{relative}/{entry.name}".lstrip("/"), os.path.isdir(entry)  # noqa: PTH112
            if entry.name.startswith(".") or not (is_folder or name.lower().endswith(endings)):
                continue
            if not entry.is_symlink():
                direct.append((name, entry.path, is_folder))
            elif Path(entry).exists():
                queue.append((name, os.path.realpath(entry), is_folder))
            else:
                raise InputError(f"{folder / name} is a link to a file that is gone. Mend or remove it")
        queue.extendleft(reversed(direct))
    return [Path(name) for name in sorted(found)]
