from pathlib import Path

import msprime
import numpy as np
import pytest

from coalforge import Haplotypes
from coalforge.core.errors import InputError
from coalforge.core.priors import Prior
from coalforge.simulators import landscape
from coalforge.simulators.landscape import MapSlices, Shape
from coalforge.simulators.rates import MutRecRate
from coalforge.simulators.sweeps import Sweeps
from sweep_genomes import write_map

HISTORIES = Path(__file__).parents[2] / "config/sweeps/histories"
LENGTH = 30_000
SMALL = {"samples": {"pop": 3}, "sequence_length": LENGTH, "demography": 1000, "recombination_rate": 1e-7}
HARD = {"sweep_fraction": 1, "soft_fraction": 0, "fixed_fraction": 1, "age": 0}
# Nine tenths of the crossovers lie in the third kb of ten.
BASES, CM = np.arange(0, 30_001, 3_000), np.cumsum([0, 1, 1, 81, 1, 1, 1, 1, 1, 1, 1]) / 300


def means_agree(a, b):
    a, b = np.array(a), np.array(b)
    error = np.sqrt(a.var(axis=0) / len(a) + b.var(axis=0) / len(b))
    return (abs(a.mean(axis=0) - b.mean(axis=0)) < 4 * error).all()


def breaks_and_diversity(ts):
    breaks = np.histogram(ts.breakpoints(as_array=True)[1:-1], [0, 6_000, 9_001, LENGTH])[0]
    return [*breaks, ts.diversity(mode="branch")]


@pytest.mark.parametrize("approximate", [False, True])
def test_a_stretched_genealogy_is_msprimes_on_that_map(approximate):
    simulator, rng = Sweeps(SMALL | {"approximate": approximate}), np.random.default_rng(1)
    ours = [simulator.neutral_contig(LENGTH, rng, (BASES, CM)).data for _ in range(150)]
    rates = msprime.RateMap(position=BASES, rate=np.diff(CM) / 100 / np.diff(BASES))
    theirs = msprime.sim_ancestry(3, population_size=1000, recombination_rate=rates, num_replicates=150, random_seed=1)
    assert means_agree([*map(breaks_and_diversity, ours)], [*map(breaks_and_diversity, theirs)])


def test_a_sweep_reaches_as_far_as_the_hotspot(monkeypatch):
    monkeypatch.setattr(Shape, "generic", lambda length, rng: Shape.of_map(BASES, CM))
    simulator = Sweeps(SMALL | HARD | {"s": 0.05, "recombination_rate": 1e-6, "position": 0.33})
    windows = [0, 6_000, 9_000, 15_000, LENGTH]
    left, _, near, _ = np.mean([simulator(seed)[0].diversity(windows=windows, mode="branch") for seed in range(20)], 0)
    assert near < 0.25 * 4000 < 0.6 * 4000 < left


def test_generic_hotspots_vary_as_a_human_maps_do():
    rng = np.random.default_rng(1)
    shares = np.array([np.diff(Shape.generic(600_000, rng).shares[::5]) for _ in range(200)])
    assert shares.sum(axis=1) == pytest.approx(1) and shares.min() > 0
    assert 1.9 < np.mean(shares.std(axis=1) / shares.mean(axis=1)) < 2.9


def test_generic_hotspots_leave_long_cold_stretches():
    """On HapMap's chromosome 20, 2% of the stretches of 600 kb have under a fifth of the rate of their 3 Mb."""
    rng = np.random.default_rng(1)
    rates = 5 * np.array([np.diff(Shape.generic(3_000_000, rng).shares[::300]) for _ in range(300)])
    assert 0.01 < np.mean(rates < 0.2) < 0.04


def test_slices_come_from_all_over_a_map_and_a_coarse_one_gets_hotspots(tmp_path):
    slices, rng = MapSlices([write_map(tmp_path / "map", "12", BASES + 500, CM)]), np.random.default_rng(1)
    first_halves = np.array([np.interp(3_000, *slices.draw(6_000, rng)) for _ in range(400)])
    assert np.mean(first_halves > 0.6) == pytest.approx(np.mean(first_halves < 0.4), abs=0.1)
    assert np.mean(np.isclose(first_halves, 0.5, atol=1e-3)) == pytest.approx(15 / 24, abs=0.08)
    coarse = Shape.of_map([0, 300_000, 600_000], [0, 0.1, 0.5])
    fine = coarse.with_hotspots(rng)
    assert coarse.is_coarse and np.interp(300_000, *fine) == pytest.approx(0.2, abs=1e-3)
    assert np.diff(fine.shares).max() > 10 * np.diff(fine.shares).mean()
    with pytest.raises(InputError, match="recombination_map: .* spans at most 30,001 bases"):
        Sweeps({"recombination_map": tmp_path / "map"})


