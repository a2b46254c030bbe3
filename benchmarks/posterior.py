"""The experiment infers a change of size in *Arabidopsis* from the spectrum, with 5,500 simulations of 100 kb. Each
job's start is counted. The bare calls are `sim_ancestry` and `sim_mutations` for the same simulations, with no
provenance and the jobs' settings of the allocator. They share one core with the run."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import msprime
import numpy as np

from benchmarks import experiments
from benchmarks.timing import Ratio, best_of, cpu_seconds
from coalforge import processors, simulators
from coalforge.core import seeds
from coalforge.pipeline.launch import JOB_ENVIRONMENT

TITLE = "Posteriors"
N_SIMULATIONS = 5500
# About 4,000 training, 500 validation and 1,000 test simulations.
CONFIG: dict[str, Any] = {
    "name": "arabidopsis",
    "task": "posterior",
    "simulator": {"class_name": "AraTha_2epoch", "sequence_length": 100_000, "samples": {"SouthMiddleAtlas": 10}},
    "processor": {"class_name": "tskit_sfs", "polarised": True, "normalised": False, "log1p": True},
    "embedding_network": {"class_name": "SummaryStatisticsEmbedding"},
    "dataset": {"n_simulations": N_SIMULATIONS, "train_ratio": 0.818, "validation_ratio": 0.111},
}


def measure(folder: Path, flexsweep: Path | None) -> Iterator[Ratio]:
    brief = {"dataset": {"n_simulations": 100}, "training": {"max_epochs": 1}}
    experiments.run(CONFIG | brief, folder / "compiling", "--until", "evaluate", "summarise", cores=1)
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    command = ["env", *JOB_ENVIRONMENT, sys.executable, "-m", __name__]
    with subprocess.Popen(command, cwd=experiments.REPOSITORY, stdout=subprocess.PIPE) as beside:
        results, whole = experiments.run(CONFIG, folder, cores=1)
        bare = float(beside.communicate()[0])
    os.sched_setaffinity(0, cores)
    stages = experiments.read(results, "run")["stages"]
    data = stages["simulate"]["cpu_seconds"] + stages["preprocess"]["cpu_seconds"]
    yield Ratio("simulate and preprocess stages of a posterior", "the bare msprime calls", data, bare, at_most=1.25)
    yield Ratio("that whole experiment, to its report", "the bare msprime calls", whole.cpu_seconds, bare, at_most=1.5)

    ts = msprime.sim_ancestry(10, population_size=10_000, sequence_length=1e7, recombination_rate=1e-8, random_seed=1)
    ts = msprime.sim_mutations(ts, rate=1.5e-8, random_seed=2)
    processor = processors.tskit_windowed_sfs_plus_ld({})
    ours, decoding = best_of(10, partial(cpu_seconds, processor, ts), partial(cpu_seconds, ts.genotype_matrix))
    yield Ratio("`tskit_windowed_sfs_plus_ld` on 10 Mb of 20 haplotypes", "`ts.genotype_matrix()`", ours, decoding)


def _bare_seconds() -> Iterator[float]:
    simulator: Any = simulators.build(CONFIG["simulator"])
    for number in range(N_SIMULATIONS):
        rng = np.random.default_rng(seeds.derive(1, "simulation", simulator.identity("AraTha_2epoch", number)))
        values = simulator.draw(rng)
        ancestry = {name: values[name] for name in ("samples", "sequence_length", "recombination_rate")}
        ancestry |= {"demography": simulator.build_demography(values), "random_seed": seeds.msprime_seed(rng)}
        mutations = {"rate": values["mutation_rate"], "random_seed": seeds.msprime_seed(rng)}
        start = time.process_time()
        ts = msprime.sim_ancestry(**ancestry, record_provenance=False)
        ts = msprime.sim_mutations(ts, **mutations, record_provenance=False)
        yield time.process_time() - start


if __name__ == "__main__":
    print(sum(_bare_seconds()))
