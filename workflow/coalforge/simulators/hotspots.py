"""A window whose rate of recombination varies, from which the rate of its middle is learnt."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from coalforge.core.errors import InputError, located
from coalforge.core.experiments import From
from coalforge.core.priors import Prior, Rate
from coalforge.core.settings import Count, key
from coalforge.simulators import cost
from coalforge.simulators.base import Samples
from coalforge.simulators.coalescent import BaseCoalescent, coalesce
from coalforge.simulators.size_history import SizeHistory
from coalforge.simulators.sweep_demography import Demography, histories_of
from coalforge.stats.recombination import PARTS

if TYPE_CHECKING:
    import msprime
    import tskit

BINS_IN_PART = 10
# The concentration of the Dirichlet distribution of a part's crossovers: from one hotspot to an almost even rate.
EVENNESS = (0.02, 3)
# A tract of gene conversion, as a share of a part.
TRACTS = (0.02, 0.15)
# The most that 4N times a base's chance to be converted may be. In humans it is about 0.4.
MOST_CONVERTED = 0.8
CUT_SHORT = 0.06


class Hotspots(BaseCoalescent):
    """One population with random hotspots and gene conversion. It serves to make a map."""

    samples: Samples = key({"pop": 20}, "the population's name, and its number of individuals")
    haploid: bool = key(False, "take one haplotype from each individual, as from inbred lines; sizes count diploids")
    sequence_length: Count = key(50_000, "bases")
    demography: Demography = key(10_000, "a diploid size, a demes file, a stdpopsim model, or `{from: history.yaml}`")
    recombination_rate: Rate = key(
        {"log_uniform": [2e-10, 6e-7]}, "the mean of the middle fifth. The other fifths have rates of their own"
    )
    mutation_rate: Rate = key(1.25e-8, "per base and generation")

    def _check(self) -> None:
        self.ploidy = 1 if self.haploid else 2
        self._check_samples()
        with located("demography"):
            self._histories = histories_of(self.demography, next(iter(self.samples)))
            if len(self._histories) != 1 and not isinstance(self.demography, From):
                raise InputError("expected one history. For a fit to the VCF, write `{from: history.yaml}`")
        if not isinstance(self.recombination_rate, Prior):
            raise InputError("recombination_rate needs a prior, from which the rates of the flanks are drawn too")

    def build_demography(self, values: Mapping[str, Any]) -> "msprime.Demography":
        return self._history.to_msprime(next(iter(self.samples)))

    @property
    def _history(self) -> SizeHistory:
        if not self._histories:
            raise InputError("demography: only a run fits another config's history. Give its `fitted.yaml`")
        return self._histories[0]

    @cached_property
    def _mean_size(self) -> float:
        return cost.mean_size(self._history.at(cost.TIMES))

    def simulate(self, values: dict[str, Any], rng: np.random.Generator) -> "tskit.TreeSequence":
        import msprime

        tract = max(_log_uniform(TRACTS, rng) * self.sequence_length / PARTS, 1)
        converted = MOST_CONVERTED * rng.random() ** 2 / (4 * self._mean_size)
        ts = coalesce(
            [msprime.SampleSet(size, name, ploidy=self.ploidy) for name, size in self.samples.items()],
            values["mutation_rate"],
            rng,
            self.approximate,
            demography=self.build_demography(values),
            recombination_rate=self.landscape(values["recombination_rate"], rng),
            gene_conversion_rate=converted / tract,
            gene_conversion_tract_length=tract,
        )
        start, end = self._seen(rng)
        unseen = np.flatnonzero((ts.sites_position < start) | (ts.sites_position >= end))
        return ts.delete_sites(unseen, record_provenance=False) if len(unseen) else ts

    def _seen(self, rng: np.random.Generator) -> np.ndarray:
        """The bases that have SNPs. Some flanks are cut short, as at the end of a contig."""
        lacking = (rng.random(2) < CUT_SHORT) * np.minimum(1.3 * rng.random(2), 1) * (PARTS // 2) / PARTS
        return np.array([lacking[0], 1 - lacking[1]]) * self.sequence_length

    def landscape(self, middle: float, rng: np.random.Generator) -> "msprime.RateMap":
        """The other parts' rates lie anywhere between that of the middle and fresh draws from the prior."""
        import msprime

        likeness = rng.random()
        fresh = np.array([self.all_priors["recombination_rate"].draw(rng) for _ in range(PARTS)])
        rates = middle**likeness * fresh ** (1 - likeness)
        rates[PARTS // 2] = middle
        shares = rng.dirichlet(np.full(BINS_IN_PART, _log_uniform(EVENNESS, rng)), PARTS)
        edges = np.linspace(0, self.sequence_length, shares.size + 1)
        return msprime.RateMap(position=edges, rate=(BINS_IN_PART * shares * rates[:, None]).ravel())

    def _cost_draws(self, values: Mapping[str, Any]) -> list[cost.Draw]:
        rate = np.sqrt(values["recombination_rate"] * self.all_priors["recombination_rate"].quantile(0.75))
        return [cost.Draw(self._mean_size, float(rate), values["mutation_rate"])] if self._histories else []


def _log_uniform(bounds: tuple[float, float], rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(*np.log(bounds))))
