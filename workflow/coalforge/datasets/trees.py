"""A tree sequence as bytes, so that a record can hold it."""

import tempfile
from typing import TYPE_CHECKING

import numpy as np

from coalforge.core.errors import InputError
from coalforge.haplotypes import Haplotypes

if TYPE_CHECKING:
    import tskit


def to_array(data: "tskit.TreeSequence | Haplotypes") -> np.ndarray:
    if isinstance(data, Haplotypes):
        raise InputError("this task or processor needs true trees, and the simulation has only genotypes")
    with tempfile.TemporaryFile(buffering=0) as file:
        data.dump(file)
        file.seek(0)
        return np.fromfile(file, np.uint8)


def from_array(array: np.ndarray) -> "tskit.TreeSequence":
    import tskit

    with tempfile.TemporaryFile(buffering=0) as file:
        array.tofile(file)
        file.seek(0)
        return tskit.load(file)
