"""Accessibility masks in NumPy's `.npz` format: one entry for each base, true where it is accessible."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from coalforge.core.errors import InputError, located, unknown

# The name under which cxt keeps chromosome arm 2L of the Ag1000G mask.
USUAL_KEY = "access_2L"


def read_bitmask(path: Path, key: str | None = None) -> np.ndarray:
    """The array named `key`; without one, `access_2L`, or else the only array."""
    if not path.is_file():
        raise InputError(f"no such file: {path.absolute()}")
    with located(path):
        if not zipfile.is_zipfile(path):
            raise InputError("expected an .npz file. Write one with numpy.savez_compressed(path, mask=array)")
        with np.load(path) as archive:
            name = _choose(archive.files, key)
            try:
                mask = np.asarray(archive[name])
            except (ValueError, zipfile.BadZipFile, zlib.error) as error:
                raise InputError(f"{name} cannot be read as an array ({error})") from None
        if mask.ndim != 1 or mask.dtype.kind not in "biu" or mask.min(initial=0) < 0 or mask.max(initial=0) > 1:
            raise InputError(
                f"{name} must hold a boolean, or 0 or 1, for each base; found {mask.dtype} of the shape {mask.shape}"
            )
        if not mask.any():
            raise InputError(f"{name} hides every base. True must mean accessible")
    return mask.astype(bool, copy=False)


def _choose(names: list[str], key: str | None) -> str:
    if key is not None:
        if key not in names:
            raise unknown("array", key, names)
        return key
    if USUAL_KEY not in names and len(names) != 1:
        raise InputError(f"choose an array with --bitmask_key. It holds: {', '.join(names) or '(none)'}")
    return USUAL_KEY if USUAL_KEY in names else names[0]
