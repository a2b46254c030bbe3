"""CPU time and peak memory of `coalforge scan` on one contig, and on one ten times as long.

Start-up, which is the same scan of a 0.2 Mb contig, is taken off the time. Writing the VCFs needs bgzip and tabix.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sweep_statistics import simulate, write_vcf

STATS = "ihs,nsl,dind,h12,lassi,raisd,pi,omega_max"
UNIT = 1_000_000


def repeated(h, times):
    """Copies of a region end to end, each with its haplotypes in another order."""
    rng = np.random.default_rng(1)
    return h.replace(
        alleles=np.vstack([h.take_haplotypes(rng.permutation(h.n_haplotypes)).alleles for _ in range(times)]),
        positions=np.concatenate([h.positions + i * h.sequence_length for i in range(times)]),
        sequence_length=times * h.sequence_length,
    )


def cost(vcf, out):
    """CPU seconds and peak resident megabytes. A small process starts it, as a child inherits its parent's peak."""
    report = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "used = resource.getrusage(resource.RUSAGE_CHILDREN); print(used.ru_utime + used.ru_stime, used.ru_maxrss)"
    )
    command = [sys.executable, "-m", "coalforge", "scan", "--vcf", vcf, "--stats", STATS, "--out", out]
    seconds, peak = map(float, subprocess.check_output([sys.executable, "-c", report, *command]).split())
    return seconds, peak / (2**20 if os.uname().sysname == "Darwin" else 2**10)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabases", type=int, default=10, help="the shorter length")
    length = parser.parse_args().megabases
    h = simulate(100, UNIT, 10_000, 1)
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "out")
        tiny = write_vcf(h.window(0, 200_000), Path(folder, "tiny"))
        cost(tiny, out)
        start_up, _ = cost(tiny, out)
        short, long = (cost(write_vcf(repeated(h, n), Path(folder, str(n))), out) for n in (length, 10 * length))
    print(f"| scan of {STATS}, 100 haplotypes | {length} Mb | {10 * length} Mb | ratio |\n|---|---|---|---|")
    for name, a, b in (("CPU seconds", short[0] - start_up, long[0] - start_up), ("peak MB", short[1], long[1])):
        print(f"| {name} | {a:.1f} | {b:.1f} | {b / a:.2f} |")


if __name__ == "__main__":
    main()
