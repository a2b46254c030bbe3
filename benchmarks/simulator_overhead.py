"""What the simulators add to their msprime calls, and the time to plan a folder of 10,000 files."""

import tempfile
import time
from pathlib import Path

import msprime

from coalforge import simulators

SPLIT = Path(__file__).parents[1] / "config/posterior/demes/split.yaml"
BLOCKS = [
    {"class_name": "MutRecRate"},
    {"class_name": "AraTha_2epoch"},
    {"class_name": "YRI_CEU"},
    {"class_name": "DependentVariablePopulationSize"},
    {"class_name": "StdPopSim", "species": "HomSap", "model": "OutOfAfrica_3G09", "samples": {"pop": 20}}
    | {"chromosome": "random", "random_populations": True},
    {"class_name": "Demes", "demography": SPLIT, "priors": {"T_split": [200, 10_000]}}
    | {"samples": {"east": 10, "west": 10}, "mutation_rate": 1.25e-8, "recombination_rate": 1e-8},
]


def overhead(block: dict, n: int = 40) -> tuple[float, float]:
    """CPU seconds of a simulation of 100 kb, and their ratio to those spent inside msprime."""
    simulator, inside = simulators.build(block | {"sequence_length": 100_000}), []
    simulator.run(0, 0)

    def timed(function):
        def call(*args, **options):
            started = time.process_time()
            result = function(*args, **options)
            inside.append(time.process_time() - started)
            return result

        return call

    bare = msprime.sim_ancestry, msprime.sim_mutations
    msprime.sim_ancestry, msprime.sim_mutations = map(timed, bare)
    started = time.process_time()
    for seed in range(n):
        simulator.run(0, seed)
    total = time.process_time() - started
    msprime.sim_ancestry, msprime.sim_mutations = bare
    return total / n, total / sum(inside)


def planning(n: int = 10_000) -> float:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        simulators.build({"class_name": "MutRecRate", "sequence_length": 1000}).run(0, 1).data.dump(folder / "0.trees")
        for i in range(1, n):
            (folder / f"{i}.trees").hardlink_to(folder / "0.trees")
        (folder / "labels.tsv").write_text("file\tN\n" + "".join(f"{i}.trees\t{i}\n" for i in range(n)))
        started = time.process_time()
        simulators.build({"class_name": "Files", "folder": folder}).scenarios(None)
        return time.process_time() - started


def main() -> None:
    print("| simulator | CPU ms for 100 kb | over its msprime calls |\n|---|---|---|")
    for block in BLOCKS:
        seconds, ratio = overhead(block)
        print(f"| `{block['class_name']}` | {1000 * seconds:.1f} | {ratio:.2f} |")
    print(f"\nListing and labelling 10,000 files: {planning():.2f} CPU s")


if __name__ == "__main__":
    main()
