"""A sweep scan of human size on two cores, from simulation to calls, in a folder that is kept.

The model is `human_yri.yaml`, with its history fitted. The genome is simulated under that config's own history:
22 VCFs as long as the autosomes, joined from neutral pieces that recur, with one hard sweep in each middle.
"""

import argparse
import os
from pathlib import Path
from typing import Any

from benchmarks import experiments, inputs
from benchmarks.timing import table
from coalforge import Haplotypes, simulators
from coalforge.pipeline.config import merged
from coalforge.pipeline.stages.report import Report
from coalforge.tasks.sweeps.regions import read_regions

N_LOCI = 5000
# Of GRCh38.
MEGABASES = [249, 242, 198, 190, 182, 171, 159, 145, 138, 134, 135, 133, 114, 107, 102, 90, 83, 80, 59, 64, 47, 51]
PIECE = 3_000_000
LOCUS = {"sequence_length": PIECE, "mutation_rate": 1.25e-8, "recombination_rate": 1e-8, "soft_fraction": 0}


def write_genome(simulator_keys: dict[str, Any], folder: Path) -> tuple[list[Path], dict[str, int]]:
    """The VCFs, and each contig's selected site."""
    simulator = simulators.build(simulator_keys | LOCUS)

    def piece(number: int) -> Haplotypes:
        return Haplotypes.from_tree_sequence(simulator.run(number, seed=number).data)

    counts = [round(megabases * 1e6 / PIECE) for megabases in MEGABASES]
    neutral = [piece(2 * i) for i in range(max(counts))]
    vcfs, selected = [], {}
    for i, count in enumerate(counts):
        contig, pieces = f"chr{i + 1}", neutral[:count]
        middle = count // 2
        pieces[middle], selected[contig] = piece(2 * i + 1), middle * PIECE + PIECE // 2
        vcfs.append(folder / contig / f"{contig}.vcf.gz")
        if not vcfs[-1].with_suffix(".gz.tbi").exists():
            inputs.write_vcf(inputs.joined(pieces), folder / contig, contig)
    return vcfs, selected


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.human_genome", description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder; of an old one, only the VCFs may be left")
    folder = parser.parse_args().folder.absolute()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    config = experiments.shipped("sweeps/human_yri.yaml", dataset={"n_simulations": N_LOCI})
    vcfs, selected = write_genome(config["simulator"], folder / "vcfs")
    changes = {"simulator": {"demography": "fit"}, "prediction": {"vcf": vcfs, "accessible": "all"}}
    results, used = experiments.run(merged(config, changes), folder)
    stages = Report.usage(*experiments.stored(results))
    rows = [[f"`{name}`", f"{own['cpu_seconds'] / 60:.1f}", f"{own['peak_mb']:.0f}"] for name, own in stages.items()]
    print(table(["stage", "CPU minutes", "peak MB of a job"], rows))
    print(f"{used.seconds / 60:.0f} minutes elapsed, {used.cpu_seconds / 60:.0f} CPU minutes")
    print(f"AUC {experiments.read(results, 'metrics')['auc']:.3f} on the test split")
    regions = read_regions(results / "regions.bed")
    true = regions.chrom.map(selected).between(regions.start, regions.end, inclusive="left")
    print(f"{true.sum()} of {len(selected)} selected sites lie in one of the {len(regions)} regions")


if __name__ == "__main__":
    main()
