"""`tskit_windowed_sfs_plus_ld` on 10 Mb, beside merely decoding the genotypes with tskit."""

import time
from collections.abc import Callable

import msprime

from coalforge import processors


def seconds(call: Callable[[], object]) -> float:
    """The best of several, after one that warms the caches."""
    times = []
    for _ in range(10):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times[1:])


def main() -> None:
    ts = msprime.sim_ancestry(10, population_size=10_000, sequence_length=1e7, recombination_rate=1e-8, random_seed=1)
    ts = msprime.sim_mutations(ts, rate=1.5e-8, random_seed=2)
    decoding = seconds(ts.genotype_matrix)
    print(f"| {ts.num_sites:,} sites, 20 haplotypes | ms | times `ts.genotype_matrix()` |\n|---|---|---|")
    for phased in (True, False):
        processor = processors.build({"class_name": "tskit_windowed_sfs_plus_ld", "phased": phased})
        own = seconds(lambda processor=processor: processor(ts))
        print(f"| `phased: {str(phased).lower()}` | {1000 * own:.1f} | {own / decoding:.1f} |")


if __name__ == "__main__":
    main()
