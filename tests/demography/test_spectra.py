"""From a VCF to the spectra of its blocks."""

import itertools

import msprime
import numpy as np
import pytest

from coalforge import Haplotypes
from coalforge.core import places
from coalforge.core.errors import InputError
from coalforge.demography import projection
from coalforge.demography.blocks import lay_blocks
from coalforge.demography.cells import Cells
from coalforge.demography.inputs import open_genome
from coalforge.demography.models import read_models
from coalforge.demography.settings import DemographyPrediction
from coalforge.demography.spectra import spectra_of
from coalforge.genomes.settings import GenomeSettings
from coalforge.tasks.sweeps.history import prediction_for
from histories import FREE, SIZE, SPLIT, block
from vcf_files import AA, GT, own_vcf, record, write, write_vcf

N = 20


def read(vcf, simulator=FREE, **keys):
    settings = DemographyPrediction.parse({"vcf": vcf, **keys})
    with open_genome(settings, read_models(simulator)) as genome:
        return spectra_of(genome, settings)


def neutral(n_sites, rng, power=1.0):
    """Independent sites whose derived counts fall as 1/i."""
    chances = np.arange(1.0, N) ** -power
    counts = rng.choice(np.arange(1, N), n_sites, p=chances / chances.sum())
    return rng.permuted(np.arange(N) < counts[:, None], axis=1).astype(int)