def test_the_mutation_rate_varies_about_its_mean():
    rates = landscape.mutation_map(10**9, 1e-8, 0.3, np.random.default_rng(1))
    assert (rates.mean_rate / 1e-8, np.log(rates.rate).std()) == pytest.approx((1, 0.3), rel=0.02)


def test_selfers_are_homozygous_and_recombine_less():
    def loci(**keys):
        simulator = Sweeps(SMALL | {"sweep_fraction": 0, "mutation_rate": 1e-6} | keys)
        return [simulator(seed)[0] for seed in range(120)]

    # F is 2/3.
    genotypes = np.array([Haplotypes.from_tree_sequence(ts).genotypes[:20].T for ts in loci(selfing_rate=0.8)])
    assert (genotypes[:, ::2] == genotypes[:, 1::2]).all(axis=2).mean() == pytest.approx(2 / 3 + 0.05, abs=0.09)
    lines, slower = loci(selfing_rate=0.8, ploidy=1), loci(recombination_rate=1e-7 / 3, ploidy=1)
    assert Haplotypes.from_tree_sequence(lines[0]).sampling.n_haplotypes == 3
    assert [ts.num_trees for ts in lines] == [ts.num_trees for ts in slower]


def test_an_approximate_sweep_in_a_large_population_is_the_exact_one():
    keys = SMALL | HARD | {"demography": 50_000, "s": 0.005, "age": 5000, "recombination_rate": 2e-8}
    exact, approximate = (Sweeps(keys | {"hotspots": "flat", "approximate": choice}) for choice in (False, True))
    windows = [0, 10_000, 14_000, 16_000, LENGTH]
    found = [
        [own(seed)[0].diversity(windows=windows, mode="branch") for seed in range(80)] for own in (exact, approximate)
    ]
    assert means_agree(*np.log(found))


def test_each_locus_draws_one_of_several_histories():
    histories = [{"starts": [0], "sizes": [10]}, {"starts": [0, 1], "sizes": [5_000, 5_000]}]
    simulator = Sweeps(Sweeps(SMALL | {"demography": histories, "sweep_fraction": 0}).as_config())
    loci = [simulator.run(seed, seed) for seed in range(12)]
    is_large = [int(locus.data.diversity(mode="branch") > 1000) for locus in loci]
    assert [locus.labels["history"] for locus in loci] == is_large and 0 < sum(is_large) < 12
    with pytest.raises(InputError, match="starts must rise from 0"):
        Sweeps({"demography": [{"starts": [5], "sizes": [10]}]})
    with pytest.raises(InputError, match="only the `sweeps` task fits"):
        Sweeps({"demography": "fit"})(1)


def test_default_loci_and_sweeps_shrink_with_the_diversity():
    fly = Sweeps({"demography": 1e6, "mutation_rate": 5e-9})
    assert (fly.sequence_length, fly.s, fly.age) == (60_000, Prior("uniform", 5e-4, 2.5e-3), Prior("uniform", 0, 1e5))
    assert Sweeps(fly.as_config()).as_config() == fly.as_config()
    assert Sweeps({"demography": 1e6, "s": 0.02}).s == 0.02
    assert Sweeps({"demography": 1e6, "sequence_length": 5000}).s == Sweeps().s
    assert {Sweeps({"demography": path}).sequence_length for path in HISTORIES.iterdir()} == {1_200_000}


def test_approximate_is_written_only_where_it_is_set():
    exact, approximate = MutRecRate({"pop_size": 100}), MutRecRate({"pop_size": 100, "approximate": True})
    assert approximate.as_config() == exact.as_config() | {"approximate": True} != exact.as_config()
    assert approximate(1)[0] != exact(1)[0]
