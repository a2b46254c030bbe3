import itertools

import msprime
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coalforge import Haplotypes, InputError, processors

seeds = st.integers(1, 10**6)
LENGTH = 20_000


def simulate(seed, samples, ploidy=2):
    """One mutation at each site, where our spectrum is tskit's."""
    demography = msprime.Demography.island_model([2000] * len(samples), 1e-3)
    ts = msprime.sim_ancestry(
        dict(enumerate(samples)),
        demography=demography,
        ploidy=ploidy,
        sequence_length=LENGTH,
        recombination_rate=2e-8,
        random_seed=seed,
    )
    ts = msprime.sim_mutations(ts, rate=6e-8, random_seed=seed)
    return ts.delete_sites([site.id for site in ts.sites() if len(site.mutations) > 1])


def naive_r2(columns, positions, width):
    edges = np.append(0, np.logspace(2, np.log10(width), 19))
    by_bin = [{} for _ in range(19)]
    for i, j in itertools.combinations(range(len(positions)), 2):
        if positions[i] // width == positions[j] // width and columns[i].std() and columns[j].std():
            k = np.searchsorted(edges, positions[j] - positions[i]) - 1
            by_bin[k].setdefault(positions[i] // width, []).append(np.corrcoef(columns[i], columns[j])[0, 1] ** 2)
    return [np.mean([np.mean(pairs) for pairs in windows.values()]) if windows else 0 for windows in by_bin]


@given(seeds, st.lists(st.integers(1, 3), min_size=1, max_size=3), st.booleans(), st.sampled_from(["site", "branch"]))
def test_the_spectrum_equals_tskits(seed, samples, polarised, mode):
    ts = simulate(seed, samples)
    keys = {"polarised": polarised, "mode": mode, "windows": [0, 5000, LENGTH], "span_normalise": True}
    expected = ts.allele_frequency_spectrum([ts.samples(i) for i in range(len(samples))], **keys)
    np.testing.assert_allclose(processors.tskit_sfs(keys | {"normalised": False})(ts), expected, rtol=1e-6)


def test_sample_sets_choose_and_order_the_axes():
    ts = simulate(1, [2, 3, 2])

    def spectrum(names, ts=ts):
        return processors.tskit_sfs({"sample_sets": names, "polarised": True})(ts)

    np.testing.assert_array_equal(spectrum(["pop_1", "pop_0"]), spectrum(["pop_0", "pop_1"]).T)
    np.testing.assert_array_equal(spectrum(["pop_1"]), spectrum(None, ts.simplify(ts.samples(1))))


@pytest.mark.parametrize("phased", [True, False])
@pytest.mark.parametrize(
    ("seed", "n", "ploidy", "width"), [(1, 3, 2, 7000), (2, 40, 2, 10**6), (3, 5, 3, 9000), (4, 70, 1, 900)]
)
def test_r2_equals_its_definition(seed, n, ploidy, width, phased):
    ts = simulate(seed, [n], ploidy)
    columns = ts.genotype_matrix() if phased else ts.genotype_matrix().reshape(-1, n, ploidy).sum(axis=2)
    x = processors.tskit_windowed_sfs_plus_ld({"window_size": width, "phased": phased})(ts)
    width = min(width, LENGTH)
    np.testing.assert_allclose(x[:19], naive_r2(columns, ts.sites_position, width), rtol=1e-6, atol=1e-12)
    spectrum = ts.allele_frequency_spectrum(polarised=True, span_normalise=False)
    np.testing.assert_allclose(x[19:], spectrum[1:-1] * width / LENGTH, rtol=1e-6)


def test_r2_equals_tskits_binned():
    ts = simulate(5, [10])
    i, j = np.triu_indices(ts.num_sites, 1)
    bins = np.searchsorted(np.logspace(2, np.log10(LENGTH), 19), ts.sites_position[j] - ts.sites_position[i])
    expected = np.bincount(bins, ts.ld_matrix(stat="r2")[i, j], 19) / np.maximum(np.bincount(bins, minlength=19), 1)
    np.testing.assert_allclose(processors.tskit_windowed_sfs_plus_ld({})(ts)[:19], expected, rtol=1e-6)


def test_a_distance_on_an_edge_falls_in_the_bin_below():
    h = Haplotypes([[0, 1, 1], [0, 1, 1]], [0, 100], 1000)
    assert processors.tskit_windowed_sfs_plus_ld({})(h)[:2].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ({"class_name": "tskit_sfs", "sample_sets": ["pop_9"]}, "pop_0, pop_1"),
        ({"class_name": "tskit_sfs", "windows": [0, 100]}, "from 0 to 20000"),
        ({"class_name": "tskit_sfs", "mode": "node"}, "'site' or 'branch'"),
        ({"class_name": "tskit_sfs", "polarized": True}, "tskit_sfs key 'polarized'; did you mean polarised"),
        ({"class_name": "tskit_windowed_sfs_plus_ld"}, r"sample_sets: \[pop_0\]"),
        ({"class_name": "tskit_windowed_sfs_plus_ld", "window_size": "1e2"}, "greater than 100"),
    ],
)
def test_bad_settings_are_refused(block, message):
    with pytest.raises(InputError, match=message):
        processors.build(block)(simulate(1, [2, 2]))
