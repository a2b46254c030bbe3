"""coalforge checks, polarises and packs an indexed VCF; cyvcf2 only decodes its genotypes. The row of two threads is
in elapsed time, with the account of what was seen. The scans are whole commands, on contigs of 100 bases with four
SNPs of 20 diploids, and no index. Best of three."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cyvcf2
import numpy as np

from benchmarks import inputs, untidy
from benchmarks.timing import Ratio, best_of, command, cpu_seconds
from coalforge.genomes.check import check_genome, read_genome
from coalforge.genomes.pack import Part, pack
from coalforge.genomes.settings import GenomeSettings, Use

TITLE = "Reading"
USE = Use(phase=True, ancestral=True)
# Diploids, and Mb.
SIZES = {20: 20, 100: 10, 1000: 2}
THREADED_MB, N_CONTIGS = 40, 50_000


def measure(folder: Path, flexsweep: Path | None) -> Iterator[Ratio]:
    for samples, megabases in SIZES.items():
        h = inputs.simulate(2 * samples, 1_000_000, 10_000)
        path = inputs.write_vcf(inputs.repeated(h, megabases), folder / str(samples))
        selection = check_genome(GenomeSettings.parse({"vcf": path}), None, USE, seed=1)
        work = partial(pack, selection, Part(path), folder / "packed")
        ours, bare = best_of(3, partial(cpu_seconds, work), partial(cpu_seconds, _decode, path))
        yield Ratio(f"reading {megabases} Mb of {samples:,} diploids", "cyvcf2 alone", ours, bare)
    path = inputs.write_vcf(inputs.repeated(h, THREADED_MB), folder / "threads")
    two, one = best_of(3, partial(_read, path, 2), partial(_read, path, 1))
    yield Ratio(f"two threads: reading {THREADED_MB} Mb of {samples:,} diploids", "one thread", two, one, 1.8)
    yield from _short_contigs(folder)


def _decode(path: Path) -> None:
    for record in cyvcf2.VCF(path):
        record.genotype.array()


def _read(path: Path, threads: int) -> float:
    start = time.perf_counter()
    with read_genome(GenomeSettings.parse({"vcf": path}), None, USE, 1, threads) as reading:
        reading.genome(USE)
    return time.perf_counter() - start


def _short_contigs(folder: Path) -> Iterator[Ratio]:
    calls = np.resize(inputs.simulate(40, 1_000_000, 10_000).genotypes, (N_CONTIGS, 4, 40))
    loci = [[untidy.Line(10 + 25 * i, row) for i, row in enumerate(own)] for own in calls]
    untidy.write(folder / "many.vcf", {f"locus{i}": untidy.Contig(lines, 100) for i, lines in enumerate(loci)})
    joined = [line.but(position=100 * i + line.position) for i, lines in enumerate(loci) for line in lines]
    untidy.write(folder / "one.vcf", {"1": untidy.Contig(joined, 100 * N_CONTIGS)})

    lines = (folder / "many.vcf").read_text().splitlines(keepends=True)
    (folder / "undeclared.vcf").write_text("".join(line for line in lines if not line.startswith("##contig")))

    def scan(name: str, stats: str) -> float:
        flags = ["--vcf", f"{name}.vcf", "--stats", stats, "--window_size", 100, "--out", name]
        return command(folder, "-m", "coalforge", "scan", *flags).cpu_seconds

    for stats, file in (("pi,tajima_d", "many"), ("pi,tajima_d", "undeclared"), ("nsl,dind", "many")):
        many, one = best_of(3, partial(scan, file, stats), partial(scan, "one", stats))
        kind = "undeclared contigs" if file == "undeclared" else "contigs"
        yield Ratio(f"a scan of `{stats}` on {N_CONTIGS:,} {kind}", "the same records on one", many, one, at_most=3)
