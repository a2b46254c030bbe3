"""The list of our files in a folder of results. The user's own files there stay, unless one has a result's name."""

from collections.abc import Iterable
from pathlib import Path

from coalforge.core import files

CONTENTS = ".contents.json"
FORMAT = 1


def listed(folder: Path) -> list[str]:
    if not (folder / CONTENTS).exists():
        return []
    contents = files.read_json(folder / CONTENTS)
    files.require_format(folder / CONTENTS, contents["format"], FORMAT)
    return contents["names"]


def make_way(folder: Path, names: Iterable[str]) -> None:
    """Take away the files that were listed, and list these, which are about to be written."""
    files.remove_within(folder, listed(folder))
    files.write_json(folder / CONTENTS, {"format": FORMAT, "names": list(names)})
