"""Sweep statistics beside Flex-sweep 2.0 and scikit-allel: warm CPU time on one thread.

    python3.12 -m venv flexsweep-venv && flexsweep-venv/bin/pip install flexsweep==2.0
    python benchmarks/sweep_statistics.py --flexsweep flexsweep-venv/bin/python

A locus is 1.2 Mb of 216 haplotypes; its statistics are raw, and reading is left out. The VCF is read, tiled every
10 kb and normalised. No whole locus starts in its last 1.2 Mb, so a second row shares our time over the rest alone:
that is the least that a long contig would show. Writing the VCF needs bgzip and tabix.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import allel
import msprime
import numpy as np

import coalforge
from coalforge import Haplotypes, processors, stats

LOCUS, N_LOCI, VCF_LENGTH, STEP = 1_200_000, 3, 4_000_000, 10_000
ONE_THREAD = {f"{name}_THREADS": "1" for name in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "NUMBA_NUM", "POLARS_MAX")}


def simulate(n, length, size, seed):
    trees = msprime.sim_ancestry(
        n // 2, population_size=size, sequence_length=length, recombination_rate=1e-8, random_seed=seed
    )
    return Haplotypes.from_tree_sequence(msprime.sim_mutations(trees, 1.25e-8, random_seed=seed))


def write_ms(h, path):
    positions = " ".join(f"{x:.10f}" for x in (h.positions + 0.5) / h.sequence_length)
    rows = "\n".join("".join(map(str, row)) for row in h.genotypes.T.tolist())
    path.write_text(f"//\nsegsites: {h.n_sites}\npositions: {positions}\n{rows}\n")
    return str(path)


def write_vcf(h, folder):
    folder.mkdir()
    path = folder / "chr1.vcf"  # Flex-sweep takes the contig from the name
    samples = "\t".join(f"s{i}" for i in range(h.n_haplotypes // 2))
    calls = "\t".join(["%d|%d"] * (h.n_haplotypes // 2))
    with path.open("w") as file:
        file.write(
            f"##fileformat=VCFv4.2\n##contig=<ID=chr1,length={h.sequence_length}>\n"
            '##INFO=<ID=AA,Number=1,Type=String,Description="Ancestral allele">\n'
            '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">\n'
            f"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t{samples}\n"
        )
        for position, row in zip(h.positions, h.genotypes, strict=True):
            file.write(f"chr1\t{position + 1}\t.\tA\tT\t.\tPASS\tAA=A\tGT\t{calls % tuple(row.tolist())}\n")
    subprocess.run(["bgzip", path], check=True)
    subprocess.run(["tabix", f"{path}.gz"], check=True)
    return str(folder)


def seconds(function, *arguments, **options):
    start = time.process_time()
    function(*arguments, **options)
    return time.process_time() - start


def beside_flexsweep(python, folder):
    loci = [simulate(216, LOCUS, 18_000, seed) for seed in range(1, N_LOCI + 1)]
    genome = simulate(216, VCF_LENGTH, 15_000, 9)
    sets = {
        name: processors.build({"class_name": "sweep_statistics", "stats": name}) for name in ("default", "diploshic")
    }
    job = {
        "length": LOCUS,
        "loci": [write_ms(h, folder / f"{i}.ms") for i, h in enumerate(loci)],
        "sets": {"default": None, "diploshic": sets["diploshic"].stats},
        "warm_up": write_vcf(genome.window(0, LOCUS + 10 * STEP), folder / "warm_up"),
        "vcf": write_vcf(genome, folder / "vcf"),
    }
    (folder / "job.json").write_text(json.dumps(job))
    script = Path(__file__).parent / "peers" / "flexsweep_times.py"
    with (folder / "log").open("w") as log:
        subprocess.run([python, script, folder], env=os.environ | ONE_THREAD, stdout=log, check=True)
    peer = json.loads((folder / "flexsweep.json").read_text())

    for name, processor in sets.items():
        processor(loci[0])
        ours = np.mean([seconds(processor, h) for h in loci])
        yield f"{name} set, per locus", "Flex-sweep 2.0", peer[name], ours
    coalforge.summary_statistics(job["warm_up"], vcf=True)
    ours = seconds(coalforge.summary_statistics, job["vcf"], vcf=True)
    megabases, in_whole_loci = VCF_LENGTH / 1e6, (VCF_LENGTH - LOCUS) / 1e6
    yield "a VCF at a 10 kb step, per Mb", "Flex-sweep 2.0", peer["vcf"] / megabases, ours / megabases
    yield "the same, ours per Mb of locus starts", "Flex-sweep 2.0", peer["vcf"] / megabases, ours / in_whole_loci


def beside_allel(length):
    h = simulate(1_000, length, 10_000, 1)
    genotypes, common = h.genotypes, 20 * h.derived_counts() >= h.n_haplotypes
    stats.snp_statistics(h.window(0, 10_000), ["ihs", "nsl"])
    ours = seconds(stats.snp_statistics, h, ["ihs", "nsl"])
    peer = seconds(allel.ihs, genotypes, h.positions, use_threads=False)
    peer += seconds(allel.nsl, genotypes[common], use_threads=False)
    return f"`ihs` and `nsl` along {length / 1e6:g} Mb of 1,000 haplotypes", "scikit-allel", peer, ours


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "--flexsweep", help="the Python of an environment that has Flex-sweep; without it, it is skipped"
    )
    parser.add_argument("--megabases", type=float, default=10, help="the length on which scikit-allel is timed")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rows = list(beside_flexsweep(arguments.flexsweep, Path(folder))) if arguments.flexsweep else []
    rows.append(beside_allel(int(arguments.megabases * 1e6)))
    print("| work | beside | its CPU seconds | ours | times faster |\n|---|---|---|---|---|")
    for work, name, peer, ours in rows:
        print(f"| {work} | {name} | {peer:.3g} | {ours:.3g} | {peer / ours:.1f} |")


if __name__ == "__main__":
    main()
