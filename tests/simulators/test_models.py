"""The fixed models, against theory and against the same histories written another way."""

import json

import demes
import msprime
import numpy as np
import pytest
import stdpopsim
from scipy import stats

from coalforge import Haplotypes, simulators
from coalforge.core.errors import InputError
from coalforge.core.priors import Prior

PARAMETERS = {
    "MutRecRate": ["recombination_rate", "mutation_rate"],
    "recombination_rate": ["recombination_rate"],
    "YRI_CEU": ["N_A", "N_YRI", "N_CEU_initial", "N_CEU_final", "M", "Tp", "T"],
    "DroMel_CO_FR": ["N_ANC", "N_CO", "N_FR0", "N_FR1", "T", "m_CO_FR", "m_FR_CO"],
    "AraTha_2epoch": ["nu", "T"],
    "VariablePopulationSize": ["N_0", "N_1", "N_2", "recomb_rate"],
    "DependentVariablePopulationSize": [*(f"N_{i}" for i in range(21)), "recomb_rate"],
}


def build(name, **keys):
    return simulators.build({"class_name": name, "sequence_length": 500} | keys)


def rates(demography, lineages, times):
    return demography.debug().coalescence_rate_trajectory(times, lineages, double_step_validation=False)[0]


@pytest.mark.parametrize("name", PARAMETERS)
def test_contract(name):
    simulator = build(name)
    assert simulator.parameters == PARAMETERS[name]
    simulation = simulator.run(0, 5)
    assert Haplotypes.from_tree_sequence(simulation.data).sampling == simulator.sampling
    assert simulation.data.num_provenances == 0
    assert {"mutation_rate", "recombination_rate"} <= set(simulation.labels)
    for parameter, prior in simulator.all_priors.items():
        assert prior.low <= simulation.labels[parameter] <= prior.high
    assert simulator.run(0, 6).labels != simulation.labels

    twin = simulators.build(json.loads(json.dumps(simulator.as_config())))
    assert twin.as_config() == simulator.as_config()
    ts, theta = twin(5)
    assert ts.equals(simulation.data)
    assert theta.tolist() == [simulation.labels[parameter] for parameter in PARAMETERS[name]]


@pytest.mark.parametrize("name", [*PARAMETERS, "Constant", "HardSweep", "Island", "Sawtooth"])
def test_every_model_runs_under_the_smc(name):
    ts = build(name, approximate=True).run(0, 5).data
    assert all(tree.num_roots == 1 for tree in ts.trees())


@pytest.mark.parametrize("keys", [{"name": "Hotspots"}, {"name": "StdPopSim", "species": "EscCol", "pop_size": 100}])
def test_the_smc_is_refused_with_gene_conversion(keys):
    with pytest.raises(InputError, match="gene conversion.*Remove `approximate: true`"):
        build(**keys, samples={"pop": 4}, approximate=True, sequence_length=5000).run(0, 5)


@pytest.mark.parametrize("name", list(PARAMETERS)[2:])
def test_the_plotted_history_is_the_simulated_one(name):
    simulator = build(name)
    values = simulator.draw(np.random.default_rng(1))
    demography = simulator.build_demography(values)
    history = simulator.size_history({parameter: values[parameter] for parameter in simulator.parameters})
    assert list(history) == list(simulator.samples)
    for population, (times, sizes) in history.items():
        times = times + np.where(np.diff(times, append=np.inf) > 0, 1e-6, -1e-6)
        simulated = demography.debug().population_size_trajectory(times)
        column = np.full(len(times), demography[population].id)
        if name in ("YRI_CEU", "DroMel_CO_FR"):
            column[times > values["T"]] = demography["YRI" if name == "YRI_CEU" else "ANC"].id
        np.testing.assert_allclose(sizes, simulated[np.arange(len(times)), column], rtol=1e-6)


def test_diversity_is_4_n_mu():
    simulator = build("MutRecRate", sequence_length=20_000, pop_size=1000, mutation_rate=1e-6, recombination_rate=1e-7)
    diversity = [simulator.run(0, seed).data.diversity() for seed in range(100)]
    assert np.mean(diversity) == pytest.approx(4e-3, abs=3.5 * stats.sem(diversity))


def test_arabidopsis_is_stdpopsims_model():
    species = stdpopsim.get_species("AraTha")
    contig, theirs = species.get_contig(length=1000), species.get_demographic_model("African2Epoch_1H18").model
    ancestral, change = theirs.events[0].initial_size, theirs.events[0].time
    simulator = build("AraTha_2epoch", nu=theirs.populations[0].initial_size / ancestral, T=change / ancestral / 2)
    simulator.build_demography(simulator._fixed).assert_equivalent(theirs)
    assert simulator.mutation_rate == pytest.approx(contig.mutation_rate, rel=1e-9, abs=0)
    assert simulator.recombination_rate == pytest.approx(contig.recombination_map.mean_rate, rel=1e-9, abs=0)


