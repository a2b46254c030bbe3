"""The map of 63 Africans against a published one, and that of a simulated genome with real hotspots and a bottleneck.

Give it a folder to work in. It needs the outside test sets, in the folder `COALFORGE_TEST_DATA`.
"""

import argparse
import os
from collections.abc import Iterable
from pathlib import Path

import msprime
import numpy as np
from scipy.stats import spearmanr

from benchmarks.experiments import REPOSITORY
from benchmarks.timing import command, table
from coalforge import Haplotypes
from coalforge.datasets.observation import Observation, observe
from coalforge.io.genetic_map import read_genetic_map
from coalforge.simulators.size_history import SizeHistory
from coalforge.tasks.posterior import MAP

SCALES = (100_000, 10_000)
SAMPLES, MUTATION_RATE = 63, 1.25e-8
HISTORIES = REPOSITORY / "config/sweeps/histories"
STARTS = [3, 9, 14, 18, 24, 35, 40, 45, 50, 55]  # of pieces of chromosome 20, in Mb
LENGTH, HOLE = 1_000_000, (420_000, 470_000)
FLAWS = Observation(error_rate=0.001, switch_rate=0.01)
# A contig, and its first and last position that are compared.
Region = tuple[str, int, int]


def scores(made: Path, truth: Path, regions: Iterable[Region]) -> list[str]:
    """Spearman's correlation at each scale, and the ratio of the two maps' lengths."""
    maps, found, regions = [read_genetic_map(path) for path in (made, truth)], [], list(regions)
    for scale in SCALES:
        lengths = []
        for own in maps:
            points = [(own.require(chrom), np.arange(start, end + 1, scale)) for chrom, start, end in regions]
            lengths.append(np.concatenate([np.diff(np.interp(edges, *known)) for known, edges in points]))
        found.append(spearmanr(*lengths).statistic)
    return [f"{value:.3f}" for value in (*found, lengths[0].sum() / lengths[1].sum())]


def simulate(folder: Path, hotspots: Path) -> None:
    """VCFs with gene conversion, errors of calls and of phase, a mask that has a hole in each, and the true map."""
    folder.mkdir()
    position, cm = read_genetic_map(hotspots).require("20")
    rng, truth, mask = np.random.default_rng(1), ["pos chr cM"], []
    for number, start in enumerate(np.array(STARTS) * 1_000_000, 1):
        edges = np.unique(np.clip(position - start, 0, LENGTH))
        own = np.interp(edges + start, position, cm)
        ts = msprime.sim_ancestry(
            SAMPLES,
            demography=SizeHistory.from_file(HISTORIES / "CEU.yml", "CEU").to_msprime("CEU"),
            recombination_rate=msprime.RateMap(position=edges, rate=np.diff(own) / np.diff(edges) / 100),
            gene_conversion_rate=2e-8,
            gene_conversion_tract_length=300,
            random_seed=number,
        )
        h = Haplotypes.from_tree_sequence(msprime.sim_mutations(ts, MUTATION_RATE, random_seed=number))
        with (folder / f"{number}.vcf").open("w") as file:
            seen = observe(h, FLAWS, rng).to_tree_sequence()
            seen.write_vcf(file, contig_id=str(number), position_transform=lambda x: np.asarray(x, int) + 1)
        truth += [f"{at + 1:.0f} {number} {value}" for at, value in zip(edges, own, strict=True)]
        mask += [f"{number}\t0\t{HOLE[0]}", f"{number}\t{HOLE[1]}\t{LENGTH}"]
    (folder / "truth.gmap").write_text("\n".join(truth) + "\n")
    (folder / "mask.bed").write_text("\n".join(mask) + "\n")


def made(folder: Path, name: str, *flags: object) -> Path:
    """The map that `new` and `run` give."""
    if not (path := folder / "results" / name / MAP).exists():
        flags += ("--mutation_rate", MUTATION_RATE, "--out", f"{name}.yaml")
        command(folder, "-m", "coalforge", "new", "recombination", *flags)
        command(folder, "-m", "coalforge", "run", f"{name}.yaml")
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder, data = parser.parse_args().folder.absolute(), Path(os.environ["COALFORGE_TEST_DATA"]).absolute() / "data"
    edar, simulated = data / "edar", folder / "simulated"
    folder.mkdir(exist_ok=True)
    flags = ["--vcf", edar / "HGDP.vcf.gz", "--accessible", edar / "accessible.bed"]
    flags += ["--population_map", edar / "populations.tsv", "--population", "Africa"]
    africans = made(folder, "africans", *flags)
    as_yoruba = made(folder, "as_yoruba", *flags, "--demography", HISTORIES / "YRI.yml")
    if not simulated.exists():
        simulate(simulated, data / "long/human_chr20.gmap.gz")
    vcfs = sorted(simulated.glob("*.vcf"))
    bottleneck = made(folder, "bottleneck", "--vcf", *vcfs, "--accessible", simulated / "mask.bed")
    real, published = [("2", 108_000_000, 109_700_000)], edar / "map.shapeit.gmap"
    pieces = [(path.stem, 0, LENGTH) for path in vcfs]
    rows = [
        ["63 Africans, against SHAPEIT's map", *scores(africans, published, real)],
        ["the same, given Relate's history of the Yoruba", *scores(as_yoruba, published, real)],
        ["deCODE's map, against SHAPEIT's", *scores(edar / "map.decode.txt", published, real)],
        ["simulated, against the truth", *scores(bottleneck, simulated / "truth.gmap", pieces)],
    ]
    print(table(["map", *(f"Spearman at {scale // 1000} kb" for scale in SCALES), "ratio of lengths"], rows))


if __name__ == "__main__":
    main()
