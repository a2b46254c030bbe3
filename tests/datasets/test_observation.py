import numpy as np
import pytest

from coalforge import Haplotypes, InputError
from coalforge.datasets.observation import Observation, observe
from vcf_files import assert_same, write


@pytest.fixture(scope="module")
def h():
    """Common alleles, so that flaws remove next to no site."""
    genotypes = np.random.default_rng(1).random((2000, 70)) < 0.3
    return Haplotypes(genotypes, np.arange(2000) * 5, 10_000, ploidy=2, genetic_positions=np.arange(2000.0))


def seen(h, seed=1, **flaws):
    return observe(h, Observation.parse(flaws), np.random.default_rng(seed))


def test_no_flaw_changes_nothing(h):
    assert seen(h) is h


def test_flaws_are_seeded_and_leave_the_original_alone(h):
    flaws = {"missing_rate": 0.1, "error_rate": 0.01, "switch_rate": 0.1, "mispolarised_rate": 0.1}
    before = h.genotypes
    assert_same(seen(h, **flaws), seen(h, **flaws))
    assert (seen(h, **flaws).genotypes != seen(h, 2, **flaws).genotypes).any()
    np.testing.assert_array_equal(h.genotypes, before)
    assert seen(h.window(1, 4), **flaws).n_sites == 0


def test_whole_calls_go_missing(h):
    genotypes = seen(h, missing_rate=0.1).genotypes
    missing = genotypes < 0
    assert missing.mean() == pytest.approx(0.1, abs=0.004)
    np.testing.assert_array_equal(missing[:, ::2], missing[:, 1::2])
    np.testing.assert_array_equal(genotypes[~missing], h.genotypes[~missing])


def test_errors_flip_called_alleles(h):
    gappy = seen(h, missing_rate=0.2)
    before, after = gappy.genotypes, seen(gappy, 2, error_rate=0.02).genotypes
    np.testing.assert_array_equal(before < 0, after < 0)
    for allele in (0, 1):
        assert (after[before == allele] != allele).mean() == pytest.approx(0.02, abs=0.003)


def test_mispolarised_sites_are_swapped_whole(h):
    changed = seen(h, mispolarised_rate=0.1).genotypes != h.genotypes
    np.testing.assert_array_equal(changed.all(axis=1), changed.any(axis=1))
    assert changed.mean() == pytest.approx(0.1, abs=0.02)


def test_phase_switches_between_heterozygous_sites(h):
    before, after = (x.genotypes.reshape(2000, 35, 2) for x in (h, seen(h, switch_rate=0.05)))
    np.testing.assert_array_equal(before.sum(axis=2), after.sum(axis=2))
    heterozygous = before.sum(axis=2) == 1
    switches = [np.diff((before[:, i, 0] == after[:, i, 0])[heterozygous[:, i]]) for i in range(35)]
    assert np.concatenate(switches).mean() == pytest.approx(0.05, abs=0.005)


def test_the_frequency_filter_counts_called_alleles():
    rows = [[1] + [0] * 19, [1] + [0] * 9 + [-1] * 10, [0, 0] + [1] * 18, [0] * 20]
    assert seen(Haplotypes(rows, range(4)), min_maf=0.1).positions.tolist() == [1, 2]


def test_only_sites_that_still_vary_remain():
    singletons = Haplotypes(np.eye(200, dtype=int), range(200))
    after = seen(singletons, missing_rate=0.5)
    assert 70 < after.n_sites < 130 and (after.derived_counts() == 1).all()


def test_each_simulation_gets_a_mostly_accessible_slice(tmp_path, h):
    rows = [(0, 7000), (7500, 21_000), (90_000, 91_000), (99_000, 100_000)]
    mask = write(tmp_path / "m.bed", "".join(f"1 {start} {end}\n" for start, end in rows) + "2 0 10\n")
    shares = set()
    for seed in range(40):
        after = seen(h, seed, accessible=mask)
        bases = np.zeros(10_000, bool)
        for start, end in after.accessible:
            bases[start:end] = True
        np.testing.assert_array_equal(after.positions, h.positions[bases[h.positions]])
        np.testing.assert_array_equal(after.genetic_positions, after.positions / 5)
        shares.add(bases.mean())
    assert {0.95, 1} < shares and 0.5 <= min(shares) < 0.8


def test_refusals(tmp_path, h):
    with pytest.raises(InputError, match="no window of 10,000 bases is at least 50% accessible"):
        seen(h, accessible=write(tmp_path / "m.bed", "1 0 4999\n"))
    for flaws in ({"missing_rate": 1}, {"missing_rate": 10}, {"min_maf": 0.6}, {"error_rate": -0.1}):
        with pytest.raises(InputError, match=f"{next(iter(flaws))}: expected"):
            Observation.parse(flaws)


def test_sites_of_unknown_ancestry_are_dropped_at_their_rate():
    h = Haplotypes([[0, 1]] * 5000, np.arange(5000))
    kept = observe(h, Observation(unknown_ancestral_rate=0.2), np.random.default_rng(1))
    assert kept.n_sites == pytest.approx(4000, abs=100)
