"""The split. It is a hash of a simulation's identity, so growing a dataset moves nothing."""

from coalforge.core import seeds

SPLITS = ("train", "validation", "test")


def is_test(seed: int, identity: str, train_ratio: float) -> bool:
    return seeds.unit(seed, "split", identity) >= train_ratio


def assign(seed: int, identity: str, train_ratio: float, validation_ratio: float) -> str:
    """One of `SPLITS`. Validation is cut from train by a second hash."""
    if is_test(seed, identity, train_ratio):
        return "test"
    return "validation" if seeds.unit(seed, "validation", identity) < validation_ratio else "train"
