"""The peak memory of each stage, with ten times the simulations. The larger features would fill 0.8 GB."""

import tempfile
from pathlib import Path

import experiments

SIZES = (1000, 10_000)


def main() -> None:
    config = {
        "name": "memory",
        "task": "posterior",
        "simulator": {"class_name": "MutRecRate", "sequence_length": 100_000, "recombination_rate": 1e-9},
        "processor": {"class_name": "genotypes_and_distances", "max_snps": 1000},
        "embedding_network": {"class_name": "MLP", "hidden": [16]},
        "training": {"max_epochs": 1},
    }
    stages = []
    for size in SIZES:
        with tempfile.TemporaryDirectory() as name:
            results, _ = experiments.run(config | {"dataset": {"n_simulations": size}}, Path(name))
            stages.append(experiments.read(results, "run")["stages"])
    print(f"| stage | peak MB, {SIZES[0]:,} simulations | {SIZES[1]:,} | growth |\n|---|---|---|---|")
    for stage in stages[0]:
        small, large = (own[stage]["peak_mb"] for own in stages)
        print(f"| {stage} | {small} | {large} | {large / small:.2f} |")


if __name__ == "__main__":
    main()
