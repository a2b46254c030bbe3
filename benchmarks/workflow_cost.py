"""A whole posterior experiment beside its bare msprime calls: a change of size in Arabidopsis, from the spectrum."""

import tempfile
import time
from pathlib import Path
from typing import Any
from unittest import mock

import experiments
import msprime

from coalforge import simulators
from coalforge.core import seeds

# About 4,000 training, 500 validation and 1,000 test simulations.
CONFIG: dict[str, Any] = {
    "name": "arabidopsis",
    "task": "posterior",
    "simulator": {"class_name": "AraTha_2epoch", "sequence_length": 100_000, "samples": {"SouthMiddleAtlas": 10}},
    "processor": {"class_name": "tskit_sfs", "polarised": True, "normalised": False, "log1p": True},
    "embedding_network": {"class_name": "SummaryStatisticsEmbedding"},
    "dataset": {"n_simulations": 5500, "train_ratio": 0.818, "validation_ratio": 0.111},
}


def bare_seconds() -> float:
    """Inside `sim_ancestry` and `sim_mutations`, for the experiment's own simulations."""
    total = 0.0

    def timed(function: Any) -> Any:
        def call(*arguments: Any, **keywords: Any) -> Any:
            nonlocal total
            start = time.process_time()
            result = function(*arguments, **keywords)
            total += time.process_time() - start
            return result

        return mock.patch.object(msprime, function.__name__, call)

    simulator = simulators.build(CONFIG["simulator"])
    with timed(msprime.sim_ancestry), timed(msprime.sim_mutations):
        for number in range(CONFIG["dataset"]["n_simulations"]):
            simulator.run(number, seeds.derive(1, "simulation", simulator.identity("AraTha_2epoch", number)))
    return total


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        results, whole = experiments.run(CONFIG, Path(name), cores=1)
        sizes = [path.stat().st_size for path in Path(name).rglob("*") if path.is_file()]
        stages, metrics = experiments.read(results, "run")["stages"], experiments.read(results, "metrics")
    bare = bare_seconds()
    print("| work | CPU seconds | times the bare msprime calls |\n|---|---|---|")
    data = stages["simulate"]["cpu_seconds"] + stages["preprocess"]["cpu_seconds"]
    rows = {"bare msprime calls": bare} | {stage: used["cpu_seconds"] for stage, used in stages.items()}
    for work, seconds in (rows | {"simulate and preprocess": data, "the whole run": whole}).items():
        print(f"| {work} | {seconds:.1f} | {seconds / bare:.2f} |")
    print(f"\n{len(sizes)} files, {sum(sizes) / 1e6:.0f} MB; {metrics['n_test']} test simulations.")
    for parameter, own in metrics["parameters"].items():
        print(parameter, *(f"{key} {value:.3f}" for key, value in own.items()), sep=", ")


if __name__ == "__main__":
    main()
