import json
import os

import demes
import msprime
import numpy as np
import pytest

from coalforge import Haplotypes, simulators
from coalforge.core.errors import InputError
from coalforge.core.priors import Prior

SPLIT = """
time_units: generations
demes:
  - name: ANC
    epochs: [{start_size: 1e3, end_time: T}]
  - name: A
    ancestors: [ANC]
    epochs: [{start_size: [100, 200]}]
  - name: B
    ancestors: [ANC]
    epochs:
      - {start_size: {log_uniform: [10, 1e2]}, end_time: T / 2}
      - {end_size: 5000}
migrations:
  - {demes: [A, B], rate: {uniform: [0, 1e-3], infer: false}}
"""
ADMIXTURE = """
time_units: years
generation_time: 10
defaults: {epoch: {start_size: [1000, 2000]}}
demes:
  - {name: A, start_time: .inf}
  - {name: B, ancestors: [A], start_time: T + wait, epochs: [{start_size: &N [10, 20]}]}
  - {name: C, ancestors: [A, B], proportions: [f, 1 - f], start_time: T, epochs: [{start_size: *N}]}
pulses:
  - {sources: [A], dest: B, time: [10, 20], proportions: [[0.1, 0.2]]}
"""


@pytest.fixture
def build(tmp_path):
    def make(text, **keys):
        (tmp_path / "model.yaml").write_text(text)
        block = {"class_name": "Demes", "demography": tmp_path / "model.yaml", "samples": {"B": 2, "A": 3}}
        block |= {"sequence_length": 1000, "mutation_rate": 1e-6, "recombination_rate": 1e-8}
        return simulators.build(block | {"priors": {"T": [100, 1000]}} | keys)

    return make


def test_a_draw_is_the_file_with_its_values_written_in(build):
    simulator = build(SPLIT)
    assert simulator.parameters == ["T", "A_start_size", "B_epoch1_start_size"]
    assert simulator.all_priors["migration_A_B_rate"] == Prior("uniform", 0, 1e-3, infer=False)
    simulation = simulator.run(0, 3)
    drawn = simulation.labels
    builder = demes.Builder()
    builder.add_deme("ANC", epochs=[{"start_size": 1000, "end_time": drawn["T"]}])
    builder.add_deme("A", ancestors=["ANC"], epochs=[{"start_size": drawn["A_start_size"]}])
    small = {"start_size": drawn["B_epoch1_start_size"], "end_time": drawn["T"] / 2}
    builder.add_deme("B", ancestors=["ANC"], epochs=[small, {"end_size": 5000}])
    builder.add_migration(demes=["A", "B"], rate=drawn["migration_A_B_rate"])
    simulator.build_demography(drawn).assert_equal(msprime.Demography.from_demes(builder.resolve()))
    assert Haplotypes.from_tree_sequence(simulation.data).populations == ("B",) * 4 + ("A",) * 6

    twin = simulators.build(json.loads(json.dumps(simulator.as_config(), default=os.fspath)))
    assert twin.run(0, 3).data.equals(simulation.data)


def test_size_history_follows_a_deme_into_its_ancestor(build):
    history = build(SPLIT).size_history({"T": 400, "A_start_size": 150, "B_epoch1_start_size": 50})
    np.testing.assert_allclose(np.interp([0, 100, 300, 500], *history["B"]), [5000, 500, 50, 1000])
    np.testing.assert_allclose(np.interp([0, 399, 401], *history["A"]), [150, 150, 1000])


def test_years_admixture_defaults_and_aliases(build):
    simulator = build(ADMIXTURE, samples={"C": 2}, haploid=True, priors={"T": 500, "wait": [1, 900], "f": [0.1, 0.4]})
    assert simulator.parameters == [
        *("wait", "f", "defaults_epoch_start_size", "B_start_size", "pulse_A_B_time", "pulse_A_B_proportion")
    ]
    simulation = simulator.run(0, 1)
    assert (simulation.labels["T"], simulation.data.num_samples) == (500, 2)
    history = simulator.size_history({"wait": 300, "f": 0.3, "B_start_size": 12, "defaults_epoch_start_size": 1500})
    np.testing.assert_allclose(np.interp([10, 79, 81], *history["C"]), [12, 12, 1500])


def test_a_file_with_no_prior_gives_the_diversity_of_theory(build):
    text = "time_units: generations\ndemes: [{name: A, epochs: [{start_size: 1000}]}]"
    simulator = build(text, samples={"A": 4}, priors={}, recombination_rate=2e-6)
    assert np.mean([simulator.run(0, seed).data.diversity() for seed in range(200)]) == pytest.approx(4e-3, rel=0.13)
    assert simulator.size_history({}) == {}


@pytest.mark.parametrize(
    ("old", "new", "keys", "message"),
    [
        ("T / 2", "[50, 101]", {}, "(?s)model at T = 100, .*B_epoch1_end_time = 101.*as a sum"),
        ("[100, 200]", "{normal: [100, 50]}", {}, "(?s)start_size.*A_start_size = -"),
        ("[100, 200]", "[200, 100]", {}, "A_start_size: a prior's bounds must rise"),
        ("T / 2", "t / 2", {}, "unknown name 't'; did you mean T"),
        ("T / 2", "'1,000'", {}, "expected a number, a prior"),
        ("T / 2", "'abs(T)'", {}, "expected a number, a prior"),
        ("end_size", "endsize", {}, "endsize"),
        ("ancestors: [ANC]", "ancestors: [X]", {}, "'X'"),
        ("end_size: 5000", "end_size: 5000, selfing_rate: 0.9", {}, "B has selfing"),
        ("end_size: 5000", "end_size: 5000, size_function: linear", {}, "msprime cannot"),
        ("migrations:", "  - {name: D, epochs: [{start_size: 1}]}\nmigrations:", {}, "ANC, D would never coalesce"),
        ("demes:\n", "deems:\n", {}, "expected a demes model"),
        ("time_units: generations", "", {}, "time_units"),
        ("", "", {"priors": {"T": 100, "N": [1, 2]}}, "never uses N"),
        ("", "", {"priors": {"T": 100, "mutation_rate": 1}}, "cannot be a name"),
        ("", "", {"samples": {"a": 2}}, "did you mean A"),
    ],
)
def test_bad_models_are_refused_when_the_config_is_read(build, old, new, keys, message):
    with pytest.raises(InputError, match=message):
        build(SPLIT.replace(old, new, 1), **keys)


def test_islands_joined_by_migration_need_no_ancestor(build):
    text = """
    time_units: generations
    defaults: {epoch: {start_size: 100}}
    demes: [{name: A}, {name: B}]
    migrations: [{source: A, dest: B, rate: 0.01}]
    """
    assert build(text, priors={}).run(0, 1).data.first().num_roots == 1
