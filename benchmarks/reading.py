"""What checking, polarising and packing a VCF cost, beside cyvcf2 decoding its genotypes and doing nothing more."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cyvcf2
import msprime
import numpy as np

from coalforge.genomes.check import check_genome
from coalforge.genomes.pack import pack_vcf
from coalforge.genomes.settings import GenomeSettings
from coalforge.haplotypes import Needs

NEEDS = Needs(phase=True, ancestral=True)
LENGTHS = {20: 20_000_000, 100: 10_000_000, 1000: 2_000_000}
MODES = {"vcf.gz": "wz", "bcf": "wb"}


def cpu_seconds(work: Callable[[], object]) -> float:
    """The least of three runs."""
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def simulate(path: Path, samples: int, length: int) -> int:
    ts = msprime.sim_ancestry(
        samples, sequence_length=length, population_size=10_000, recombination_rate=1e-9, random_seed=1
    )
    ts = msprime.sim_mutations(ts, rate=1.25e-8, random_seed=1)
    with path.open("w") as file:
        ts.write_vcf(file, position_transform=lambda x: np.asarray(x, int) + 1)
    return ts.num_sites


def convert(source: Path, path: Path, mode: str) -> None:
    reader = cyvcf2.VCF(source)
    writer = cyvcf2.Writer(path, reader, mode=mode)
    for record in reader:
        writer.write_record(record)
    writer.close()


def decode(path: Path) -> None:
    for record in cyvcf2.VCF(path):
        record.genotype.array()


def main() -> None:
    print("| diploids | format | records | records per CPU second | time, relative to cyvcf2 alone |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for samples, length in LENGTHS.items():
            n_records = simulate(folder / "plain.vcf", samples, length)
            for suffix, mode in MODES.items():
                path = folder / f"genome.{suffix}"
                convert(folder / "plain.vcf", path, mode)
                settings = GenomeSettings.parse({"vcf": path})
                selection = check_genome(settings, None, NEEDS, seed=1)
                ours = cpu_seconds(partial(pack_vcf, settings, selection, NEEDS, path, folder / "packed"))
                ratio = ours / cpu_seconds(partial(decode, path))
                print(f"| {samples} | {suffix} | {n_records:,} | {n_records / ours:,.0f} | {ratio:.1f} |")


if __name__ == "__main__":
    main()
