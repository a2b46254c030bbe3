"""Simulate the quick start's VCF and its true rates. Run it in this folder; it needs bgzip (htslib)."""

import subprocess
from pathlib import Path

import msprime
import numpy as np

WINDOW = 100_000
N_WINDOWS = 24


def main() -> None:
    edges = np.arange(N_WINDOWS + 1) * WINDOW
    phase = np.arange(N_WINDOWS) / N_WINDOWS * 2 * np.pi
    recombination = np.round(1e-8 * 4 ** np.sin(2 * phase), 11)
    mutation = np.round(2.2e-8 * 2.2 ** np.cos(phase), 11)
    ancestry = msprime.sim_ancestry(
        20,
        population_size=10_000,
        recombination_rate=msprime.RateMap(position=edges, rate=recombination),
        random_seed=1,
    )
    ts = msprime.sim_mutations(ancestry, rate=msprime.RateMap(position=edges, rate=mutation), random_seed=2)
    # tskit counts positions from 0, and a VCF from 1.
    vcf = ts.as_vcf(contig_id="chr1", position_transform=lambda x: np.asarray(x) + 1)
    with Path("quick_start.vcf.gz").open("wb") as file:
        subprocess.run(["bgzip"], input=vcf.encode(), stdout=file, check=True)
    rows = zip(edges, edges[1:], recombination, mutation, strict=False)
    lines = [f"chr1\t{start}\t{end}\t{r:.4g}\t{mu:.4g}\n" for start, end, r, mu in rows]
    Path("quick_start.truth.tsv").write_text("chrom\tstart\tend\trecombination_rate\tmutation_rate\n" + "".join(lines))


if __name__ == "__main__":
    main()
