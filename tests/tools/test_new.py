import shutil

import numpy as np
import pytest

from coalforge import InputError
from coalforge.cli import main
from coalforge.io.genetic_map import read_genetic_map
from coalforge.io.yaml import load_yaml
from coalforge.pipeline.config import read_experiment
from coalforge.pipeline.plan import Plan
from coalforge.pipeline.stages.preprocess import simulations_of
from coalforge.pipeline.store import Store
from coalforge.tools.new import facts, write_config
from vcf_files import own_vcf, simulate, write
from workflows import REPOSITORY, make, planned, run_snakemake

FIELD = {"vcf": "my data.vcf.gz", "population_map": "samples.tsv"}
ANSWERS = {"accessible": "all", "mutation_rate": "1e-8"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(REPOSITORY / "config/data/field_study.vcf.gz", FIELD["vcf"])
    shutil.copy(REPOSITORY / "config/data/field_study.populations.tsv", FIELD["population_map"])


def test_all_questions_come_at_once_and_nothing_is_written(tmp_path):
    with pytest.raises(InputError, match=r"(?s)--accessible all.*--population coast.*--mutation_rate 1.25e-8"):
        write_config("history", FIELD, tmp_path / "a.yaml")
    assert not list(tmp_path.glob("*.yaml"))


def test_a_split_has_priors_around_the_true_sizes_whatever_the_populations_are_called(tmp_path, capsys):
    names = (tmp_path / "samples.tsv").read_text().replace("coast", "NO").replace("inland", "1: {x} #")
    write(tmp_path / "samples.tsv", names)
    flags = [part for name, value in (FIELD | ANSWERS).items() for part in (f"--{name}", value)]
    assert main(["new", "split", *flags, "--out", "configs/a b.yaml"]) == 0
    assert "coalforge run 'configs/a b.yaml'" in capsys.readouterr().out
    experiment = read_experiment(tmp_path / "configs/a b.yaml")
    assert sorted(experiment.prediction.population.values()) == ["1: {x} #", "NO"]
    priors = load_yaml(tmp_path / "configs/a b.yaml")["simulator"]["scenarios"]["migration"]["priors"]
    for name, truth in {"N_first": 40_000, "N_second": 15_000, "N_ancestor": 40_000, "T": 5000}.items():
        low, high = priors[name]["log_uniform"]
        assert 10 * low < truth < high / 10
    assert main(["new", "split", *flags, "--out", "configs/a b.yaml"]) == 1
    assert "exists" in capsys.readouterr().err


def test_the_simulations_get_the_files_flaws_and_history(tmp_path):
    write_config("recombination", FIELD | ANSWERS | {"population": "coast"}, tmp_path / "a.yaml")
    experiment = read_experiment(tmp_path / "a.yaml")
    assert experiment.observation.missing_rate == pytest.approx(0.12, abs=0.011)
    assert 1 < experiment.observation.min_maf * experiment.sampling.n_haplotypes < 2
    [fit] = simulations_of(Plan(experiment, Store()), *experiment.scenarios).reads
    assert fit.name() == "fit_history"
    history = tmp_path / "a.history.yaml"
    write(history, history.read_text().replace("accessible: all", "callable_bases: unknown"))
    with pytest.raises(InputError, match="is relative"):
        simulations_of(Plan(experiment, Store()), *experiment.scenarios)


def test_missing_calls_are_counted_at_the_sites_that_the_model_reads(tmp_path, outside):
    files = {"vcf": "a_gambiae.vcf.gz", "population_map": "a_gambiae.populations.tsv"}
    given = {key: str(outside(f"data/nonhuman/{name}")) for key, name in files.items()}
    write_config("recombination", given | ANSWERS | {"population": "BFS"}, tmp_path / "a.yaml")
    assert read_experiment(tmp_path / "a.yaml").observation.missing_rate == 0.11


@pytest.mark.parametrize(("length", "cost"), [(",length=3000000000", "roughly 83 min"), ("", "at least")])
def test_the_cost_is_of_the_whole_genome_where_only_its_start_is_measured(tmp_path, monkeypatch, length, cost):
    monkeypatch.setattr(facts, "MOST_BYTES", 0)
    monkeypatch.setattr(facts, "MOST_CALLS", 1)
    text = own_vcf(simulate(length=1_300_000, rate=2e-8)).replace(",length=1300000", length)
    write(tmp_path / "a.vcf", text)
    assert f"needs {cost} " in write_config("sweeps", {"vcf": "a.vcf", "demography": "10000"}, tmp_path / "a.yaml")


@pytest.mark.parametrize(
    ("kind", "more", "problem"),
    [
        ("sweeps", {}, "a history needs 5 Mb"),
        ("sweeps", {"demography": "40000"}, "the model's loci have 1,200,000"),
        ("history", {"fdr": "0.05"}, "of no use to `history`"),
        ("history", {"mutation_rate": "1.25"}, "per base and generation"),
        ("split", {}, "needs two populations"),
        ("recombination", {"accessible": "0.5", "callable_bases": "unknown"}, "of no use"),
    ],
)
def test_what_cannot_work_is_refused(tmp_path, kind, more, problem):
    with pytest.raises(InputError, match=problem):
        write_config(kind, FIELD | ANSWERS | {"population": "coast"} | more, tmp_path / "a.yaml")


def test_a_map_is_made_and_serves_another_experiment(tmp_path):
    write(tmp_path / "a.vcf", own_vcf(simulate(samples=6, length=100_000, rate=4e-8)))
    write_config("recombination", {"vcf": "a.vcf", "mutation_rate": "4e-8"}, tmp_path / "map.yaml")
    text = (tmp_path / "map.yaml").read_text()
    write(tmp_path / "map.yaml", text.replace("8000", "60").replace("max_epochs: 30", "max_epochs: 1"))
    config = {
        "name": "sweeps",
        "task": "sweeps",
        "simulator": {"class_name": "Sweeps", "samples": {"pop": 6}, "sequence_length": 50_000, "demography": 1000},
        "processor": {"class_name": "sweep_statistics", "windows": [10_000], "step": 10_000},
        "dataset": {"n_simulations": 30},
        "prediction": {"vcf": "a.vcf", "recombination_map": {"from": "map.yaml"}},
    }
    store = Store()
    [(features, _)] = planned(config, store).results["train"].features
    simulate_stage = features.reads[0]
    [path] = simulate_stage.simulator["recombination_map"]
    make(store, simulate_stage.pieces(0, 30)[0].path)
    assert 0 < np.ptp(read_genetic_map(path).centimorgans("1", [20_000, 80_000])) < 2
    [fitted] = store.root.glob("fit_history/*/result/fitted.yaml")
    assert any(str(fitted.relative_to(store.root)) in own.read_text() for own in store.root.glob("simulate/*/*.json"))
    assert "rule simulate_null" in run_snakemake(config, tmp_path, "-n")
    write(tmp_path / "map.yaml", text.replace("recombination_summaries", "tskit_sfs"))
    with pytest.raises(InputError, match="makes no map"):
        planned(config)
