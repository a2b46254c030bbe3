"""`coalforge tmrca` and its shipped model."""

import json

import msprime
import numpy as np
import pandas as pd
import pytest

import coalforge
from coalforge import Haplotypes, cli
from coalforge.core.errors import InputError
from coalforge.core.parts import plain
from coalforge.pipeline.config import read_experiment
from coalforge.stats.pairs.choice import all_pairs
from coalforge.stats.pairs.times import log_tmrca
from coalforge.tasks.card import Card
from coalforge.tasks.tables import read_table
from coalforge.tasks.tmrca import histories
from coalforge.tasks.tmrca.settings import SHIPPED
from vcf_files import write
from workflows import REPOSITORY

MU, LENGTH = 1e-8, 3_000_000


@pytest.fixture(autouse=True)
def short_fits(monkeypatch):
    monkeypatch.setattr(histories, "PAIR_BLOCKS", 24)
    monkeypatch.setattr(histories, "FEWEST_PAIR_BLOCKS", 24)


@pytest.fixture(scope="module")
def trees():
    """Two populations of 4 diploids and the size 20,000, which split 20,000 generations ago."""
    demography = msprime.Demography.isolated_model([20_000] * 2)
    demography.add_mass_migration(20_000, source=1, dest=0, proportion=1)
    keys = {"sequence_length": LENGTH, "recombination_rate": 1e-8, "model": msprime.SMCK(1), "random_seed": 1}
    return msprime.sim_mutations(msprime.sim_ancestry({0: 4, 1: 4}, demography=demography, **keys), MU, random_seed=1)


def as_vcf(trees, individuals=range(8)):
    names = [f"s{i}" for i in individuals]
    return trees.as_vcf(
        individuals=list(individuals), individual_names=names, position_transform=lambda x: np.asarray(x, int) + 1
    )


def predict(text, tmp_path, **keys):
    return coalforge.load_model(SHIPPED).predict(write(tmp_path / "some.vcf", text), threads=1, **keys)


def test_the_model_is_small_and_is_that_of_its_config():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 1e6
    experiment, card = read_experiment(REPOSITORY / "config/tmrca/any_genome.yaml"), Card.load(SHIPPED)
    for name in ("seed", "sampling", "processor", "network", "training"):
        assert getattr(experiment.card, name) == getattr(card, name)
    assert sum(card.split_sizes.values()) == plain(experiment.dataset)["n_simulations"]


