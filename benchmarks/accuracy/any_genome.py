"""The shipped model of `coalforge tmrca` on genomes that it was not trained on, each through a VCF.

    python -m benchmarks.accuracy.any_genome FOLDER MAP

MAP is a human genetic map with hotspots, of a chromosome `20`. The simulations are kept in FOLDER. It takes about
3 CPU minutes.
"""

import argparse
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msprime
import numpy as np
import stdpopsim
import tskit

from benchmarks.timing import table
from coalforge import Haplotypes, simulators
from coalforge.datasets.observation import Observation, observe, true_haplotypes
from coalforge.genomes.reading import parts_of, read_parts
from coalforge.io.genetic_map import read_genetic_map
from coalforge.pipeline.dating import check_vcf
from coalforge.stats.pairs.times import log_tmrca_of_copies
from coalforge.tasks.inference import inference, restore
from coalforge.tasks.tmrca.blocks import lay_blocks
from coalforge.tasks.tmrca.settings import SHIPPED, TmrcaPrediction
from coalforge.tasks.tmrca.stitching import stitch
from coalforge.tasks.tmrca.studies import window_middles
from coalforge.tasks.tmrca.whole_genome import Dating

SIZE, MU, R = 20_000, 1.29e-8, 1.28e-8
N_PAIRS = 50


@dataclasses.dataclass(frozen=True)
class Case:
    """`samples` lists sets of individuals, each of which is a genome of its own."""

    contigs: Sequence[tskit.TreeSequence]
    mutation_rate: float = MU
    window_size: int = 2000
    samples: Sequence[Sequence[int]] = (range(25),)
    flaws: Observation = dataclasses.field(default_factory=Observation)
    polarised: bool = True
    keys: dict[str, Any] = dataclasses.field(default_factory=dict)


def stored(folder: Path, name: str, n: int, make: Callable[[int], tskit.TreeSequence]) -> list[tskit.TreeSequence]:
    folder.mkdir(parents=True, exist_ok=True)
    for seed in range(1, n + 1):
        if not (folder / f"{name}{seed}.trees").exists():
            make(seed).dump(folder / f"{name}{seed}.trees")
    return [tskit.load(folder / f"{name}{seed}.trees") for seed in range(1, n + 1)]


def simulate(seed: int, samples: Any = 25, mutation_rate: float = MU, **ancestry: Any) -> tskit.TreeSequence:
    usual = {
        "sequence_length": 1e6,
        "recombination_rate": R,
        "population_size": None if "demography" in ancestry else SIZE,
    }
    trees = msprime.sim_ancestry(samples, random_seed=seed, **usual | ancestry)
    return msprime.sim_mutations(trees, mutation_rate, random_seed=seed)


def catalogued(folder: Path, species: str, model: str, population: str, window_size: int, n: int) -> Case:
    history = stdpopsim.get_species(species).get_demographic_model(model)
    contig = stdpopsim.get_species(species).get_contig(length=500 * window_size, mutation_rate=history.mutation_rate)
    rate = history.recombination_rate or contig.recombination_map.mean_rate
    keys = {"demography": history.model, "sequence_length": contig.length, "recombination_rate": rate}
    contigs = stored(folder, species, n, lambda seed: simulate(seed, {population: 25}, contig.mutation_rate, **keys))
    return Case(contigs, contig.mutation_rate, window_size)


def write_vcf(path: Path, contigs: Sequence[Haplotypes], polarised: bool = True) -> Path:
    """Contigs are named from 1. Without ancestral alleles, REF is either allele."""
    n, rng = contigs[0].n_haplotypes // 2, np.random.default_rng(1)
    with path.open("w") as file:
        file.write("##fileformat=VCFv4.2\n" + "##source=tskit\n" * polarised)
        file.writelines(f"##contig=<ID={i + 1},length={h.sequence_length}>\n" for i, h in enumerate(contigs))
        file.write('##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">\n')
        file.write(
            "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT" + "".join(f"\ts{i}" for i in range(n)) + "\n"
        )
        for i, h in enumerate(contigs):
            alleles = h.genotypes ^ (rng.integers(2, size=(h.n_sites, 1)) * (not polarised))
            calls = np.tile(np.frombuffer(b"\t0|0", np.uint8), (h.n_sites, n))
            calls[:, 1::2] = np.where(alleles < 0, ord("."), ord("0") + alleles)
            for position, row in zip(h.positions.tolist(), calls, strict=True):
                file.write(f"{i + 1}\t{position + 1}\t.\tA\tT\t.\tPASS\t.\tGT{row.tobytes().decode()}\n")
    return path


@contextmanager
def genome_of(vcf: Path, **keys: Any) -> Iterator[Any]:
    settings = TmrcaPrediction.parse({"vcf": vcf, "accessible": "all", **keys})
    settings, selection, use = check_vcf(settings, seed=1)
    with read_parts(settings, selection, parts_of(settings, 1)) as reading:
        yield reading.genome(use)


