"""The list, kept in a folder of the user's, of the files that we wrote there."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple, Self

from isal import isal_zlib

from coalforge.core import files
from coalforge.core.errors import InputError
from coalforge.outputs import unledgered

LEDGER = ".coalforge-outputs.json"
FORMAT = 1
LARGE_ARRAY_BYTES = 2**24


class Entry(NamedTuple):
    """`checksum` is None for a file from before ledgers, which counts as unchanged."""

    owner: str
    size: int
    checksum: int | None

    @classmethod
    def of(cls, path: Path, owner: str) -> Self:
        return cls(owner, path.stat().st_size, _checksum(path))

    def matches(self, path: Path) -> bool:
        return self.size == path.stat().st_size and (self.checksum is None or self.checksum == _checksum(path))


class Ledger:
    """
    Attributes:
        entries: by the path of each file within the folder, in the order of writing.
    """

    def __init__(self, folder: Path):
        self._path = folder / LEDGER
        if self._path.exists():
            self.entries = self._read()
        else:
            self.entries = {
                name: Entry(owner, (folder / name).stat().st_size if is_unchanged else -1, None)
                for name, owner, is_unchanged in unledgered.recognise(folder)
            }

    def names(self, owner: str) -> list[str]:
        return [name for name, entry in self.entries.items() if entry.owner == owner]

    def update(self, gone: Iterable[str], coming: Mapping[str, Entry]) -> None:
        """Call it before the new files are in place, so that a killed run leaves none that is not listed."""
        folder, dropped = self._path.parent, {*gone, *coming}
        kept = {name: old for name, old in self.entries.items() if name not in dropped and (folder / name).is_file()}
        for name, entry in kept.items():
            if entry.checksum is None and entry.matches(folder / name):
                kept[name] = Entry.of(folder / name, entry.owner)
        self.entries = kept | dict(coming)
        if self.entries:
            files.write_json(self._path, {"format": FORMAT, "files": self.entries})
        else:
            self._path.unlink(missing_ok=True)
        unledgered.forget(folder)

    def _read(self) -> dict[str, Entry]:
        try:
            stored = files.read_json(self._path)
            files.require_format(self._path, stored["format"], FORMAT)
            return {name: Entry(*entry) for name, entry in stored["files"].items()}
        except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError):
            raise InputError(f"{self._path} is damaged. Delete it, and move the earlier results away") from None


def _checksum(path: Path) -> int:
    """CRC-32 is enough to notice an edit. A large array goes by its time of change, as reading it back is slow."""
    if path.suffix == ".npy" and (status := path.stat()).st_size > LARGE_ARRAY_BYTES:
        return status.st_mtime_ns
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(2**18):
            checksum = isal_zlib.crc32(block, checksum)
    return checksum
