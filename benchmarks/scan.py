"""The short scan is a whole command for `ihs`, with its report, best of five."""

import os
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest import mock

import allel
import numpy as np

from benchmarks import experiments, inputs
from benchmarks.timing import Ratio, command, cpu_seconds
from coalforge import stats

TITLE = "Outlier scan"
RELEASE = "469c2cc"


def measure(folder: Path, flexsweep: Path | None) -> Iterator[Ratio]:
    yield from short_scan(folder)
    yield beside_allel()


def short_scan(folder: Path) -> Iterator[Ratio]:
    archive = subprocess.run(
        ["git", "archive", RELEASE, "workflow"], cwd=experiments.REPOSITORY, stdout=subprocess.PIPE, check=True
    )
    subprocess.run(["tar", "x"], cwd=folder, input=archive.stdout, check=True)
    vcf = inputs.write_vcf(inputs.simulate(200, 5_000_000, 10_000), folder / "vcf")

    def run(root: Path, out: str) -> tuple[float, ...]:
        with mock.patch.dict(os.environ, PYTHONPATH=str(root / "workflow")):
            return command(folder, "-m", "coalforge", "scan", "--vcf", vcf, "--stats", "ihs", "--out", out)[:2]

    turns = [partial(run, experiments.REPOSITORY, "ours"), partial(run, folder, "theirs")]
    ours, theirs = np.min([[turn() for turn in turns] for _ in range(5)], axis=0).tolist()
    for clock, own, other in zip(("wall", "CPU"), ours, theirs, strict=True):
        yield Ratio(f"a scan of 5 Mb and 200 haplotypes, {clock} time", "release 0.1.0", own, other, at_most=0.5)


def beside_allel() -> Ratio:
    h = inputs.simulate(1_000, 10_000_000, 10_000).replace(populations=("A",) * 500 + ("B",) * 500)
    a, b = map(np.ascontiguousarray, np.hsplit(h.genotypes, 2))
    stats.snp_statistics(h.window(0, 10_000), ["xpehh", "xpnsl"])
    ours = cpu_seconds(stats.snp_statistics, h, ["xpehh", "xpnsl"])
    peer = cpu_seconds(allel.xpehh, a, b, h.positions, use_threads=False)
    peer += cpu_seconds(allel.xpnsl, a, b, use_threads=False)
    work = "`xpehh` and `xpnsl` along 10 Mb of 500 and 500 haplotypes"
    return Ratio(work, f"scikit-allel {allel.__version__}", ours, peer, 50)