def errors(estimator: Any, case: Case, individuals: Sequence[int], folder: Path) -> Iterator[np.ndarray]:
    """For each stretch: the count of times, and the sums of their errors, squared errors and hits."""
    nodes, size, rng = (2 * np.array(individuals)[:, None] + [0, 1]).ravel(), case.window_size, np.random.default_rng(1)
    sampled = (Haplotypes.from_tree_sequence(trees).take_haplotypes(nodes).segregating() for trees in case.contigs)
    seen = [observe(h, case.flaws, rng) for h in sampled]
    pairs = min(N_PAIRS, len(nodes) * (len(nodes) - 1) // 2)
    keys = {"mutation_rate": case.mutation_rate, "window_size": size, "pairs": pairs} | case.keys
    with genome_of(write_vcf(folder / "case.vcf", seen, case.polarised), **keys) as genome:
        dating = Dating(estimator, genome, threads=1)
        blocks = lay_blocks(genome, 500 * size, size).query("status == 'ok'").itertuples(index=False)
        truths = [
            log_tmrca_of_copies(
                trees, nodes[true_haplotypes(h, window_middles(h.sequence_length // size, size))][dating.pairs], size
            )
            for trees, h in zip(case.contigs, seen, strict=True)
        ]
        for stretch in stitch(dating.estimate(block[:3], dating.pairs) for block in blocks):
            if stretch.estimate is not None:
                y = truths[int(stretch.chrom) - 1][:, stretch.first : stretch.stop]
                known = (stretch.status == "ok") & ~np.isnan(stretch.estimate[0])
                (mean, low, high, _), y = stretch.estimate[:, known], y[known]
                yield np.array([len(y), (mean - y).sum(), ((mean - y) ** 2).sum(), ((low <= y) & (y <= high)).sum()])


def row(estimator: Any, name: str, case: Case, folder: Path) -> list[str]:
    sums = np.array([own for individuals in case.samples for own in errors(estimator, case, individuals, folder)])
    bias, mse, coverage = sums[:, 1:].sum(axis=0) / sums[:, 0].sum()
    error = np.sqrt(((sums[:, 2] - mse * sums[:, 0]) ** 2).sum()) / sums[:, 0].sum()
    cells = [
        f"{case.window_size:,}",
        f"{len(sums)}",
        f"{mse:.3f} ± {error:.3f}",
        f"{coverage:.1%}",
        f"{np.exp(bias):.2f}",
    ]
    return [name, *cells]


def with_hotspots(folder: Path, genetic_map: Path, n: int) -> tuple[list[tskit.TreeSequence], Path]:
    """Slices of a real map, and the map of the contigs that they give."""
    positions, cm = read_genetic_map(genetic_map).require("20")
    slices = []
    for start in np.linspace(2e6, 22e6, n).round():
        edges = np.concatenate([[start], positions[(positions > start) & (positions < start + 1e6)], [start + 1e6]])
        slices.append((edges - start, np.interp(edges, positions, cm)))
    lines = (f"{x + 1:.0f} {i + 1} {y:.9f}\n" for i, own in enumerate(slices) for x, y in zip(*own, strict=True))
    (folder / "slices.txt").write_text("pos chr cM\n" + "".join(lines))
    maps = [msprime.RateMap(position=x, rate=np.diff(y) / np.diff(x) / 100) for x, y in slices]
    return stored(
        folder, "hotspots", n, lambda seed: simulate(seed, recombination_rate=maps[seed - 1])
    ), folder / "slices.txt"


def cases(folder: Path, genetic_map: Path) -> Iterator[tuple[str, Case]]:
    constant = Case(stored(folder, "constant", 20, simulate))
    but, sawtooth = dataclasses.replace, simulators.build({"class_name": "Sawtooth"})
    yield "constant, 50 haplotypes", constant
    yield "the same in groups of 10", but(constant, samples=[range(5)])
    yield "the same, one diploid", but(constant, samples=[[i] for i in range(6)])
    yield (
        "constant, 200 haplotypes",
        Case(stored(folder, "large", 10, lambda seed: simulate(seed, 100)), samples=[range(100)]),
    )
    yield "Holstein cattle", catalogued(folder, "BosTau", "HolsteinFriesian_1M13", "Holstein_Friesian", 2000, 20)
    yield "CEU, OutOfAfrica_3G09", catalogued(folder, "HomSap", "OutOfAfrica_3G09", "CEU", 2000, 20)
    yield "sawtooth", Case(stored(folder, "sawtooth", 10, lambda seed: sawtooth(seed)[0]))
    yield "*Drosophila*, African3Epoch", catalogued(folder, "DroMel", "African3Epoch_1S16", "AFR", 100, 6)
    yield (
        "*Arabidopsis*, SouthMiddleAtlas",
        catalogued(folder, "AraTha", "SouthMiddleAtlas_1D17", "SouthMiddleAtlas", 400, 20),
    )
    constant = but(constant, contigs=constant.contigs[:10])
    yield "constant, no ancestral alleles", but(constant, polarised=False)
    contigs, slices = with_hotspots(folder, genetic_map, 10)
    yield "hotspots, no map", Case(contigs)
    yield "hotspots, with their map", Case(contigs, keys={"recombination_map": slices})
    for length in (10_000, 100_000):
        kept = (f"{i + 1}\t{x}\t{x + length * 7 // 10}\n" for i in range(10) for x in range(0, 10**6, length))
        (folder / f"{length}.bed").write_text("".join(kept))
        yield (
            f"{length * 3 // 10_000} kb of every {length // 1000} hidden",
            but(constant, keys={"accessible": folder / f"{length}.bed"}),
        )
    yield "20% of calls missing", but(constant, flaws=Observation(missing_rate=0.2))
    long = stored(folder, "long", 1, lambda seed: simulate(seed, sequence_length=2e7, model=msprime.SMCK(1)))
    yield "20 Mb, 1% switch errors", Case(long, flaws=Observation(switch_rate=0.01))


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.accuracy.any_genome", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("map", type=Path)
    parser.add_argument("--model", type=Path, default=SHIPPED, help="another model of pairwise_smc")
    arguments = parser.parse_args()
    estimator = restore(arguments.model)
    print(table(["genome", "window", "blocks", "MSE of log TMRCA", "90% intervals cover", "estimate over truth"], []))
    with inference(estimator):
        for name, case in cases(arguments.folder.absolute(), arguments.map):
            print(f"| {' | '.join(row(estimator, name, case, arguments.folder))} |", flush=True)


if __name__ == "__main__":
    main()
