"""Files that appear whole or not at all, and the hashes that name them."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from coalforge.core.errors import InputError


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a free name beside `path`. The file or folder made there replaces `path` on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".partial-{uuid.uuid4().hex[:12]}-{path.name}")
    try:
        yield draft
        if draft.is_dir():
            remove(path)
        else:
            with draft.open("rb") as written:
                os.fsync(written.fileno())
        draft.replace(path)
    finally:
        remove(draft)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, allow_nan=False, default=os.fspath) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def require_format(path: Path, found: object, known: int) -> None:
    """Refuse a stored file whose format version this release cannot read."""
    if found != known:
        raise InputError(
            f"{path} has format version {found}, and this coalforge reads version {known}. "
            "Use the release that wrote it, or a later one."
        )
