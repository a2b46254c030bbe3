import itertools

import numpy as np
import pytest

from coalforge import Haplotypes, processors
from coalforge.stats import recombination
from vcf_files import simulate


def naive_rarest_gamete(first, second, ploidy):
    counts = dict.fromkeys(itertools.product((0, 1), repeat=2), 0)
    for a, b in zip(first, second, strict=True):
        alleles = [{0} if own == 0 else {1} if own == ploidy else {0, 1} for own in (a, b)]
        if min(map(len, alleles)) == 1:
            for gamete in itertools.product(*alleles):
                counts[gamete] += 1
    return min(counts.values())


def naive_fewest_crossovers(incompatible):
    gaps, pairs = range(len(incompatible) - 1), np.argwhere(np.triu(incompatible, 1))
    choices = (cuts for size in range(len(gaps) + 1) for cuts in itertools.combinations(gaps, size))
    return next(len(cuts) for cuts in choices if all(any(i <= cut < j for cut in cuts) for i, j in pairs))


@pytest.mark.parametrize("ploidy", [1, 2])
@pytest.mark.parametrize("seed", range(5))
def test_the_signs_of_crossovers_are_those_of_their_definitions(seed, ploidy):
    copies = np.random.default_rng(seed).binomial(ploidy, 0.3, (9, 7))
    rarest = recombination.rarest_gamete(copies, ploidy)
    assert rarest.tolist() == [[naive_rarest_gamete(a, b, ploidy) for b in copies] for a in copies]
    assert recombination.fewest_crossovers(rarest > 0) == naive_fewest_crossovers(rarest > 0)
    expected = [len(np.unique(copies[i : i + 3], axis=1).T) for i in range(7)]
    assert recombination.distinct_in_runs(copies, 3).tolist() == expected


@pytest.mark.parametrize("ploidy", [1, 2])
def test_linkage_across_a_stretch_is_that_of_its_definition(ploidy):
    copies = np.random.default_rng(1).binomial(ploidy, 0.4, (12, 15))
    linkage = recombination.Linkage(copies, ploidy, np.arange(12.0))
    sides = []
    for sites in (copies[:4], copies[6:11]):
        chances = np.array([[np.exp(-1.5 * np.sum((a - b) ** 2)) for b in sites.T] for a in sites.T])
        np.fill_diagonal(chances, 0)
        sides.append(chances / chances.sum(axis=1, keepdims=True))
    np.testing.assert_allclose(linkage.relatives(slice(0, 4)), sides[0], atol=1e-5)
    found, frequencies = linkage.across(4, 6, 5), copies.mean(axis=1) / ploidy
    weights = frequencies * (1 - frequencies)
    r2 = np.average(np.corrcoef(copies)[:4, 6:11] ** 2, weights=np.outer(weights[:4], weights[6:11]))
    left, right, both = (len(np.unique(copies[own], axis=1).T) for own in (np.r_[:4], np.r_[6:11], np.r_[:4, 6:11]))
    expected = [r2**0.5, np.log1p(14 * np.sum(sides[0] * sides[1], axis=1)).mean(), (both - left - right + 1) / 3]
    assert [found[2], found[8], np.sinh(found[10])] == pytest.approx(expected, abs=1e-4)


def test_the_features_depend_on_neither_ref_nor_phase_and_exist_without_snps():
    processor = processors.build({"class_name": "recombination_summaries"})
    h = Haplotypes.from_tree_sequence(simulate(length=10_000))
    swapped = h.genotypes ^ (np.arange(h.n_sites) % 2).astype(np.int8)[:, None]
    swapped = np.sort(swapped.reshape(h.n_sites, -1, 2)).reshape(h.n_sites, -1)
    np.testing.assert_allclose(processor(Haplotypes(swapped, h.positions, 10_000, ploidy=2)), processor(h), atol=1e-4)
    for n_sites in (0, 1):
        few = processor(h.take_sites(slice(n_sites)))
        assert few.shape == processor(h).shape and np.isfinite(few).all()
