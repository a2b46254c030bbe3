"""Simulate the VCFs of this folder. Run it here; it needs bgzip (htslib)."""

import re
import subprocess
from pathlib import Path

import msprime
import numpy as np
import tskit


def as_vcf(ts: tskit.TreeSequence, **options: object) -> str:
    # tskit counts positions from 0, and a VCF from 1.
    return ts.as_vcf(contig_id="chr1", position_transform=lambda x: np.asarray(x) + 1, **options)


def write_vcf(name: str, text: str) -> None:
    with Path(name).open("wb") as file:
        subprocess.run(["bgzip"], input=text.encode(), stdout=file, check=True)


def quick_start() -> None:
    """Rates that change from one window to the next, and the table of them."""
    edges = np.arange(25) * 100_000
    phase = np.arange(24) / 24 * 2 * np.pi
    recombination = np.round(1e-8 * 4 ** np.sin(2 * phase), 11)
    mutation = np.round(2.2e-8 * 2.2 ** np.cos(phase), 11)
    ancestry = msprime.sim_ancestry(
        20,
        population_size=10_000,
        recombination_rate=msprime.RateMap(position=edges, rate=recombination),
        random_seed=1,
    )
    ts = msprime.sim_mutations(ancestry, rate=msprime.RateMap(position=edges, rate=mutation), random_seed=2)
    write_vcf("quick_start.vcf.gz", as_vcf(ts))
    rows = zip(edges, edges[1:], recombination, mutation, strict=False)
    lines = [f"chr1\t{start}\t{end}\t{r:.4g}\t{mu:.4g}\n" for start, end, r, mu in rows]
    Path("quick_start.truth.tsv").write_text("chrom\tstart\tend\trecombination_rate\tmutation_rate\n" + "".join(lines))


def field_study() -> None:
    """As real data come: two populations, unphased, with missing calls and no ancestral alleles."""
    demography = msprime.Demography()
    for name, size in (("coast", 40_000), ("inland", 15_000), ("ancestor", 40_000)):
        demography.add_population(name=name, initial_size=size)
    demography.add_population_split(5000, derived=["coast", "inland"], ancestral="ancestor")
    samples = {"coast": 12, "inland": 8}
    ts = msprime.sim_ancestry(
        samples, demography=demography, sequence_length=600_000, recombination_rate=1e-8, random_seed=3
    )
    ts = msprime.sim_mutations(ts, rate=1e-8, random_seed=4)
    rng, names = np.random.default_rng(5), [f"S{i + 1:02}" for i in range(20)]

    def called(genotype: re.Match) -> str:
        return "./." if rng.random() < 0.12 else "/".join(sorted(genotype.groups()))

    text = re.sub(r"##source=.*\n", "", as_vcf(ts, individual_names=names))
    write_vcf("field_study.vcf.gz", re.sub(r"(\d)\|(\d)", called, text))
    populations = [name for name, size in samples.items() for _ in range(size)]
    Path("field_study.populations.tsv").write_text("".join(map("{}\t{}\n".format, names, populations)))


if __name__ == "__main__":
    quick_start()
    field_study()
