"""Chance as a hash of identity, so that nothing depends on order, chunks or workers."""

import hashlib
import json

import numpy as np


def derive(*identity: int | str) -> int:
    """A 63-bit seed that depends on `identity` alone."""
    digest = hashlib.sha256(json.dumps(identity).encode()).digest()
    return int.from_bytes(digest[:8], "big") >> 1


def unit(*identity: int | str) -> float:
    """`identity` hashed to a number in [0, 1)."""
    return (derive(*identity) >> 10) / 2**53


def generator(*identity: int | str) -> np.random.Generator:
    return np.random.default_rng(derive(*identity))


def msprime_seed(rng: np.random.Generator) -> int:
    """The next seed from `rng`, in the range that msprime and SLiM take."""
    return int(rng.integers(1, 2**32 - 1))
