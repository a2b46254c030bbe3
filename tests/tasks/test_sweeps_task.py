"""The sweeps task from a config to its results."""

import shutil

import numpy as np
import pandas as pd
import pytest

import coalforge
from coalforge import simulators
from coalforge.core import seeds
from coalforge.core.errors import InputError
from coalforge.core.files import read_json
from coalforge.datasets.split import DatasetSettings
from coalforge.io.yaml import load_yaml
from coalforge.pipeline.config import merged
from coalforge.tasks.inference import restore
from coalforge.tasks.sweeps.regions import read_regions
from coalforge.tasks.tables import read_table
from workflows import REPOSITORY, run_in_process

VCF = REPOSITORY / "config/data/sweep_demo.vcf.gz"
SHORT_VCF = REPOSITORY / "config/data/quick_start.vcf.gz"
SWEPT_SITE = 1_800_000
EASY = {
    "name": "easy",
    "task": "sweeps",
    "simulator": {
        "class_name": "Sweeps",
        "samples": {"CEU": 10},
        "sequence_length": 300_000,
        "demography": str(REPOSITORY / "config/sweeps/histories/CEU.yml"),
        "mutation_rate": 1.25e-8,
        "recombination_rate": 5e-9,
        "age": [0, 300],
        "soft_fraction": 0,
        "end_frequency": [0.85, 1],
    },
    "processor": {"class_name": "sweep_statistics", "stats": "pi,tajima_d,h12", "windows": 60_000, "step": 60_000},
    "dataset": {"n_simulations": 160, "train_ratio": 0.75, "validation_ratio": 0.3},
    "training": {"max_epochs": 12, "batch_size": 16},
    "prediction": {"vcf": str(VCF), "step": 50_000, "call_threshold": 0.7},
}
UNKNOWN = EASY | {"simulator": {key: value for key, value in EASY["simulator"].items() if key != "demography"}}
SHRUNK = {
    "simulator": {"sequence_length": 200_000, "recombination_rate": 1e-9, "mutation_rate": 5e-9, "age": [0, 100]},
    "dataset": {"n_simulations": 24, "train_ratio": 0.7, "validation_ratio": 0.4},
    "training": {"max_epochs": 2},
}
NETWORK = """
import math
from torch import nn

class Own(nn.Sequential):
    def __init__(self, input_shape):
        super().__init__(nn.Flatten(), nn.Linear(math.prod(input_shape), 4))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Its store is shared, so each set of simulations is made once."""
    path = tmp_path_factory.mktemp("sweeps")
    shutil.copytree(REPOSITORY / "config", path / "config")
    return path


@pytest.fixture(scope="module")
def results(folder):
    return run_in_process(EASY, folder)


def test_easy_sweeps_are_learnt(results):
    metrics = read_json(results / "metrics.json")
    assert min(metrics["auc"], metrics["accuracy"]) > 0.85
    assert metrics["tpr_at_1pct_fpr"] > 0.5
    assert {"hard", "young"} <= set(metrics["kinds"]) and "soft" not in metrics["kinds"]


def test_training_loci_set_the_scale_and_validation_loci_the_null(results):
    model, dataset = restore(results / "model"), DatasetSettings.parse(EASY["dataset"])
    seed, simulator = model.card.seed, simulators.build(EASY["simulator"])
    neutral = {"train": [], "validation": [], "test": []}
    for number in range(0, dataset.n_simulations, 2):
        neutral[dataset.split(seed, f"Sweeps/{number}")].append(number)
    assert len(model.card.fitted["neutral_log_odds"]) == len(neutral["validation"])

    loci = (simulator.run(n, seeds.derive(seed, "simulation", f"Sweeps/{n}")).data for n in neutral["train"])
    stored = (model.processor.store(coalforge.Haplotypes.from_tree_sequence(ts)) for ts in loci)
    scores = np.array([model.processor.features(locus, model.tables) for locus in stored])
    np.testing.assert_allclose(scores.mean(axis=0), 0, atol=1e-4)


