"""The memory and time that a cluster job asks for.

They follow from the job's size, with room to spare for human-like rates. The cost of other models cannot be
known beforehand, so each retry doubles the memory and triples the time.
"""

import math
from pathlib import Path
from typing import Any

from coalforge.pipeline.chunking import chunk_range
from coalforge.pipeline.store import Store

MAX_MINUTES = 24 * 60


def mem_mb(store: Store, target: Path, attempt: int) -> int:
    kind, key = target.parts[-3:-1]
    base = 2000 if target.suffix == ".chunk" else 4000
    workers = store.settings(kind, key)["card"]["training"]["devices"] if kind == "models" else 1
    return math.ceil((base + 100 * _region(store, kind, key)) * workers * 2 ** (attempt - 1))


def runtime(store: Store, target: Path, attempt: int) -> int:
    """In minutes. Training that runs out of time goes on from its checkpoint in the next attempt."""
    kind, key = target.parts[-3:-1]
    settings = store.settings(kind, key)
    seconds = 600.0
    if kind in ("simulations", "features", "arrays"):
        start, stop = chunk_range(target)
        seconds += (stop - start) * _region(store, kind, key)
    elif kind == "genotypes":
        seconds += Path(settings["genome"]["vcf"][int(target.stem)]).stat().st_size / 2e5
    elif kind == "models":
        seconds += _n_simulations(settings) * settings["card"]["training"]["max_epochs"] / 100
    elif kind == "evaluations":
        seconds += _n_simulations(store.settings("models", settings["model"])) / 50
    elif kind == "windows":
        seconds += 3600
    elif kind == "predictions":
        seconds += 1200 + sum(Path(vcf).stat().st_size for vcf in settings["prediction"]["vcf"]) / 2e4
    return min(MAX_MINUTES, math.ceil(seconds / 60)) * 3 ** (attempt - 1)


def _n_simulations(model: dict[str, Any]) -> int:
    return sum(count for _, count in model["features"])


def _region(store: Store, kind: str, key: str) -> float:
    """The size of one region, where 1 is 1 Mb of 100 haplotypes. It is 0 for a stage that holds none."""
    settings = store.settings(kind, key)
    if kind in ("features", "arrays"):
        return _region(store, "simulations", settings["simulations"])
    sampling = settings.get("card", settings).get("sampling")
    if sampling is None:
        return 0
    n_haplotypes = sampling["ploidy"] * sum(sampling["populations"].values())
    return sampling["sequence_length"] / 1e6 * max(1, n_haplotypes / 100)
