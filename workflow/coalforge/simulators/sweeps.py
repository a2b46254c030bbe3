"""Neutral loci, and loci with a hard, soft, incomplete or old sweep, in one population of changing size."""

import math
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from coalforge.core import seeds
from coalforge.core.errors import InputError, located
from coalforge.core.parts import plain
from coalforge.core.priors import Prior, Rate, Time, parse_prior, within
from coalforge.core.settings import Count, NonNegative, Share, key
from coalforge.io.paths import MAP_NAME, find_files
from coalforge.simulators import cost, landscape, selfing
from coalforge.simulators.base import BaseSimulator, Given, Samples, Simulation
from coalforge.simulators.coalescent import APPROXIMATE, ancestry_model
from coalforge.simulators.landscape import MapSlices, Shape
from coalforge.simulators.size_history import SizeHistory, catalogue_model
from coalforge.simulators.sweep_demography import Demography, catalogue_name, histories_of, is_fitted
from coalforge.simulators.sweep_phase import Sweep, add_sweep

if TYPE_CHECKING:
    import msprime
    import tskit

_OF_A_SWEEP = ("s", "age", "start_frequency", "end_frequency", "position")
# The default priors, for another mean.
_PRIORS_AROUND = {
    "mutation_rate": lambda rate: Prior("uniform", 0.4 * rate, 1.6 * rate),
    "recombination_rate": lambda rate: Prior("exponential", rate / 10, 10 * rate, (rate,)),
}
HUMAN_DIVERSITY = 1e-3
_SCALES = (1, 5, 10, 20, 50, 100)
Maps = Annotated[list[Path], BeforeValidator(lambda given: find_files(given, MAP_NAME, "map"))]
AboveZero = Annotated[float | Prior, within(0, 1, open_low=True)]