def test_the_sweep_of_the_demonstration_is_the_top_region(results):
    loci, top = read_table(results / "predictions.tsv"), read_regions(results / "regions.bed").iloc[0]
    assert loci["p_sweep"].notna().equals(loci["status"] == "ok")
    assert loci.loc[loci["chrom"] != "chr2", "p_sweep"].median() < 0.3
    assert top["chrom"] == "chr2" and abs(top["peak"] - SWEPT_SITE) < 400_000
    assert top["p_sweep"] == loci["p_sweep"].max()
    behind = read_table(results / "region_statistics.tsv").query("rank == 1").set_index("centre")
    assert behind.loc[top["peak"], "pi"] < -1


def test_the_report_has_the_figures(results):
    drawn = {path.stem for path in (results / "figures").glob("*.png")}
    assert drawn >= {"p_sweep", "region_statistics", "roc_and_calibration", "power"}


def test_a_saved_model_predicts_the_same(results):
    again = coalforge.load_model(results / "model").predict(**EASY["prediction"])
    pd.testing.assert_frame_equal(again, read_table(results / "predictions.tsv"))


def test_no_call_gives_a_header_alone_and_candidates(results, tmp_path):
    coalforge.load_model(results / "model").predict(VCF, out=tmp_path / "p.tsv", step=300_000, call_threshold=1)
    header = (tmp_path / "regions.bed").read_text()
    assert header.startswith("#chrom\tstart\tend\t") and header.count("\n") == 1
    assert (tmp_path / "candidates.bed").read_text().startswith(header + "chr2")


def test_a_genome_with_no_history_gets_a_fit_a_null_and_a_table(folder):
    (folder / "genes.bed").write_text("chr2\t1790000\t1810000\tTARGET\nchr1\t0\t10\tOTHER\n")
    calls = {"call_threshold": None, "fdr": 0.25, "null_copies": 5, "genes": "genes.bed"}
    results = run_in_process(merged(UNKNOWN, {"name": "fitted", "prediction": calls}), folder)
    (_, top), *others = read_regions(results / "regions.bed").iterrows()
    # Against five copies, a neutral peak is often called beside it by chance.
    assert (top["chrom"], top["genes"]) == ("chr2", "TARGET") and len(others) <= 3
    assert all(other["p_sweep"] < 0.9 < top["p_sweep"] for _, other in others)
    assert top["q_value"] < 0.21 and top["false_positive_rate"] < 0.002
    assert top["s_q05"] < 0.02 < top["s_q95"] and top["age_q05"] < 200 < top["age_q95"] and top["p_soft"] == 0
    assert len(top["favoured_sites"].split(",")) == 10
    candidates = read_regions(results / "candidates.bed")
    assert len(candidates) > 10 and candidates["q_value"].is_monotonic_increasing
    population, fit = read_json(results / "population.json"), read_json(results / "fit.json")
    assert len({str(history) for history in population["simulator"]["demography"]}) > 20
    assert np.median(population["blocks"]["mutation_rate"]) == pytest.approx(1.25e-8, rel=0.2)
    assert not fit["mismatch"] and fit["calls"]["by"] == "simulations"
    page = (results / "report.html").read_text()
    assert page.index("TARGET") < page.rindex("No mismatch") and "cannot fall below 0.2" in page


def test_a_short_region_gets_its_own_p_value_from_a_stored_model(results, tmp_path):
    (tmp_path / "some.bed").write_text("".join(f"chr2\t{x}\t{x + 300_000}\n" for x in (100_000, 1_700_000)))
    keys = {"windows": tmp_path / "some.bed", "null_copies": 19}
    coalforge.load_model(results / "model").predict(VCF, out=tmp_path / "p.tsv", **keys)
    swept, neutral = read_regions(tmp_path / "candidates.bed")["q_value"]
    assert swept == 1 / 20 and neutral > 0.2
    assert read_regions(tmp_path / "regions.bed")["locus_start"].tolist() == [1_700_000]


def test_a_locus_scores_the_same_from_either_end(results):
    estimator = coalforge.load_model(results / "model")._estimator.requires_grad_(False)
    x = np.random.default_rng(1).normal(size=(1, 5, 3)).astype(np.float32)
    forward, backward, other = estimator.log_odds([x, x[:, ::-1], -x])
    assert forward == pytest.approx(backward, abs=1e-5) != other


