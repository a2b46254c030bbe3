"""The parts between a genome's scores and its table of regions."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from coalforge.core.errors import InputError
from coalforge.datasets.observation import Observation
from coalforge.simulators.size_history import SizeHistory
from coalforge.simulators.sweeps import Sweeps
from coalforge.tasks.sweeps import q_values, rates, traits
from coalforge.tasks.sweeps.null import Layout
from coalforge.tasks.sweeps.population import Population
from coalforge.tasks.sweeps.q_values import Scores
from coalforge.tasks.sweeps.settings import SweepPrediction


def scores(rng, n, shift=0.0, scale=1.0, sweeps=0):
    """One locus in ten is a peak."""
    loci = shift + scale * rng.gumbel(size=(n, 10))
    loci[:sweeps, 0] += 12 * scale
    return Scores(loci.ravel(), np.sort(loci.max(axis=1))[::-1])


def test_q_simulated_is_the_least_expected_share_of_false_regions_at_any_lower_cut():
    rng = np.random.default_rng(1)
    genome, null = scores(rng, 40, sweeps=4), scores(rng, 500)
    shares = [((null.peaks >= peak).sum() + 1) * 40 / 500 / rank for rank, peak in enumerate(genome.peaks, 1)]
    q, simulated = q_values.q_values(genome, null, with_bulk=False)
    np.testing.assert_allclose(simulated, [min(1, *shares[i:]) for i in range(40)])
    np.testing.assert_array_equal(q, simulated)


@pytest.mark.parametrize(("shift", "scale"), [(0, 1), (1, 2), (-2, 1)])
def test_the_bulk_keeps_the_rate_where_the_null_is_wrong(shift, scale):
    rng, false, found = np.random.default_rng(2), [], []
    for _ in range(150):
        genome = scores(rng, 200, shift, scale, sweeps=5)
        called = (q_values.q_values(genome, scores(rng, 2000), with_bulk=True)[0] <= 0.1).sum()
        false.append(max(called - 5, 0) / max(called, 1))
        found.append(called >= 3)
    # The mean has a standard error of 0.012.
    assert np.mean(false) < 0.13 and np.mean(found) > 0.7


def test_a_shift_alarms_only_beyond_chance():
    null = np.random.default_rng(3).normal(size=10_000)
    assert q_values.shift(null + 0.54, null) == pytest.approx(0.4, abs=0.01)
    assert q_values.is_alarming(0.4, 250) and not q_values.is_alarming(0.4, 15) and not q_values.is_alarming(0.15, 5000)


def default_layout(megabases):
    starts = np.arange(0, megabases * 10**6 - 599_999, 10_000)
    windows = pd.DataFrame({"chrom": "1", "start": starts, "end": starts + 600_000, "status": "ok"})
    genome = SimpleNamespace(settings=SweepPrediction.model_construct(), windows=lambda *_: windows)
    return starts, Layout.of(genome, 600_000)


def test_the_default_null_of_a_human_genome_lets_three_sweeps_be_called():
    rng, (_, layout) = np.random.default_rng(5), default_layout(2900)
    genome, null = scores(rng, 1000), scores(rng, round(1000 * layout.copies))
    genome.peaks[:3] = 100
    assert (q_values.q_values(genome, null, with_bulk=True)[0][:3] <= 0.1).all()


@pytest.mark.parametrize(("megabases", "copies"), [(2, 300), (30, 20), (2000, 5)])
def test_the_null_repeats_the_genomes_loci(megabases, copies):
    starts, layout = default_layout(megabases)
    assert (layout.bases, layout.copies) == (megabases * 10**6, copies)
    twins = [layout.stretch_of(number) for number in range(layout.n_contigs)]
    assert max(twin.end - twin.start for twin in twins) <= 3_600_000
    repeated = np.concatenate([twin.start + np.array(twin.starts) for twin in twins])
    np.testing.assert_array_equal(np.sort(repeated), np.repeat(starts[::5], copies))


def test_the_rates_of_each_block_are_found_from_far_off():
    keys = {"samples": {"pop": 12}, "sequence_length": 40_000, "hotspots": "flat", "mutation_spread": 0}
    population, rng = Population.given(Sweeps(keys)), np.random.default_rng(4)

    def contig(edges, mutation_rate, recombination_rate):
        return population.contig(edges[-1], rng, mutation_rate=mutation_rate, recombination_rate=recombination_rate)

    truth = np.repeat([[4e-8, 2e-8], [8e-8, 8e-8]], 4, axis=0)
    blocks = [contig([0, 200_000], *own) for own in truth]
    found = np.column_stack(
        [np.mean(own, axis=1) for own in rates.own_rates(lambda: blocks, 40_000, contig, (1e-8, 1e-9))]
    )
    errors = np.log(found / truth).reshape(2, 4, 2).mean(axis=1)
    assert np.abs(errors).max() < 0.4
    hidden = blocks[0].replace(accessible=np.array([[0, 100]]))
    with pytest.raises(InputError, match="no locus can be scored"):
        rates.own_rates(lambda: [hidden], 40_000, contig, (1e-8, 1e-9))


def thinned_genome(population, rng):
    """Two blocks of five loci. A tenth of the SNPs is left from 100 to 130 kb, and 300 to 320 kb are hidden."""
    h = population.contig(400_000, rng, None, mutation_rate=1e-7, recombination_rate=5e-8)
    h = h.take_sites((abs(h.positions - 115_000) > 15_000) | (rng.random(h.n_sites) < 0.1))
    return genome_of(h.replace(accessible=np.array([[0, 300_000], [320_000, 400_000]])).usable())


def genome_of(h):
    return SimpleNamespace(
        spans={"1": (0, 400_000)},
        extents=np.array([[0, 10**7]]),
        samples=range(12),
        settings=SimpleNamespace(recombination_map=None),
        region=lambda _, start, end: h.window(start, end),
    )


def test_the_null_and_the_training_loci_lack_snps_as_the_genome_does():
    keys = {"samples": {"pop": 12}, "sequence_length": 40_000, "hotspots": "flat"}
    population, rng = Population.given(Sweeps(keys)), np.random.default_rng(6)
    genome = thinned_genome(population, rng)
    matched = population.with_histories([SizeHistory.constant(10_000)], True).at_rates_of(genome, Observation(), 1)
    twins = [matched.contig(320_000, rng, **matched.rates_at("1", 40_000, 360_000, None)) for _ in range(3)]
    edges = np.array([0, 60_000, 90_000, 260_000, 280_000, 320_000])
    per_base = np.mean([np.histogram(h.positions, edges)[0] for h in twins], axis=0) / np.diff(edges)
    expected = 4 * 10_000 * 1e-7 * np.sum(1 / np.arange(1, 24)) * np.array([1, 0.1, 1, 1, 1])
    assert np.abs(np.log(per_base / expected)).max() < 0.5
    simulator = Sweeps(matched.simulator | matched.fitted_keys | {"sweep_fraction": 0, "recombination_rate": 1e-8})
    centres = [np.sum(abs(simulator(seed)[0].sites_position - 20_000) < 5_000) / 10_000 for seed in range(100)]
    assert 0.02 <= np.mean(centres < 0.2 * expected[0]) < 0.15


def test_the_null_has_the_genomes_cold_stretches():
    keys = {"samples": {"pop": 12}, "sequence_length": 40_000, "hotspots": "flat"}
    population, rng = Population.given(Sweeps(keys)), np.random.default_rng(7)
    shape = [0, 100_000, 160_000, 400_000], [0, 1, 1.01, 3.4]
    h = population.contig(400_000, rng, shape, mutation_rate=1e-7, recombination_rate=8e-8)
    own = population.at_rates_of(genome_of(h), Observation(), 1).rates_at("1", 40_000, 360_000, None)
    cm = np.diff(np.interp([0, 60_000, 120_000, 320_000], *own["shape"]))
    assert cm[1] < 0.3 * cm[0] and cm.sum() == pytest.approx(2.61, rel=0.5)


def test_intervals_cover_for_sweeps_that_were_chosen_for_their_score():
    rng = np.random.default_rng(5)

    def sweeps(n):
        labels = np.column_stack([rng.uniform(0.01, 0.05, n), rng.uniform(0, 5000, n), rng.choice([0, 0.05], n)])
        features = labels / [0.01, 1000, 0.02] @ np.eye(3, 12) + rng.normal(0, 0.7, (n, 12))
        return features, features[:, 0] - features[:, 1], labels

    tables, (features, odds, labels) = traits.fit(*sweeps(1500)), sweeps(3000)
    called = odds > np.quantile(odds, 0.85)
    found = pd.DataFrame([traits.estimate(features[[i]], odds[[i]], tables) for i in np.flatnonzero(called)])
    for name, truth, prior_width in zip(("s", "age"), labels[called].T, (0.036, 4500), strict=False):
        low, high = found[f"{name}_q05"], found[f"{name}_q95"]
        assert 0.86 < np.mean((low <= truth) & (truth <= high)) < 0.96 and (high - low).mean() < 0.7 * prior_width
    assert np.mean((found["p_soft"] > 0.5) == (labels[called, 2] > 0)) > 0.9


@pytest.mark.parametrize(("youngest", "age", "reaches_zero"), [(0, 0, True), (0, 2000, False), (1000, 1000, False)])
def test_the_interval_of_age_holds_a_sweep_that_is_still_under_way(youngest, age, reaches_zero):
    rng = np.random.default_rng(1)
    labels = np.column_stack([np.full(1500, 0.02), rng.uniform(youngest, 5000, 1500), np.zeros(1500)])
    features = labels[:, [1]] / 1000 + rng.normal(0, 0.3, (1500, 4))
    tables = traits.fit(features, -features[:, 0], labels)
    found = traits.estimate(np.full((1, 4), age / 1000), np.array([-age / 1000]), tables)
    assert (found["age_q05"] == 0) == reaches_zero
