"""Each task's experiment at its usual size, and at ten times the simulations, the genome and the sample."""

import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks import experiments, inputs
from benchmarks.timing import command, table
from coalforge.pipeline.config import merged
from coalforge.pipeline.stages.report import Report
from coalforge.tasks.tables import read_table

TITLE = None
MEGABASES = 10
SIZES = ["simulations", "genome", "sample"]
STAGES = ["simulate", "preprocess", "train", "evaluate", "read_vcf", "account", "extract", "predict", "report"]
TRAINING = {"max_epochs": 4, "patience": 4}
TASKS = {
    "posterior": experiments.shipped(
        "config.yaml", simulator={"sequence_length": 25_000}, training=TRAINING, prediction={"truth": None}
    ),
    "sweeps": experiments.shipped(
        "sweeps/demo.yaml",
        experiments.AS_FLEXSWEEP,
        simulator={"sequence_length": 200_000},
        training=TRAINING,
        prediction=experiments.NO_NULL,
    ),
    "tmrca": experiments.shipped(
        "tmrca/narrow.yaml",
        simulator={"sequence_length": 100_000, "pop_size": 10_000, "samples": {"pop": 25}},
        processor={"simplify_first_n_samples": 0, "num_pairs": 100},
        embedding_network={"width": 48, "dilations": [1, 2, 4, 8, 16, 32, 1, 2]},
        dataset={"n_simulations": 600},
        training=TRAINING | {"batch_size": 8, "pairs_per_epoch": 6},
        prediction={"pairs": "within_individuals"},
    ),
}
SCANNED = "ihs,nsl,dind,h12,lassi,raisd,pi,omega_max"
TEXT = f"""## Growth

Each task ran on one core for 4 epochs, at its usual size and at ten times one size at a time. The usual genome has
{MEGABASES} Mb. `posterior` is the quick start (6,000 simulations, 20 diploids) on 25 kb. `sweeps` is `demo.yaml`
(1,500 and 20) on 200 kb, changed as for two workers. `tmrca` is a small `narrow.yaml` (600 and 25) on 100 kb, for
pairs within individuals.

A usual row gives CPU seconds, with the jobs' starts, and a job's peak MB. The others
give how many times each grew, unless the store held that stage."""
AFTER = "The `dist_*` statistics and `pairs: all` grow with the sample's square, by definition."


def measure(folder: Path, flexsweep: Path | None) -> Iterator[str]:
    configs = {task: _sizes(config, folder / task) for task, config in TASKS.items()}

    def grown(task: str, size: str) -> list[str]:
        base = usual[task].result()
        copy = shutil.copytree(folder / task / "usual", folder / task / size, symlinks=True)
        return list(map(_growth, base, _stages(configs[task][size], copy)))

    with ThreadPoolExecutor(2) as pool:  # training uses one core, so a lone run would leave the other idle
        usual = {task: pool.submit(_stages, configs[task]["usual"], folder / task / "usual") for task in TASKS}
        larger = {(task, size): pool.submit(grown, task, size) for size in SIZES for task in TASKS}
        scan = pool.submit(_scan, folder)
    rows = []
    for task in TASKS:
        cells = [f"{used['cpu_seconds']:.1f} s, {used['peak_mb']} MB" for used in usual[task].result()]
        rows += [
            [f"`{task}`", "usual", *cells],
            *(["", f"10 × {size}", *larger[task, size].result()] for size in SIZES),
        ]
    header = ["task", "size", *(f"`{name}`" for name in STAGES)]
    yield "\n\n".join([TEXT, table(header, rows), scan.result(), AFTER])


def _vcf(folder: Path, n_diploids: int, megabases: int) -> Path:
    h = inputs.repeated(inputs.simulate(2 * n_diploids, 1_000_000, 10_000), megabases)
    return inputs.write_vcf(h, folder / f"vcf_{n_diploids}_{megabases}")


def _sizes(config: dict[str, Any], folder: Path) -> dict[str, dict[str, Any]]:
    [(population, n)] = config["simulator"]["samples"].items()
    usual = merged(config, {"prediction": {"vcf": _vcf(folder, n, MEGABASES), "accessible": "all"}})
    larger = {
        "simulations": {"dataset": {"n_simulations": 10 * config["dataset"]["n_simulations"]}},
        "genome": {"prediction": {"vcf": _vcf(folder, n, 10 * MEGABASES)}},
        "sample": {
            "simulator": {"samples": {population: 10 * n}},
            "prediction": {"vcf": _vcf(folder, 10 * n, MEGABASES)},
        },
    }
    return {"usual": usual} | {size: merged(usual, larger[size]) for size in SIZES}


def _stages(config: dict[str, Any], folder: Path) -> list[dict[str, float]]:
    results, _ = experiments.run(config, folder, cores=1)
    if (share := (read_table(results / "predictions.tsv")["status"] == "ok").mean()) < 0.9:
        raise RuntimeError(f"only {share:.0%} of the windows in {results} were predicted")
    stages = Report.usage(*experiments.stored(results))  # run.json lacks the report, which writes it
    return [stages[name] for name in STAGES]


def _growth(base: dict[str, float], grown: dict[str, float]) -> str:
    time, memory = (grown[name] / base[name] for name in ("cpu_seconds", "peak_mb"))
    return "" if grown == base else f"{time:.1f}, {memory:.2f}"


def _scan(folder: Path) -> str:
    short, long = (
        command(folder, "-m", "coalforge", "scan", "--vcf", vcf, "--stats", SCANNED, "--out", "scan")
        for vcf in [_vcf(folder, 50, MEGABASES), _vcf(folder, 50, 10 * MEGABASES)]
    )
    return (
        f"`coalforge scan` with eight statistics takes {short.cpu_seconds:.0f} CPU seconds and {short.peak_mb:.0f} MB "
        f"for {MEGABASES} Mb of 50 diploids. Ten times the genome takes {long.cpu_seconds / short.cpu_seconds:.1f} "
        f"times as long, and {long.peak_mb / short.peak_mb:.2f} times the memory."
    )