def test_a_genomes_own_tables_give_other_scores_and_a_short_region_is_refused(results, tmp_path):
    model, usual = coalforge.load_model(results / "model"), read_table(results / "predictions.tsv")
    own = model.predict(**EASY["prediction"], normalise_with="vcf")
    assert own["p_sweep"].corr(usual["p_sweep"]) > 0.7
    assert (own["p_sweep"] - usual["p_sweep"]).abs().max() > 0.01
    pd.testing.assert_frame_equal(model.predict(**EASY["prediction"]), usual)
    (tmp_path / "one.bed").write_text("chr2\t1600000\t1900000\n")
    with pytest.raises(InputError, match="cover 300,000 bases.*normalise_with: model"):
        model.predict(VCF, windows=tmp_path / "one.bed", normalise_with="vcf")


def test_adaptation_keeps_no_epoch_of_the_ramp_and_holds_prediction_to_its_tables(folder, tmp_path):
    adapted = {"training": {"max_epochs": 4, "patience": 1, "domain_adaptation": {"ramp_epochs": 4}}}
    run = run_in_process(merged(EASY, adapted), folder, report=False)
    for part in ("train", "summarise"):
        shutil.copytree(run[part], tmp_path, dirs_exist_ok=True)
    model = coalforge.load_model(tmp_path)
    assert model.card.history["best_epoch"] == 3
    with pytest.raises(InputError, match="adapted with `normalise_with: model`"):
        model.predict(VCF, step=300_000, normalise_with="vcf")


@pytest.mark.parametrize("processor", [EASY["processor"], {"class_name": "sorted_haplotypes", "n_windows": 2}])
def test_a_users_network_reads_either_layout(folder, processor):
    (folder / "own.py").write_text(NETWORK)
    own = {"plugins": ["own.py"], "embedding_network": {"class_name": "Own"}, "prediction": None}
    run = run_in_process({**EASY, **own, "processor": processor}, folder, report=False)
    assert read_json(run["evaluate"] / "metrics.json")["auc"] > 0.7


@pytest.mark.parametrize("path", sorted((REPOSITORY / "config/sweeps").glob("*.yaml")), ids=lambda path: path.stem)
def test_a_shipped_config_runs_shrunk(folder, path):
    config = merged(load_yaml(path), SHRUNK)
    if path.stem in ("drosophila", "selfing"):
        del config["simulator"]["sequence_length"]  # it follows from the diversity
    if "domain_adaptation" in config["training"]:
        config["training"]["domain_adaptation"]["ramp_epochs"] = 2
    if "prediction" in config:
        config["prediction"] |= {"step": 1_000_000, "call_threshold": 0.9}
    run = run_in_process(config, folder, report=False)
    test = read_table(run["evaluate"] / "test_predictions.tsv")
    assert set(test["sweep"]) == {0, 1} and test["p_sweep"].between(0, 1).all()
    if "prediction" in config:
        assert read_table(run["predict"] / "predictions.tsv")["p_sweep"].count() >= 6


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"simulator": EASY["simulator"] | {"sweep_fraction": 1}}, "needs both classes"),
        (merged(UNKNOWN, {"simulator": {"demography": "fit"}}) | {"prediction": None}, "to the VCF under `prediction`"),
        (merged(EASY, {"simulator": {"demography": {"from": "config/config.yaml"}}}), "fits no history"),
        (
            merged(EASY, {"simulator": {"demography": {"from": "config/demography/demo.yaml"}}}),
            "must name a deme",
        ),
        (merged(UNKNOWN, {"prediction": {"vcf": SHORT_VCF}}), "only to 5 Mb or more.*spans 2.4 Mb"),
        ({"training": {"max_epochs": 5, "domain_adaptation": {}}}, "ramp_epochs is 30, and max_epochs only 5"),
        ({"training": {"domain_adaptation": {}}, "prediction": None}, "learn from your VCF"),
        ({"dataset": {"n_simulations": 160, "validation_ratio": 0.01}}, "of the validation split are"),
        (
            {"processor": {"class_name": "sorted_haplotypes"}, "prediction": {"vcf": VCF, "normalise_with": "vcf"}},
            "normalises nothing",
        ),
        (
            {"simulator": {"class_name": "MutRecRate", "pop_size": 100, "sequence_length": 60_000}, "prediction": None}
            | {"dataset": SHRUNK["dataset"]},
            "needs the label `sweep`",
        ),
    ],
)
def test_what_cannot_be_classified_is_refused(folder, changes, message):
    with pytest.raises(InputError, match=message):
        run_in_process(EASY | changes, folder, report=False)
