"""The histories on which Korfmann et al. (2026, PNAS 123:e2518956123) train and test times of coalescence."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

from coalforge.core.errors import InputError
from coalforge.core.priors import Prior, Rate, Size, within
from coalforge.core.settings import Count, key
from coalforge.simulators.base import Samples
from coalforge.simulators.coalescent import ancestry_model, coalesce
from coalforge.simulators.cost import Draw
from coalforge.simulators.rates import BaseConstant

if TYPE_CHECKING:
    import msprime
    import tskit

# Each swing of the sawtooth has two slopes. These are their growth rates, before scaling.
_STEEP, _GENTLE = 6437.7516497364, 378.691273513906


class Constant(BaseConstant):
    """One population of constant size. Every value is fixed unless you give it a prior."""

    samples: Samples = key({"pop": 25}, "the population's name, and its number of diploids")
    sequence_length: Count = key(1_000_000, "bases")
    pop_size: Size = key(20_000, "diploid population size today")
    recombination_rate: Rate = key(1.28e-8, "per base and generation")
    mutation_rate: Rate = key(1.29e-8, "per base and generation")


class Sawtooth(Constant):
    """One population whose size rises and falls, each swing ten times as long as the one after it."""

    magnitude: Size = key(3, "divides the growth rates: the larger it is, the smaller the swings")

    def build_demography(self, values: Mapping[str, Any]) -> "msprime.Demography":
        demography = super().build_demography(values)
        for tooth in range(6):
            scale = values["magnitude"] * 10 ** (4 + tooth)
            sign = (-1) ** tooth
            steep = _STEEP / (scale if tooth else 40_000)
            demography.add_population_parameters_change(20 * 10**tooth, growth_rate=sign * steep)
            demography.add_population_parameters_change(30 * 10**tooth, growth_rate=-sign * _GENTLE / scale)
        demography.add_population_parameters_change(2e7, growth_rate=0, initial_size=values["pop_size"])
        return demography


class Island(Constant):
    """Demes that all exchange migrants. The first has the size `pop_size`, and each other one half of it."""

    samples: Samples = key({"main": 15, "east": 5, "west": 5}, "each deme's name, and its number of diploids")
    pop_size: Size = key(10_000, "diploid size of the first deme")
    migration_rate: Annotated[float | Prior, within(0, 1, open_low=True)] = key(
        0.1, "per generation, from each deme to each other one"
    )

    def _check(self) -> None:
        if len(self.samples) < 2:
            raise InputError(f"samples: this model needs two demes or more, found {', '.join(self.samples)}")

    def build_demography(self, values: Mapping[str, Any]) -> "msprime.Demography":
        import msprime

        demography = msprime.Demography()
        for i, name in enumerate(self.samples):
            demography.add_population(name=name, initial_size=values["pop_size"] / (2 if i else 1))
        demography.set_symmetric_migration_rate(list(self.samples), values["migration_rate"])
        return demography

    def _cost_draws(self, values: Mapping[str, Any]) -> list[Draw]:
        others = len(self.samples) - 1
        size, leaving = values["pop_size"] * (1 + others / 2), values["migration_rate"] * others
        return [Draw(size, values["recombination_rate"], values["mutation_rate"], leaving)]


class HardSweep(Constant):
    """A sweep that has just fixed in a population of constant size, by msprime's `SweepGenicSelection`."""

    selection_coefficient: Size = key(0.1, "msprime's s: the advantage of a homozygote, twice the `s` of `Sweeps`")
    position: Rate = key({"uniform": [0.25, 0.75], "infer": False}, "the selected site, as a share of the length")

    def simulate(self, values: dict[str, Any], rng: np.random.Generator) -> "tskit.TreeSequence":
        import msprime

        sweep = msprime.SweepGenicSelection(
            position=min(int(values["position"] * self.sequence_length), self.sequence_length - 1),
            start_frequency=1 / values["pop_size"],
            end_frequency=1 - 1 / values["pop_size"],
            s=values["selection_coefficient"],
            dt=1e-6,
        )
        return coalesce(
            self.samples,
            values["mutation_rate"],
            rng,
            self.approximate,
            demography=self.build_demography(values),
            model=[sweep, ancestry_model(self.approximate)],
            sequence_length=self.sequence_length,
            recombination_rate=values["recombination_rate"],
        )