def test_splits_coalesce_as_their_demes_graphs():
    humans = demes.Builder()
    humans.add_deme("YRI", epochs=[{"start_size": 700, "end_time": 1300}, {"start_size": 2000}])
    humans.add_deme("CEU", ancestors=["YRI"], start_time=1000, epochs=[{"start_size": 100, "end_size": 5000}])
    humans.add_migration(demes=["YRI", "CEU"], rate=2e-4)
    flies = demes.Builder()
    flies.add_deme("ANC", epochs=[{"start_size": 1e3, "end_time": 1000}])
    flies.add_deme("CO", ancestors=["ANC"], epochs=[{"start_size": 1e4}])
    flies.add_deme("FR", ancestors=["ANC"], epochs=[{"start_size": 1e2, "end_size": 1e5}])
    flies.add_migration(source="FR", dest="CO", rate=1e-3)
    flies.add_migration(source="CO", dest="FR", rate=1e-5)
    ours = [
        build("YRI_CEU", N_A=700, N_YRI=2000, N_CEU_initial=100, N_CEU_final=5000, M=2e-4, T=1000, Tp=300),
        build("DroMel_CO_FR", N_ANC=3, N_CO=4, N_FR0=2, N_FR1=5, T=3, m_CO_FR=-3, m_FR_CO=-5),
    ]
    times = np.linspace(0, 1600, 14)
    for simulator, builder in zip(ours, (humans, flies), strict=True):
        a, b = simulator.samples
        for lineages in ({a: 2}, {b: 2}, {a: 1, b: 1}):
            expected = rates(msprime.Demography.from_demes(builder.resolve()), lineages, times)
            found = rates(simulator.build_demography(simulator._fixed), lineages, times)
            np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_log10_keys_are_reported_in_natural_units():
    simulator = build("DroMel_CO_FR", N_CO=4, T={"uniform": [3, 4], "infer": False}, haploid=False)
    assert simulator.all_priors["m_CO_FR"] == Prior("log_uniform", 1e-8, 1e-3)
    assert simulator.all_priors["T"] == Prior("log_uniform", 1e3, 1e4, infer=False)
    simulation = simulator.run(0, 1)
    assert (simulation.labels["N_CO"], simulation.data.num_samples) == (10_000, 40)


def test_samples_keep_the_order_of_the_config():
    h = Haplotypes.from_tree_sequence(build("YRI_CEU", samples={"CEU": 2, "YRI": 3}).run(0, 1).data)
    assert h.populations == ("CEU",) * 4 + ("YRI",) * 6
    assert build("recombination_rate", samples={0: 3}).sampling.populations == {"pop_0": 3}


def test_epochs_start_as_documented():
    independent, dependent = build("VariablePopulationSize"), build("DependentVariablePopulationSize")
    assert independent.starts(independent._fixed) == [0, 3162, 100_000]
    starts = dependent.starts(dependent._fixed)
    assert starts[:4] + starts[-2:] == [0, 6, 16, 31, 80_951, 130_000]


def test_the_walk_is_reflected_so_each_size_stays_log_uniform():
    simulator, rng = build("DependentVariablePopulationSize", num_time_windows=6), np.random.default_rng(1)
    draws = [simulator.draw(rng) for _ in range(600)]
    sizes = np.log10([[draw[f"N_{i}"] for i in range(6)] for draw in draws])
    assert ((sizes > 2) & (sizes < 5)).all()
    assert 0.95 < np.abs(np.diff(sizes)).max() <= 1
    assert stats.kstest(sizes[:, -1], stats.uniform(2, 3).cdf).pvalue > 0.01


def test_a_uniform_prior_on_sizes_survives_storage():
    simulator = build("VariablePopulationSize", pop_sizes={"uniform": [100, 200]})
    assert simulators.build(simulator.as_config()).all_priors["N_2"] == Prior("uniform", 100, 200)


def test_beta_prior():
    prior = build("recombination_rate", mean_and_dispersion=[0.2, 0.1]).all_priors["recombination_rate"]
    assert prior.quantile(0.3) * 1e8 == pytest.approx(stats.beta(2, 8).ppf(0.3))


def test_min_snps_counts_what_it_rejects():
    keys = {"sequence_length": 5000, "maf": 0.2, "recomb_rate": 0}
    free, held = build("VariablePopulationSize", **keys), build("VariablePopulationSize", min_snps=3, **keys)
    rule = simulators.SnpRule(*json.loads(json.dumps(held.snp_rule)))
    outcomes = set()
    for seed in range(12):
        simulation = held.run(0, seed)
        frequencies = Haplotypes.from_tree_sequence(simulation.data).genotypes.mean(axis=1)
        assert ((frequencies > 0.21) & (frequencies < 0.79)).sum() >= 3
        first_passes = rule.accepts(Haplotypes.from_tree_sequence(free.run(0, seed).data))
        assert (simulation.labels["rejected"] == 0) == first_passes
        outcomes.add(first_passes)
    assert outcomes == {True, False}


def test_min_snps_gives_up(monkeypatch):
    monkeypatch.setattr("coalforge.simulators.base.MOST_DRAWS", 3)
    with pytest.raises(InputError, match="none of 3 draws had 400 SNPs"):
        build("VariablePopulationSize", min_snps=400).run(0, 1)


@pytest.mark.parametrize(
    ("name", "keys", "message"),
    [
        ("VariablePopulationSize", {"time_rate": 0.1}, "time_rate: it would have no effect"),
        ("VariablePopulationSize", {"max_time": 50}, "must rise"),
        ("DependentVariablePopulationSize", {"pop_sizes": 1000}, "two bounds"),
        ("DroMel_CO_FR", {"N_CO": 1e5}, "N_CO: this key is in log10"),
        ("DroMel_CO_FR", {"m_CO_FR": 0}, "m_CO_FR: this key is in log10"),
        ("YRI_CEU", {"samples": {"CUE": 3}}, "did you mean CEU"),
        ("MutRecRate", {"samples": {"a": 3, "b": 3}}, "one population"),
        ("MutRecRate", {"samples": {"my pop": 3}}, "letters, digits"),
        ("recombination_rate", {"recombination_rate": 1e-8, "mean_and_dispersion": [0.2, 0.1]}, "two bounds"),
    ],
)
def test_refusals(name, keys, message):
    with pytest.raises(InputError, match=message):
        build(name, **keys)
