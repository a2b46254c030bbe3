"""In elapsed time. The first two include Snakemake's start: the posterior above, and `human_yri.yaml`
with 1,500 loci, Flex-sweep's statistics, no hotspots, no null and a VCF of 40 Mb. The others are calls in a running
process, best of five, on VCFs of 10 Mb. The bare rows show what the second core can give."""

import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import msprime
import numpy as np

import coalforge
from benchmarks import experiments, inputs, pairs, posterior
from benchmarks.timing import Ratio, best_of
from coalforge import simulators
from coalforge.tools.preprocess import preprocess

TITLE = "Two workers"
N_LOCI, MEGABASES, N_FILES = 1500, 40, 40
TARGET = 1.8


def measure(folder: Path, flexsweep: Path | None) -> Iterator[Ratio]:
    genome = inputs.repeated(inputs.simulate(216, 4_000_000, 18_000), MEGABASES // 4)
    yield from _experiments(folder, inputs.write_vcf(genome, folder / "vcf"))
    yield from _statistics(folder, genome)
    yield _two("bare msprime calls", lambda n: _in_processes(_simulate, range(1, 41), n))
    yield from _arrays(folder)


def _experiments(folder: Path, vcf: Path) -> Iterator[Ratio]:
    data = [
        experiments.run(posterior.CONFIG, folder / f"posterior{n}", "--until", "preprocess", cores=n) for n in (2, 1)
    ]
    work = "two cores: simulate and preprocess stages of a posterior"
    yield Ratio(work, "one core", *(used.seconds for _, used in data), TARGET)
    changes = {"dataset": {"n_simulations": N_LOCI}, "prediction": {"vcf": vcf} | experiments.NO_NULL}
    config = experiments.shipped("sweeps/human_yri.yaml", experiments.AS_FLEXSWEEP, changes)
    two, one = (experiments.run(config, folder / f"sweeps{n}", cores=n)[1] for n in (2, 1))
    yield Ratio("two cores: a whole sweeps experiment", "one core", two.seconds, one.seconds, TARGET)


def _statistics(folder: Path, genome: coalforge.Haplotypes) -> Iterator[Ratio]:
    (loci := folder / "loci").mkdir()
    simulator = simulators.build({"class_name": "Sweeps"} | experiments.FLAT)
    for i in range(100):
        simulator.run(i, i).data.dump(loci / f"{i}.trees")
    vcfs = [
        inputs.write_vcf(genome.window(i * 10**7, (i + 1) * 10**7), folder / f"vcf{i}", f"chr{i + 1}") for i in (0, 1)
    ]
    for name, path in {"100 simulations": loci, "two VCFs": vcfs, "one VCF": vcfs[0]}.items():
        statistics = partial(coalforge.summary_statistics, path, vcf=path != loci)
        yield _two(f"`summary_statistics`, {name}", lambda n, call=statistics: call(nthreads=n), TARGET)


def _arrays(folder: Path) -> Iterator[Ratio]:
    trees, out = pairs.write_trees(folder / "trees", N_FILES), folder / "out"

    def export(n: int) -> None:
        preprocess(trees, out, pairs.ARRAYS, num_workers=n, train_ratio=0.5)

    def save(n: int) -> None:
        out.mkdir()
        _in_processes(_save, [out / f"{i}.npy" for i in range(N_FILES)], n)

    yield _two(f"`coalforge preprocess`, {N_FILES} files", export, TARGET, partial(shutil.rmtree, out))
    yield _two("bare `numpy.save` of as many bytes", save, tidy=partial(shutil.rmtree, out))


def _simulate(seed: int) -> None:
    msprime.sim_ancestry(108, population_size=20_000, sequence_length=1.2e6, recombination_rate=1e-8, random_seed=seed)


def _save(path: Path) -> None:
    np.save(path, np.zeros(80_000_000, np.uint8))


def _in_processes(function: Callable[[Any], None], items: Iterable[Any], n_workers: int) -> None:
    with ProcessPoolExecutor(n_workers) as pool:
        list(pool.map(function, items))


def _two(work: str, call: Callable[[int], object], target: float = 0, tidy: Callable[[], None] = lambda: None) -> Ratio:
    def elapsed(n: int) -> float:
        start = time.perf_counter()
        call(n)
        seconds = time.perf_counter() - start
        tidy()
        return seconds

    return Ratio(f"two workers: {work}", "one worker", *best_of(5, partial(elapsed, 2), partial(elapsed, 1)), target)
