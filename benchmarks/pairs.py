"""A file has 1 Mb and 50 haplotypes, and gives 200 pairs and an `X.npy` of 80 MB; best of eight. Prediction runs from
the VCF to all tables."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import coalforge
from benchmarks import experiments, inputs
from benchmarks.timing import Ratio, best_of, cpu_seconds
from coalforge import simulators
from coalforge.datasets.pair_arrays import PairArrays
from coalforge.tasks.tmrca.settings import SHIPPED
from coalforge.tools.preprocess import preprocess

TITLE = "Times of coalescence"
N_FILES = 8
ARRAYS = PairArrays(window_size=2000, sequence_length=1_000_000, num_pairs=200, simplify_first_n_samples=50)


def measure(folder: Path, flexsweep: Path | None) -> Iterator[Ratio]:
    yield _preprocessing(folder)
    yield _predicting(folder)


def write_trees(folder: Path, n_files: int) -> Path:
    folder.mkdir()
    simulator = simulators.build({"class_name": "Constant"})
    for i in range(n_files):
        simulator(i)[0].dump(folder / f"{i}.trees")
    return folder


def _preprocessing(folder: Path) -> Ratio:
    trees, out = write_trees(folder / "trees", N_FILES), folder / "out"
    export = partial(preprocess, trees, out, ARRAYS, num_workers=1, train_ratio=0.5)
    export()
    x = np.load(next(out.glob("*/0/X.npy")))

    def save() -> None:
        for i in range(N_FILES):
            np.save(out / f"{i}.npy", x)

    def per_file(work: partial) -> float:
        shutil.rmtree(out)
        out.mkdir()
        return cpu_seconds(work) / N_FILES

    ours, saving = best_of(8, partial(per_file, export), partial(per_file, save))
    shutil.rmtree(out)
    return Ratio("`coalforge preprocess`, per file", "`numpy.save` of its `X`", ours, saving, at_most=2.5)


def _predicting(folder: Path) -> Ratio:
    config = experiments.shipped(
        "tmrca/narrow.yaml",
        processor={"num_pairs": 4},
        dataset={"n_simulations": 30, "train_ratio": 0.7, "validation_ratio": 0.3},
        training={"max_epochs": 1},
    )
    trained = experiments.run(config | {"embedding_network": None}, folder / "model")[0] / "model"
    vcf = inputs.write_vcf(inputs.repeated(inputs.simulate(50, 1_000_000, 20_000), 5), folder / "vcf")
    keys = {"vcf": vcf, "accessible": "all", "mutation_rate": 1.25e-8, "pairs": "all", "threads": 1}
    models = (coalforge.load_model(model) for model in (SHIPPED, trained))
    ours, theirs = best_of(
        2, *(partial(cpu_seconds, model.predict, out=folder / "times/out.tsv", **keys) for model in models)
    )
    return Ratio("the shipped model on all 1,225 pairs of 5 Mb", "a model of `pairwise_sfs`", ours, theirs, 2)
