"""A locus has 1.2 Mb and 216 haplotypes; its statistics are raw, and reading is left out. Simulated loci (40 of
Flex-sweep's, 200 of ours) are half neutral, under its default priors and the YRI history, and are written and read
back; that ratio varies by about a fifth. Only "our default" has hotspots and the statistics of times. The VCF has
12 Mb, and is read, tiled and normalised. Flex-sweep's loci overhang a contig's end, so our time is shared over only
the 10.8 Mb in which ours start."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import allel
import numpy as np

import coalforge
from benchmarks import experiments, inputs
from benchmarks.timing import Ratio, command, cpu_seconds
from coalforge import processors, stats
from coalforge.pipeline.config import parse_experiment

TITLE = "Sweep statistics"
PEER = Path(__file__).parent / "peers" / "flexsweep_side.py"
HISTORY = experiments.REPOSITORY / "config/sweeps/histories/YRI.yml"
LOCUS, N_LOCI, THEIRS_SIMULATED, OURS_SIMULATED = 1_200_000, 4, 40, 200


def measure(folder: Path, flexsweep: Path | None) -> Iterator[Ratio]:
    if flexsweep is not None:
        yield from _beside_flexsweep(folder, flexsweep)
    yield _beside_allel()


def _beside_flexsweep(folder: Path, python: Path) -> Iterator[Ratio]:
    loci = [inputs.simulate(216, LOCUS, 18_000, seed) for seed in range(1, N_LOCI + 1)]
    genome = inputs.repeated(inputs.simulate(216, 4_000_000, 15_000), 3)
    sets = {name: processors.sweep_statistics({"stats": name}) for name in ("flexsweep", "diploshic", "default")}
    warm_up = inputs.write_vcf(genome.window(0, LOCUS + 100_000), folder / "warm_up")
    vcf = inputs.write_vcf(genome, folder / "vcf")
    job = {
        "length": LOCUS,
        "loci": [inputs.write_ms(h, folder / f"{i}.ms") for i, h in enumerate(loci)],
        "sets": {"default": None, "diploshic": sets["diploshic"].stats},
        "warm_up": warm_up.parent,
        "vcf": vcf.parent,
        "demes": shutil.copyfile(HISTORY, folder / "YRI.yaml"),
        "n_loci": THEIRS_SIMULATED,
    }
    (folder / "job.json").write_text(json.dumps(job, default=str))

    def ours() -> list[float]:
        per_locus = [np.mean([cpu_seconds(processor, h) for h in loci * 5]) for processor in sets.values()]
        return [*per_locus, cpu_seconds(coalforge.summary_statistics, vcf, vcf=True)]

    coalforge.summary_statistics(warm_up, vcf=True)
    for processor in sets.values():
        processor(loci[0])
    before = ours()
    command(folder, PEER, "times", python=python)
    same, diploshic, default, scanning = np.mean([before, ours(), ours()], axis=0).tolist()
    peer, name = json.loads((folder / "flexsweep.json").read_text()), "Flex-sweep 2.0"
    yield Ratio("Flex-sweep's 24 statistics, per locus", name, same, peer["default"], 25)
    yield Ratio(f"our default {len(sets['default'].stats)}, per locus", "its 24", default, peer["default"], 0)
    yield Ratio("diploS/HIC set, per locus", name, diploshic, peer["diploshic"], 6)
    flat, varied = _simulated(folder / "flat", experiments.AS_FLEXSWEEP), _simulated(folder / "default", {})
    yield Ratio("simulating a locus and its features", f"{name} with discoal", flat, peer["simulated"], 12)
    yield Ratio("our default locus and its features", "the same", varied, peer["simulated"], 0)
    megabases, in_whole_loci = genome.sequence_length / 1e6, (genome.sequence_length - LOCUS) / 1e6
    yield Ratio(
        "a VCF at a 10 kb step, per Mb, with reading", name, scanning / in_whole_loci, peer["vcf"] / megabases, 8
    )


def _simulated(folder: Path, changes: dict[str, Any]) -> float:
    """Per locus, in the workflow's own jobs, with their start."""
    config = experiments.shipped("sweeps/human_yri.yaml", changes, dataset={"n_simulations": OURS_SIMULATED})
    parse_experiment(config | {"simulator": config["simulator"] | {"demography": HISTORY}}).simulator.run(1, 1)
    experiments.run(config, folder, "--until", "preprocess", cores=1)
    jobs = folder.glob("results/store/*/*/logs/*.json")
    return sum(json.loads(job.read_text())["cpu_seconds"] for job in jobs) / OURS_SIMULATED


def _beside_allel() -> Ratio:
    h = inputs.simulate(1_000, 10_000_000, 10_000)
    genotypes, common = h.genotypes, 20 * h.derived_counts() >= h.n_haplotypes
    stats.snp_statistics(h.window(0, 10_000), ["ihs", "nsl"])
    ours = cpu_seconds(stats.snp_statistics, h, ["ihs", "nsl"])
    peer = cpu_seconds(allel.ihs, genotypes, h.positions, use_threads=False)
    peer += cpu_seconds(allel.nsl, genotypes[common], use_threads=False)
    return Ratio("`ihs` and `nsl` along 10 Mb of 1,000 haplotypes", f"scikit-allel {allel.__version__}", ours, peer, 30)
