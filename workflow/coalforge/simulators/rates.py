"""One population of constant size, whose rates are inferred."""

from typing import TYPE_CHECKING, Any

import numpy as np

from coalforge.core import seeds
from coalforge.core.errors import InputError
from coalforge.core.priors import Rate, Size
from coalforge.core.settings import Count, key
from coalforge.simulators.base import BaseSimulator, Samples

if TYPE_CHECKING:
    import tskit


class MutRecRate(BaseSimulator):
    """One population of constant size, with priors on the recombination and mutation rates."""

    samples: Samples = key({"pop": 20}, "the population's name, and its number of diploids")
    sequence_length: Count = key(500_000, "bases")
    pop_size: Size = key(10_000, "diploid population size")
    recombination_rate: Rate = key([1e-9, 1e-7], "per base and generation")
    mutation_rate: Rate = key([1e-9, 1e-7], "per base and generation")

    def _check(self) -> None:
        if len(self.samples) != 1:
            raise InputError(f"samples: this model has one population, found {', '.join(self.samples)}")

    def simulate(self, values: dict[str, Any], rng: np.random.Generator) -> "tskit.TreeSequence":
        import msprime

        demography = msprime.Demography()
        demography.add_population(name=next(iter(self.samples)), initial_size=values["pop_size"])
        ts = msprime.sim_ancestry(
            self.samples,
            demography=demography,
            sequence_length=self.sequence_length,
            recombination_rate=values["recombination_rate"],
            random_seed=seeds.msprime_seed(rng),
            record_provenance=False,
        )
        return msprime.sim_mutations(
            ts, rate=values["mutation_rate"], random_seed=seeds.msprime_seed(rng), record_provenance=False
        )
