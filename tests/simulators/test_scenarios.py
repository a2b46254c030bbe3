import json

import pytest

from coalforge import Haplotypes, simulators
from coalforge.core import plugins
from coalforge.core.errors import InputError
from coalforge.core.priors import Prior

ONE = {"class_name": "MutRecRate", "samples": {"pop": 4}, "sequence_length": 500, "recombination_rate": 0}
TWO = {"class_name": "YRI_CEU", "samples": {"YRI": 3, "CEU": 1}, "sequence_length": 500, "mutation_rate": [0, 1e-8]}
TWO |= dict.fromkeys(["N_A", "N_YRI", "N_CEU_initial", "N_CEU_final", "T", "Tp"], 100) | {"M": 0}
PLUGIN = """
import msprime
from coalforge import simulators

class Mine(simulators.BaseSimulator):
    default_config = {"samples": {0: 4}, "sequence_length": 500, "mutation_rate": [1e-9, 1e-7]}

    def simulate(self, values, rng):
        return msprime.sim_ancestry(self.samples, sequence_length=500, random_seed=rng.integers(1, 99))
"""


def mix(pooled=False, **blocks):
    return simulators.build({"class_name": "Scenarios", "scenarios": blocks, "pooled": pooled})


def stored(simulator):
    return simulators.build(json.loads(json.dumps(simulator.as_config())))


def counts(simulator, total=None):
    return {scenario.name: scenario.n_simulations for scenario in simulator.scenarios(total)}


def test_a_grid_makes_one_scenario_of_each_combination():
    base = {"class_name": "MutRecRate", "samples": {"pop": 4}, "sequence_length": 500, "n_simulations": "1e1"}
    rates = [{"mutation_rate": 1e-8, "recombination_rate": 5e-8}, {"mutation_rate": 5e-8, "recombination_rate": 0}]
    mixture = mix(g=base | {"grid": {"pop_size": [1e4, 200], "rates": rates}})
    assert counts(mixture) == {
        f"g/pop_size={size},{pair}": 10
        for size in (10000, 200)
        for pair in ("mutation_rate=1e-08,recombination_rate=5e-08", "mutation_rate=5e-08,recombination_rate=0")
    }
    labels = stored(mixture.scenarios(None)[-1].simulator).run(0, 1).labels
    assert (labels["pop_size"], labels["mutation_rate"], labels["recombination_rate"]) == (200, 5e-8, 0)
    assert stored(mixture).as_config() == mixture.as_config()
    assert counts(stored(mixture)) == counts(mixture)


def test_a_total_scales_the_counts():
    mixture = mix(a=ONE | {"n_simulations": 900}, b=ONE | {"n_simulations": 99}, c=ONE | {"n_simulations": 1})
    assert counts(mixture, 2000) == {"a": 1800, "b": 198, "c": 2}
    assert sum(counts(mixture, 37).values()) == 37
    assert counts(mixture, 2) == {"a": 1, "b": 1, "c": 1}


def test_calling_a_mixture_draws_in_proportion():
    mixture = mix(a=ONE | {"n_simulations": 3, "pop_size": 1}, b=ONE | {"n_simulations": 1, "pop_size": 2})
    assert 15 <= sum(mixture.run(0, seed).labels["pop_size"] == 2 for seed in range(100)) <= 35


def test_pooling_joins_other_populations_and_plugins(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    with plugins.using([tmp_path / "mine.py"]):
        mixture = mix(pooled=True, a=ONE, b=TWO, c={"class_name": "Mine"})
        rebuilt = [stored(scenario.simulator) for scenario in mixture.scenarios(3)]
    assert mixture.all_priors == {"mutation_rate": Prior("uniform", 0, 1e-7)}
    assert [type(simulator.components[-1]).__name__ for simulator in rebuilt] == ["MutRecRate", "YRI_CEU", "Mine"]
    for simulator in rebuilt:
        assert Haplotypes.from_tree_sequence(simulator.run(0, 1).data).sampling == mixture.sampling


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (TWO, "a and b differ in samples.*pooled: true"),
        (ONE | {"sequence_length": 9}, "differ in sequence_length: 500 and 9"),
        (ONE | {"pop_size": [1, 2]}, "differ in inferred parameters"),
        (ONE | {"popsize": 1}, "scenarios.b: unknown MutRecRate key 'popsize'"),
        (5, "scenarios.b: expected a valid dictionary"),
        (ONE | {"n_simulations": 0}, "scenarios.b: n_simulations"),
        (ONE | {"grid": {"pop_size": 5}}, "a list of values"),
        (ONE | {"grid": {"pop_size": [5, 5.0]}}, "two scenarios would be named b/pop_size=5"),
        (ONE | {"grid": {"recombination_rate": [0, 1e-8]}}, "recombination_rate is set twice"),
    ],
)
def test_refusals(other, message):
    with pytest.raises(InputError, match=message):
        mix(a=ONE, b=other)


def test_a_name_cannot_leave_its_folder():
    with pytest.raises(InputError, match="also a folder's"):
        mix(**{"a/../../b": ONE})