def write_sites(path, genotypes, rng, spacing=100, ancestors=None, pairs=("AG", "CT", "AC", "GT", "AT"), per_contig=0):
    letters = np.array(["0", "1", "."])[genotypes]
    records = []
    for i, row in enumerate(letters.tolist()):
        ref, alt = pairs[i % len(pairs)]
        calls = " ".join(f"{a}/{b}" for a, b in zip(row[::2], row[1::2], strict=True))
        info = f"AA={ref}" if ancestors is not None and ancestors[i] else "."
        contig, step = divmod(i, per_contig or len(letters))
        records.append(record(step * spacing + rng.integers(1, spacing), calls, ref, alt, f"c{contig}", info=info))
    header = [GT] if ancestors is None else [GT, AA]
    return write_vcf(path, records, samples=[f"s{i}" for i in range(N // 2)], header=header)


def assert_neutral(spectra, theta, rel=0.04):
    """The counts for each base are those of a constant size, in total and in each cell."""
    [n] = spectra.cells.sizes
    meant = spectra.cells.of(np.array([0, *(theta / np.arange(1, n)), 0])) * spectra.bases.sum()
    assert spectra.total.sum() == pytest.approx(meant.sum(), rel=rel)
    assert (abs(spectra.total - meant) < 4 * np.sqrt(meant) + 0.02 * meant).all()


# One base in 100 has a SNP, and about 1% of the mutations are hidden by sharing a base.
THETA = 1.01 / 100 / (1 / np.arange(1, N)).sum()


def test_inbred_diploids_give_the_spectrum_of_outbred_ones(tmp_path):
    rng = np.random.default_rng(1)
    calls = neutral(10_000, rng).reshape(-1, N // 2, 2)
    calls = np.sort(np.where(rng.random((len(calls), N // 2, 1)) < 0.3, calls[..., :1], calls))
    vcf = write_sites(tmp_path / "a.vcf", calls.reshape(-1, N), rng, ancestors=np.ones(len(calls)))
    spectra = read(vcf, accessible="all")
    assert spectra.inbred == {"pop": pytest.approx(0.3, abs=0.03)} and spectra.cells.sizes == (N // 2,)
    assert_neutral(spectra, THETA)
    with pytest.raises(AssertionError):
        assert_neutral(read(vcf, accessible="all", keep_rare=True), THETA)


def test_a_clone_counts_once(tmp_path):
    rng = np.random.default_rng(1)
    genotypes = neutral(10_000, rng)
    genotypes[:, -4:] = genotypes[:, :4]
    spectra = read(write_sites(tmp_path / "a.vcf", genotypes, rng), accessible="all")
    assert spectra.n_clones == 2 and spectra.cells.sizes == (N - 4,)
    assert_neutral(spectra, THETA)


@pytest.mark.parametrize("sizes", [[2], [3], [16], [63], [1, 4], [16, 9], [12, 5, 12]])
def test_cells_hold_each_snp_once_and_mirror_each_other(sizes):
    spectrum = np.random.default_rng(1).random([size + 1 for size in sizes])
    cells, folded = Cells(sizes), Cells(sizes, folded=True)
    assert cells.of(spectrum).sum() == pytest.approx(spectrum.ravel()[1:-1].sum())
    np.testing.assert_allclose(cells.of(np.flip(spectrum)), cells.of(spectrum)[cells.mirror])
    np.testing.assert_allclose(folded.of(np.flip(spectrum)), folded.of(spectrum))
    for cell, bounds in enumerate(cells.bounds()):
        assert set(cells.index[tuple(slice(low, high + 1) for low, high in bounds)].ravel()) - {-1} == {cell}


def test_projection_is_the_mean_over_all_subsamples():
    genotypes = np.random.default_rng(2).choice([0, 1, -1], (40, 9), p=[0.45, 0.35, 0.2])
    h = Haplotypes(genotypes, np.arange(40), populations="aaaabbbbb")
    naive = np.zeros((4, 3))
    for row in genotypes:
        a, b = (own[own >= 0] for own in (row[:4], row[4:]))
        subsamples = list(itertools.product(itertools.combinations(a, 3), itertools.combinations(b, 2)))
        for x, y in subsamples:
            naive[sum(x), sum(y)] += 1 / len(subsamples)
    np.testing.assert_allclose(projection.project(h, [3, 2])[0], naive, atol=1e-12)


def test_a_simulations_vcf_gives_its_joint_spectrum(tmp_path):
    demography = msprime.Demography.island_model([1e4, 3e3], 1e-4)
    ts = msprime.sim_ancestry({0: 3, 1: 5}, demography=demography, sequence_length=1e7, random_seed=1)
    ts = msprime.sim_mutations(ts, rate=2e-9, random_seed=1)
    ts = ts.delete_sites([site.id for site in ts.sites() if len(site.mutations) > 1])
    populations = write(tmp_path / "map.tsv", "".join(f"tsk_{i}\t{'ba'[i >= 3]}\n" for i in range(8)))
    model = block(tmp_path, SPLIT, N=SIZE, T=500)
    spectra = read(write(tmp_path / "a.vcf", own_vcf(ts)), model, population_map=populations)
    sets = [ts.samples("ba".index(name)) for name in spectra.populations]
    assert spectra.cells.sizes == tuple(map(len, sets)) and spectra.sure_ancestors
    joint = ts.allele_frequency_spectrum(sets, polarised=True, span_normalise=False)
    np.testing.assert_allclose(spectra.total, spectra.cells.of(joint))
    assert spectra.bases.sum() == pytest.approx(1e7, rel=0.005)


@pytest.mark.parametrize("flaw", ["none", "missing", "patchy", "no ancestors", "some ancestors", "filter", "all"])
def test_flaws_change_neither_the_level_nor_the_shape(flaw, tmp_path):
    rng = np.random.default_rng(3)
    genotypes, ancestors = neutral(6000, rng), np.ones(6000, bool)
    if flaw in ("missing", "patchy", "all"):
        rate = rng.uniform(0, 0.45, (6000, 1)) if flaw == "patchy" else 0.2
        genotypes[(rng.random((6000, N // 2)) < rate).repeat(2, axis=1)] = -1
    if flaw in ("filter", "all"):
        derived, called = (genotypes == 1).sum(axis=1), (genotypes >= 0).sum(axis=1)
        genotypes[np.minimum(derived, called - derived) < 0.1 * called] = 0
    if flaw in ("some ancestors", "all"):
        ancestors = rng.random(6000) < 0.8
    vcf = write_sites(tmp_path / "a.vcf", genotypes, rng, ancestors=None if flaw == "no ancestors" else ancestors)
    spectra = read(vcf, accessible="all")
    assert spectra.cells.folded == (flaw == "no ancestors")
    assert spectra.cells.too_rare == (flaw in ("filter", "all"))
    assert (spectra.cells.sizes[0] < N) == (flaw in ("missing", "patchy", "all"))
    assert_neutral(spectra, THETA)


@pytest.mark.parametrize(("rate", "source"), [(4e-7, "tskit"), (9e-7, "a caller")])
def test_mutations_that_share_a_base_do_not_change_the_size(tmp_path, rate, source):
    ts = msprime.sim_ancestry(N // 2, population_size=1e4, sequence_length=5e5, recombination_rate=1e-8, random_seed=1)
    ts = msprime.sim_mutations(ts, rate=rate, random_seed=1)
    spectra = read(
        write(tmp_path / "a.vcf", own_vcf(ts).replace("##source=tskit", f"##source={source}")), accessible="all"
    )
    assert spectra.total.sum() < 0.96 * ts.num_mutations
    assert spectra.total.sum() / spectra.bases.sum() == pytest.approx(ts.num_mutations / 5e5, rel=0.01)


def test_a_filter_among_more_samples_takes_more_classes():
    h = Haplotypes(np.zeros((1, 40)), [0])
    assert projection.too_rare(0.05, h, [40]) == 1
    # P(Binomial(40, 0.05) >= i) is the share of class i that was taken: 1.4% at 6, and 0.3% at 7.
    assert projection.too_rare(0.05, h, [40], among_more=True) == 6
    assert projection.too_rare(0.02, h, [40]) == 0


def test_too_few_singletons_for_any_history_are_left_out(tmp_path):
    rng = np.random.default_rng(10)
    genotypes = neutral(8000, rng)
    genotypes[np.isin(genotypes.sum(axis=1), [1, N - 1]) & (rng.random(8000) < 0.75)] = 0
    spectra = read(write_sites(tmp_path / "a.vcf", genotypes, rng), accessible="all")
    assert spectra.thinned == 1 and spectra.cells.too_rare > 1
    for_sweeps = prediction_for(GenomeSettings.parse({"vcf": tmp_path / "a.vcf"}))
    assert read(for_sweeps.pop("vcf"), **for_sweeps).thinned == 0
    assert_neutral(spectra, THETA, rel=0.06)


def test_a_filter_is_found_though_only_some_samples_are_used(tmp_path):
    rng = np.random.default_rng(9)
    genotypes = neutral(4000, rng)
    genotypes[np.isin(genotypes.sum(axis=1), [1, N - 1])] = 0
    chosen = write(tmp_path / "map.tsv", "".join(f"s{i}\ta\n" for i in range(8)))
    vcf = write_sites(tmp_path / "a.vcf", genotypes, rng, ancestors=np.ones(4000, bool))
    spectra = read(vcf, accessible="all", population_map=chosen)
    assert spectra.min_maf == 0.1
    assert_neutral(spectra, THETA, rel=0.07)


def test_rad_loci_have_their_stated_length_and_are_unlinked(tmp_path):
    rng = np.random.default_rng(4)
    ancestors = rng.random(3000) < 0.75
    vcf = write_sites(tmp_path / "a.vcf", neutral(3000, rng), rng, spacing=30, ancestors=ancestors, per_contig=3)
    spectra = read(vcf, callable_bases="3e5")
    assert spectra.linked_bases is None and len(spectra.counts) == 200
    assert_neutral(spectra, THETA, rel=0.01)
    assert not read(vcf, callable_bases="unknown").knows_length
    assert read(vcf, accessible="all").linked_bases is not None
    with pytest.raises(InputError, match="callable_bases: 2500000 .*RAD"):
        read(vcf)
    with pytest.raises(InputError, match="3,000 bases cannot have given 3,000 SNPs"):
        read(vcf, callable_bases=3000)


@pytest.mark.parametrize(
    ("options", "power", "sign"),
    [({"pairs": ("AG", "CT", "AC", "GT")}, 1, "A/T or C/G"), ({"spacing": 5000}, 0, "rare alleles are")],
)
def test_array_data_are_refused(options, power, sign, tmp_path):
    rng = np.random.default_rng(5)
    vcf = write_sites(tmp_path / "a.vcf", neutral(1000, rng, power), rng, **options)
    with pytest.raises(InputError, match=f"genotyping array.*{sign}.*sequenced: true"):
        read(vcf, callable_bases="unknown")
    assert read(vcf, callable_bases="unknown", sequenced=True).total.sum() == pytest.approx(1000)


def test_thinned_snps_are_no_array_but_a_handful_is_too_few(tmp_path):
    rng = np.random.default_rng(6)
    vcf = write_sites(tmp_path / "a.vcf", neutral(1000, rng), rng, spacing=5000)
    assert_neutral(read(vcf, callable_bases=100_000), THETA)
    with pytest.raises(InputError, match="only 50 SNPs"):
        read(write_sites(tmp_path / "b.vcf", neutral(50, rng), rng), accessible="all")


@pytest.mark.parametrize(
    ("lengths", "unlinked", "n_blocks", "linked_bases"),
    [
        ([10**8], False, 20, None),
        ([5 * 10**7], False, 20, 5_000_000),
        ([2 * 10**6], False, 20, 2_000_000),
        ([10**6] * 30, False, 30, None),
        ([25_000] * 1000, True, 500, None),
        ([25_000] * 1000, False, 20, 5_000_000),
        ([25_000] * 10, True, 20, 25_000),
        ([4 * 10**6] + [1000] * 100, True, 20, 3_902_463),
    ],
)
def test_only_enough_long_or_unlinked_blocks_count_as_independent(lengths, unlinked, n_blocks, linked_bases):
    extents = places.of(np.arange(len(lengths))[:, None], [[0, length] for length in lengths])
    blocks = lay_blocks(extents, extents, unlinked)
    assert (len(blocks.intervals), blocks.linked_bases) == (n_blocks, linked_bases)
    np.testing.assert_array_equal(places.union(*blocks.intervals), extents)
    assert blocks.weights.sum() == sum(map(places.n_bases, blocks.intervals)) == sum(lengths)


def test_a_mask_that_keeps_one_stretch_leaves_only_its_length():
    blocks = lay_blocks(np.array([[0, 10**8]]), np.array([[10**6, 1_400_000], [1_410_000, 1_980_000]]), False)
    assert blocks.linked_bases == sum(map(places.n_bases, blocks.intervals)) == 980_000


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"callable_bases": 1e6, "accessible": "all"}, "only one of them"),
        ({"callable_bases": 0.5}, "number of bases"),
        ({"step": 1000}, "step: .* no use"),
        ({"population_map": "a\ns1\tb"}, "SizeHistory is of one population.*population: a"),
    ],
)
def test_keys_that_do_not_fit_are_refused(keys, message, tmp_path):
    rng = np.random.default_rng(7)
    if "population_map" in keys:
        keys = {"population_map": write(tmp_path / "map.tsv", f"s0\t{keys['population_map']}\n")}
    with pytest.raises(InputError, match=message):
        read(write_sites(tmp_path / "a.vcf", neutral(10, rng), rng), **keys)


def test_a_misspelt_population_is_not_taken_for_an_unsampled_one(tmp_path):
    rng = np.random.default_rng(8)
    vcf, model = write_sites(tmp_path / "a.vcf", neutral(400, rng), rng), block(tmp_path, SPLIT, N=SIZE, T=500)
    keys = {"population_map": write(tmp_path / "map.tsv", "s0\ta\ns1\ta\ns2\tB\n"), "accessible": "all"}
    with pytest.raises(InputError, match="population: {a: ..., b: ...}"):
        read(vcf, model, **keys)
    spectra = read(vcf, model, **keys, population={"b": "a", "a": "B"})
    assert dict(zip(spectra.populations, spectra.individuals, strict=True)) == {"b": 2, "a": 1}