def test_two_populations_get_their_times_sizes_and_split(trees, tmp_path, capsys):
    vcf, out = write(tmp_path / "two.vcf", as_vcf(trees)), tmp_path / "out"
    populations = write(tmp_path / "map.tsv", "".join(f"s{i}\t{('east', '../<b>')[i // 4]}\n" for i in range(8)))
    flags = ["tmrca", "--vcf", vcf, "--population_map", populations, "--mutation_rate", MU, "--out", out]
    assert cli.main([*map(str, flags), "--pairs", "40", "--threads", "2"]) == 0
    assert "best candidate for recent coalescence in east" in capsys.readouterr().out
    windows, pairs = read_table(out / "predictions.tsv"), pd.read_parquet(out / "pairs.parquet")
    assert windows["start"].tolist() == list(range(0, LENGTH, 2000)) and (windows["status"] == "ok").all()
    nodes, which = np.unique(pairs[["haplotype_a", "haplotype_b"]], axis=0, return_inverse=True)
    truth = pd.Series(log_tmrca(trees, nodes, 2000, LENGTH)[which, pairs["start"] // 2000])
    assert ((pairs["log_tmrca"] - truth) ** 2).mean() < 0.21
    assert 0.86 < np.exp(truth).between(pairs["tmrca_q05"], pairs["tmrca_q95"]).mean() < 0.94
    assert windows["tmrca"].mean() == pytest.approx(np.exp(truth).mean(), rel=0.08)

    bound = json.loads((out / "times.json").read_text())["recent"]["share_recent_east"]
    east = pairs[pairs["haplotype_b"] < 8].pivot(index="start", columns=["haplotype_a", "haplotype_b"])["log_tmrca"]
    np.testing.assert_allclose(windows["tmrca_median_east"], np.exp(east.median(axis=1)), rtol=1e-4)
    np.testing.assert_allclose(windows["share_recent_east"], (east < np.log(bound)).mean(axis=1), atol=1e-5)
    assert windows["share_recent_east"].mean() == pytest.approx(0.05, abs=0.01)
    track = pd.read_csv(out / "share_recent_east.bedgraph", sep="\t", skiprows=1, header=None)
    np.testing.assert_allclose(track[3], windows["share_recent_east"], atol=1e-5)

    history = read_table(out / "history.tsv").query("start > 8000 and end < 100_000")
    assert set(history["population"]) == {"east", "../<b>"} and history["size"].between(13_000, 30_000).all()
    between = read_table(out / "between.tsv")
    assert between.query("start > 2000 and end < 12_000")["relative_rate"].max() < 0.3
    assert between.query("start > 35_000 and end < 100_000")["relative_rate"].between(0.65, 1.5).all()
    page = (out / "report.html").read_text()
    assert "Schiffels" in page and "<b>" not in page
    assert {path.name for path in tmp_path.iterdir()} == {"two.vcf", "map.tsv", "out"}


def test_one_unphased_diploid_without_ancestors_or_a_rate_gets_relative_times(trees, tmp_path):
    text = as_vcf(trees, [0]).replace("1|0", "0|1").replace("|", "/").replace("##source=tskit", "##source=caller")
    vcf, out = write(tmp_path / "one.vcf", text), tmp_path / "out"
    assert cli.main(["tmrca", "--vcf", str(vcf), "--out", str(out)]) == 0
    windows = read_table(out / "predictions.tsv")
    assert windows["tmrca"].mean() == pytest.approx(1, abs=0.08) and not (out / "pairs.parquet").exists()
    for name in ("predictions.tsv", "history.tsv", "candidates.bed"):
        assert set(read_table(out / name)["unit"]) == {"relative"}
    assert "RELATIVE" in (out / "report.html").read_text()
    truth = np.exp(log_tmrca(trees, np.array([[0, 1]]), 2000, LENGTH)[0])
    assert np.mean(np.log(windows["tmrca_median"] * truth.mean() / truth) ** 2) < 0.35


@pytest.fixture(scope="module")
def short(trees):
    return as_vcf(trees.keep_intervals([[0, 600_000]]).rtrim(), range(3))


def test_hidden_bases_missing_calls_and_thinning_leave_the_times_as_they_were(short, tmp_path):
    keys, rng = {"mutation_rate": MU, "window_size": 2000}, np.random.default_rng(1)
    clean = predict(short, tmp_path, **keys)["tmrca"]
    header, records = ([line for line in short.splitlines(True) if (line[0] == "#") == kind] for kind in (True, False))
    mask = write(tmp_path / "mask.bed", "".join(f"1\t{x}\t{x + 700}\n" for x in range(0, 600_000, 1000)))
    thinned = [line for line in records if rng.random() < 0.7]
    uncalled = [line[:-4] + "./.\n" if rng.random() < 0.3 else line for line in records]
    for lines, more in ((records, {"accessible": mask}), (thinned, {"callable_bases": 420_000}), (uncalled, {})):
        found = predict("".join(header + lines), tmp_path, **keys | more)["tmrca"]
        assert found.count() > 290 and found.mean() == pytest.approx(clean.mean(), rel=0.1)


def test_a_stretch_that_was_thinned_more_is_no_younger(trees, tmp_path):
    ts, rng = trees.keep_intervals([[0, 800_000]]).rtrim(), np.random.default_rng(1)
    is_kept = rng.random(ts.num_sites) < np.where(ts.sites_position < 500_000, 0.8, 0.2)
    text = as_vcf(ts.delete_sites(np.flatnonzero(~is_kept)), range(5))
    found = predict(text, tmp_path, mutation_rate=MU, callable_bases=460_000)
    for start, end in ((0, 500_000), (500_000, 800_000)):
        truth = ts.diversity(range(10), windows=[0, 500_000, 800_000], mode="branch")[start > 0] / 2
        assert found.query(f"{start} <= start < {end}")["tmrca"].mean() == pytest.approx(truth, rel=0.2)
    untold = predict(text.replace("##source=tskit", "##source=caller"), tmp_path, ancestral="REF")["tmrca"]
    assert (found["tmrca"] / untold).std() < 1e-3 * (found["tmrca"] / untold).mean()


def test_inbred_diploids_without_phase_are_a_mismatch(short, tmp_path):
    lines = [line if line[0] == "#" else f"{line[:-2]}{line[-4]}\n" for line in short.splitlines(True)]
    causes = predict("".join(lines).replace("|", "/"), tmp_path).attrs["fit"]["causes"]
    assert any("Heterozygotes are too few" in cause for cause in causes)


def test_a_bed_file_chooses_rows_and_changes_no_number(short, tmp_path):
    some = predict(short, tmp_path, windows=write(tmp_path / "some.bed", "1\t100000\t110000\n"))
    pd.testing.assert_frame_equal(some, predict(short, tmp_path)[50:55].reset_index(drop=True))


def test_a_map_of_hotspots_lowers_the_error(tmp_path):
    edges = np.cumsum([0] + [19_000, 1000] * 50)
    rates = msprime.RateMap(position=edges, rate=[1e-9, 2e-7] * 50)
    ts = msprime.sim_ancestry(4, population_size=20_000, recombination_rate=rates, random_seed=1)
    text = as_vcf(msprime.sim_mutations(ts, MU, random_seed=1), range(4))
    points = "".join(f"{x + 1:.0f} 1 {100 * rates.get_cumulative_mass(x):.6f}\n" for x in rates.position)
    genetic_map = write(tmp_path / "map.txt", "pos chr cM\n" + points)
    without, on_map = (
        predict(text, tmp_path, mutation_rate=MU, window_size=2000, recombination_map=own)
        for own in (None, genetic_map)
    )
    truth = np.median(log_tmrca(ts, all_pairs(8), 2000, 1_000_000), axis=0)
    errors = [np.mean((np.log(own["tmrca_median"]) - truth) ** 2) for own in (without, on_map)]
    assert errors[1] < 0.9 * errors[0]


@pytest.mark.parametrize(
    ("change", "keys", "message"),
    [
        ({}, {"window_size": 100_000}, r"has not seen. Give [\d,]+ to [\d,]+,"),
        ({}, {"callable_bases": 10**7, "mutation_rate": MU}, "records span only"),
        ({}, {"callable_bases": 1000, "accessible": "all"}, "only one of them"),
        ({"|": "/"}, {"pairs": "all"}, "only `pairs: within_individuals` needs no phase"),
        ({"##source=tskit": "##source=caller"}, {"mutation_rate": MU}, "callable_bases: unknown"),
    ],
)
def test_refusals(short, tmp_path, change, keys, message):
    for old, new in change.items():
        short = short.replace(old, new)
    with pytest.raises(InputError, match=message):
        predict(short, tmp_path, **keys)


def test_thinned_times_in_generations_ask_what_failed_snps_are(short, tmp_path):
    text = short.replace("\tPASS\t", "\tLowQual\t").splitlines(True)
    text = "".join(line.replace("LowQual", "PASS") if i % 5 else line for i, line in enumerate(text))
    with pytest.raises(InputError, match="filtered: lost"):
        predict(text, tmp_path, mutation_rate=MU, callable_bases=400_000)


def test_short_or_filtered_files_are_refused(trees, tmp_path):
    with pytest.raises(InputError, match="Times are read from long stretches"):
        predict(as_vcf(trees.keep_intervals([[0, 20_000]]).rtrim()), tmp_path)
    h = Haplotypes.from_tree_sequence(trees)
    rare = np.isin(trees.sites_position, h.positions[np.isin(h.derived_counts(), [1, 15])])
    with pytest.raises(InputError, match="rare alleles are absent.*would be too young"):
        predict(as_vcf(trees.delete_sites(np.flatnonzero(rare))), tmp_path, mutation_rate=MU)


def candidates(out, *flags):
    assert cli.main(["tmrca", "--mutation_rate", "1.25e-8", "--out", str(out), *map(str, flags)]) == 0
    return read_table(out / "candidates.bed")


def test_the_best_candidate_holds_the_allele_for_lactase_persistence(outside, tmp_path):
    data = outside("data/lct")
    best = candidates(tmp_path, "--vcf", data / "CEU.vcf.gz", "--accessible", data / "accessible.bed").iloc[0]
    assert best["start"] < 136_608_646 <= best["end"] < best["start"] + 1e6


def test_edar_leads_in_east_asia_and_not_in_africa(outside, tmp_path):
    data = outside("data/edar")
    flags = ["--accessible", data / "accessible.bed", "--population_map", data / "populations.tsv"]
    found = candidates(tmp_path, "--vcf", data / "HGDP.vcf.gz", *flags)
    assert found.query("rank <= 2 and start < 108_897_145 <= end")["population"].tolist() == ["EastAsia"]