class Sweeps(BaseSimulator):
    """Neutral loci and loci with one selective sweep, in a population whose size may change.

    The sweep is a structured coalescent on a random trajectory of the allele; msprime simulates the rest.
    The selected site itself is not among the sites. The label `sweep` is 0 or 1, and a hard sweep has a
    `start_frequency` of 0. A posterior infers a key only if every locus uses its prior: `s`, `age` and
    `position` need `sweep_fraction: 1`, `start_frequency` also `soft_fraction: 1`, and `end_frequency`
    also `fixed_fraction: 0`. Where a stdpopsim model was fitted with a rate of its own, the default prior of
    that rate is scaled to it. Without a `sequence_length`, a population with k times the diversity of humans gets
    loci that are k times shorter, and default sweeps that are k times weaker and older.
    """

    code_version = 3
    unwritten_defaults = (*BaseSimulator.unwritten_defaults, "mutation_profile")

    samples: Samples = key({"pop": 108}, "the population's name, and its number of individuals")
    sequence_length: Count = key(1_200_000, "bases")
    demography: Demography = key(
        10_000,
        "a diploid size; a demes file; a stdpopsim model, as HomSap/Africa_1T12; `fit`; `{from: history.yaml}`; or a "
        "list of `{starts, sizes}`, of which each locus draws one",
    )
    mutation_rate: Rate = key([5e-9, 2e-8], "per base and generation")
    recombination_rate: Rate = key({"exponential": 1e-8, "bounds": [1e-9, 1e-7]}, "per base and generation")
    sweep_fraction: Share = key(0.5, "the share of loci that have a sweep")
    s: AboveZero = key([0.01, 0.05], "the selection coefficient: fitnesses are 1, 1 + s and 1 + 2s")
    age: Time = key([0, 5000], "generations since the sweep ended")
    soft_fraction: Share = key(0.5, "the share of sweeps that start from standing variation, and not from one copy")
    start_frequency: Rate = key([0, 0.1], "the frequency at which selection starts in a soft sweep")
    fixed_fraction: Share = key(0.1, "the share of sweeps that reach fixation")
    end_frequency: AboveZero = key([0.5, 1], "the frequency at which the other sweeps end")
    position: Rate = key(0.5, "the selected site, as a share of the locus's length")
    hotspots: Literal["generic", "flat"] = key("generic", "`generic` draws them where no fine map gives them")
    recombination_map: Maps | None = key(
        None, "each locus takes the shape of a random slice; by default the VCF's, unless `hotspots` is `flat`"
    )
    mutation_spread: Annotated[NonNegative, Field(le=3)] = key(
        0.3, "the standard deviation of the log of the mutation rate, among blocks of about 50 kb"
    )
    mutation_profile: Annotated[list[NonNegative], Field(min_length=1)] | None = key(
        None,
        "in place of that: factors of the rate in windows of a twelfth of a locus, of which each locus takes a slice. "
        "A fitted history brings the genome's own, unless you give `mutation_spread`",
    )
    ploidy: Annotated[Count, Field(le=2)] = key(2, "1 takes one haplotype from each individual: haploids, inbred lines")
    selfing_rate: Share = key(0, "the share of offspring that are selfed; sizes stay effective ones")
    approximate: bool = key(False, APPROXIMATE)

    def __init__(self, config: Mapping[str, Any] | None = None, default: Mapping[str, Any] | None = None):
        super().__init__(config, default)
        if model_name := catalogue_name(self.demography):
            model = catalogue_model(model_name)
            rates = {name: getattr(model, name) for name in _PRIORS_AROUND}
            self._change_defaults(config, {name: _PRIORS_AROUND[name](rate) for name, rate in rates.items() if rate})
        if self._is_default(config, "sequence_length") and not is_fitted(self.demography):
            self._change_defaults(config, scaled_defaults(self._diversity()))
        if self.recombination_map and all(map(Path.exists, self.recombination_map)):
            with located("recombination_map"):
                self._slices.require(self.sequence_length)

    def _is_default(self, config: Mapping[str, Any] | None, name: str) -> bool:
        return name not in (config or {}) and plain(self._keys[name]) == Sweeps.default_config[name]

    def _change_defaults(self, config: Mapping[str, Any] | None, values: Mapping[str, Any]) -> None:
        for name, value in values.items():
            if self._is_default(config, name):
                vars(self)[name] = self._keys[name] = value

    def _check(self) -> None:
        if len(self.samples) != 1:
            raise InputError(f"samples: sweeps are simulated in one population, found {', '.join(self.samples)}")
        if self.sampling.n_haplotypes < 2:
            raise InputError("samples: at least two haplotypes are needed")
        start = self.start_frequency.high if isinstance(self.start_frequency, Prior) else self.start_frequency
        end = self.end_frequency.low if isinstance(self.end_frequency, Prior) else self.end_frequency
        end = 1 if self.fixed_fraction == 1 else end
        if self.soft_fraction > 0 and start >= end:
            raise InputError(
                f"start_frequency reaches {start:g} and end_frequency can be {end:g}; a sweep must end above its start"
            )
        with located("demography"):
            self.histories = histories_of(self.demography, self._population)

    @property
    def _population(self) -> str:
        return next(iter(self.samples))

    def _history(self, values: Mapping[str, Any]) -> SizeHistory:
        if is_fitted(self.demography):
            raise InputError("demography: only the `sweeps` task fits a history. Give a size, a demes file or a model")
        if not self.histories:
            return SizeHistory.constant(values["demography"])
        return self.histories[values.get("history", 0)]

    @cached_property
    def _slices(self) -> MapSlices:
        assert self.recombination_map is not None
        return MapSlices(self.recombination_map)

    @property
    def has_hotspots(self) -> bool:
        return self.hotspots == "generic" or self.recombination_map is not None

    def _diversity(self) -> float:
        """Per base, at the middle of the priors."""
        middles = {name: _middle(self._keys[name]) for name in ("demography", "mutation_rate")}
        return 4 * cost.mean_size(self._history(middles).at(cost.TIMES)) * middles["mutation_rate"]

    @cached_property
    def all_priors(self) -> dict[str, Prior]:
        partly_used = set(_OF_A_SWEEP if self.sweep_fraction < 1 else ())
        partly_used |= {"start_frequency"} if self.soft_fraction < 1 else set()
        partly_used |= {"end_frequency"} if self.fixed_fraction > 0 else set()
        return {name: prior.nuisance() if name in partly_used else prior for name, prior in super().all_priors.items()}

    def __call__(self, seed: int) -> tuple[Any, np.ndarray]:
        simulation = self.run(seed, seed)
        return simulation.data, np.array([simulation.labels[name] for name in self.parameters])

    def run(self, number: int, seed: int, given: Given = None) -> Simulation:
        """The classes alternate by `number`, so any run of loci holds `sweep_fraction` of sweeps."""
        rng = np.random.default_rng(seed)
        values = self._with_given(self._draw_locus(number, rng), given)
        return Simulation(self.simulate(values, rng), self._labels(values))

    def neutral_contig(
        self, length: int, rng: np.random.Generator, shape: tuple[Any, Any] | None = None, **given: Any
    ) -> Simulation:
        """A neutral stretch of any length, with the history, hotspots and rates of the loci.

        Args:
            shape: its map, as positions from 0 to `length` and the cM at each. Only its shape counts.
            given: values in place of their draws, such as `recombination_rate`. `profile` has the factors of the
                mutation rate in equal windows.
        """
        values = self._draw_locus(0, rng) | given | {"sweep": 0}
        on_map = self._slice(length, rng) if shape is None else Shape.of_map(*shape)
        return Simulation(self._simulate(values, length, on_map, rng), self._labels(values))

    def _labels(self, values: Mapping[str, Any]) -> dict[str, Any]:
        names = ["sweep", "mutation_rate", "recombination_rate"]
        names += ["demography"] if isinstance(self.demography, float | int | Prior) else []
        names += ["history"] if "history" in values else []
        names += _OF_A_SWEEP if values["sweep"] else ()
        return {name: values[name] for name in names}

    def _draw_locus(self, number: int, rng: np.random.Generator) -> dict[str, Any]:
        """A draw, with the locus's class, its kind of sweep and its history."""
        values = self.draw(rng)
        values["sweep"] = math.floor((number + 1) * self.sweep_fraction) - math.floor(number * self.sweep_fraction)
        if rng.random() >= self.soft_fraction:
            values["start_frequency"] = 0.0
        if rng.random() < self.fixed_fraction:
            values["end_frequency"] = 1.0
        if len(self.histories) > 1:
            values["history"] = int(rng.integers(len(self.histories)))
        return values

    def _demography(self, values: Mapping[str, Any]) -> "msprime.Demography":
        if len(self.histories) > 1:
            raise InputError("demography: several histories are drawn from, so there is no one demography. Give one")
        return self._history(values).to_msprime(self._population)

    def simulate(self, values: dict[str, Any], rng: np.random.Generator) -> "tskit.TreeSequence":
        return self._simulate(values, self.sequence_length, self._slice(self.sequence_length, rng), rng)

    def _simulate(
        self, values: Mapping[str, Any], length: int, on_map: Shape | None, rng: np.random.Generator
    ) -> "tskit.TreeSequence":
        import msprime

        ts = self._genealogy(values, length, self._with_hotspots(on_map, length, rng), rng)
        rate, profile = values["mutation_rate"], values.get("profile")
        if profile is None and self.mutation_profile:
            profile = landscape.profile_slice(self.mutation_profile, length / self.sequence_length, rng)
        if profile is not None:
            rate = landscape.profile_map(length, rate * np.asarray(profile))
        elif self.mutation_spread:
            rate = landscape.mutation_map(length, rate, self.mutation_spread, rng)
        return msprime.sim_mutations(ts, rate=rate, random_seed=seeds.msprime_seed(rng), record_provenance=False)

    def _slice(self, length: int, rng: np.random.Generator) -> Shape | None:
        return self._slices.draw(length, rng) if self.recombination_map else None

    def _with_hotspots(self, on_map: Shape | None, length: int, rng: np.random.Generator) -> Shape | None:
        if self.hotspots == "flat":
            return on_map
        if on_map is None:
            return Shape.generic(length, rng)
        return on_map.with_hotspots(rng) if on_map.is_coarse else on_map

    def _genealogy(
        self, values: Mapping[str, Any], length: int, shape: Shape | None, rng: np.random.Generator
    ) -> "tskit.TreeSequence":
        import msprime

        history, f = self._history(values), selfing.inbreeding(self.selfing_rate)
        demography = history.to_msprime(self._population)
        units = landscape.UNITS if shape else length
        rate = values["recombination_rate"] * (1 - f) * (length / units)
        tables = self._sample_tables(demography, units)
        if values["sweep"]:
            site = min(int(values["position"] * length), length - 1)
            sweep = Sweep(values["s"] * (1 + f), values["age"], values["start_frequency"], values["end_frequency"])
            add_sweep(tables, history, sweep, shape.unit_at(site) if shape else site, rate, self.approximate, rng)
        ts = msprime.sim_ancestry(
            initial_state=tables,
            demography=demography,
            recombination_rate=rate,
            model=ancestry_model(self.approximate),
            random_seed=seeds.msprime_seed(rng),
            record_provenance=False,
        )
        if values["sweep"]:
            ts = ts.simplify(record_provenance=False)
        if f and self.ploidy == 2:
            ts = selfing.selfed(ts, f, rng)
        return shape.stretch(ts) if shape else ts

    def _cost_draws(self, values: Mapping[str, Any]) -> list[cost.Draw]:
        if is_fitted(self.demography):
            return []
        size = cost.effective_size(self._history(values).at(cost.TIMES))
        stepped = values["age"] + self.soft_fraction * size if self.sweep_fraction else 0
        rate = values["recombination_rate"] * (1 - selfing.inbreeding(self.selfing_rate))
        return [cost.Draw(size, rate, values["mutation_rate"], stepped=stepped)]

    def _sample_tables(self, demography: "msprime.Demography", length: int) -> "tskit.TableCollection":
        """The population, its individuals and their haplotypes, with no ancestry yet."""
        import tskit

        n = self.sampling.n_haplotypes
        tables = tskit.TableCollection(length)
        tables.time_units = "generations"
        demography.insert_populations(tables)
        tables.individuals.set_columns(flags=np.zeros(n // self.ploidy, np.uint32))
        tables.nodes.set_columns(
            flags=np.full(n, tskit.NODE_IS_SAMPLE, np.uint32),
            time=np.zeros(n),
            population=np.zeros(n, np.int32),
            individual=np.arange(n, dtype=np.int32) // self.ploidy,
        )
        return tables


def scaled_defaults(diversity: float) -> dict[str, Any]:
    """The defaults that change where `diversity`, per base, is so many times a human's.

    A locus is then that much shorter, and its sweeps that much weaker and older, so that it looks like a human one.
    """
    times = min(_SCALES, key=lambda step: abs(math.log(max(diversity / HUMAN_DIVERSITY, 1) / step)))
    length, s, age = (Sweeps.default_config[name] for name in ("sequence_length", "s", "age"))
    return {
        "sequence_length": length // times,
        "s": parse_prior([end / times for end in s]),
        "age": parse_prior([end * times for end in age]),
    }


def _middle(value: Any) -> Any:
    return float(value.quantile(0.5)) if isinstance(value, Prior) else value
