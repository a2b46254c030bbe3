"""What the models that msprime simulates have in common."""

import functools
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from coalforge.core import seeds
from coalforge.core.errors import InputError, unknown
from coalforge.core.settings import key
from coalforge.simulators import cost
from coalforge.simulators.base import BaseSimulator, values_at

if TYPE_CHECKING:
    import msprime
    import tskit

# From this many generations ago, back to the next epoch: the size at its recent end, and at its old end.
Epoch = tuple[float, float, float]
APPROXIMATE = "use the SMC' (`msprime.SMCK(1)`), whose time grows more slowly with size x recombination rate x length"


def ancestry_model(approximate: bool) -> Any:
    import msprime

    return msprime.SMCK(1) if approximate else "hudson"


def coalesce(
    samples: Any, mutation_rate: float, rng: np.random.Generator, approximate: bool = False, **ancestry: Any
) -> "tskit.TreeSequence":
    """msprime's ancestry, with these arguments, and then its mutations. Each has a seed of its own."""
    import msprime

    if approximate and "gene_conversion_rate" in ancestry:
        raise InputError("this model has gene conversion, which msprime's SMC' lacks. Remove `approximate: true`")
    ancestry.setdefault("model", ancestry_model(approximate))
    if isinstance(rate := ancestry.get("recombination_rate"), float):
        ancestry["recombination_rate"] = _uniform_map(ancestry["sequence_length"], rate)
        if "gene_conversion_rate" not in ancestry and not approximate:
            none = _uniform_map(ancestry["sequence_length"], 0.0)
            ancestry |= {"gene_conversion_rate": none, "gene_conversion_tract_length": 1}  # as msprime would set them
    ts = msprime.sim_ancestry(samples, random_seed=seeds.msprime_seed(rng), record_provenance=False, **ancestry)
    mutation_map = _uniform_map(ts.sequence_length, mutation_rate)
    return msprime.sim_mutations(ts, rate=mutation_map, random_seed=seeds.msprime_seed(rng), record_provenance=False)


@functools.lru_cache(maxsize=3)
def _uniform_map(length: float, rate: float) -> "msprime.RateMap":
    """What msprime would make of a number in every call, at a cost that short simulations notice."""
    import msprime

    return msprime.RateMap.uniform(length, rate)


def one_population(name: str, starts: Sequence[float], sizes: Sequence[float]) -> "msprime.Demography":
    """A population whose size is `sizes[i]` from `starts[i]` generations ago to the next start."""
    import msprime

    demography = msprime.Demography()
    demography.add_population(name=name, initial_size=sizes[0])
    for start, size in zip(starts[1:], sizes[1:], strict=True):
        demography.add_population_parameters_change(start, initial_size=size)
    return demography


def trajectory(epochs: Sequence[Epoch]) -> tuple[np.ndarray, np.ndarray]:
    """Times and sizes to be joined by lines. Change is exponential; the oldest epoch is drawn to twice its start."""
    ends = [start for start, _, _ in epochs[1:]] + [2 * epochs[-1][0] or 4 * epochs[-1][1]]
    times, sizes = [], []
    for (start, recent, old), end in zip(epochs, ends, strict=True):
        along = np.linspace(0, 1, 2 if recent == old else 17)
        times.append(start + (end - start) * along)
        sizes.append(recent * (old / recent) ** along)
    return np.concatenate(times), np.concatenate(sizes)


class BaseCoalescent(BaseSimulator):
    """A model with the keys `samples`, `sequence_length` and both rates. Write `build_demography`."""

    samples: dict[str, int]
    sequence_length: int
    approximate: bool = key(False, APPROXIMATE)

    def build_demography(self, values: Mapping[str, Any]) -> "msprime.Demography":
        raise NotImplementedError

    def _demography(self, values: Mapping[str, Any]) -> "msprime.Demography":
        return self.build_demography(values)

    def epochs(self, values: Mapping[str, Any]) -> dict[str, list[Epoch]]:
        """The sizes of each population and then of its ancestors, for models whose history can be inferred."""
        return {}

    def simulate(self, values: dict[str, Any], rng: np.random.Generator) -> "tskit.TreeSequence":
        import msprime

        return coalesce(
            [msprime.SampleSet(size, name, ploidy=self.ploidy) for name, size in self.samples.items()],
            values["mutation_rate"],
            rng,
            self.approximate,
            demography=self.build_demography(values),
            sequence_length=self.sequence_length,
            recombination_rate=values["recombination_rate"],
        )

    def size_history(self, values: Mapping[str, float]) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        if set(self.parameters) <= {"mutation_rate", "recombination_rate", "recomb_rate"}:
            return {}
        given = {name: values.get(name, float(prior.quantile(0.5))) for name, prior in self.all_priors.items()}
        return {name: trajectory(epochs) for name, epochs in self.epochs(values_at(self, given)).items()}

    def _cost_draws(self, values: Mapping[str, Any]) -> list[cost.Draw]:
        return [cost.Draw(self._effective_size(values), values["recombination_rate"], values["mutation_rate"])]

    def _effective_size(self, values: Mapping[str, Any]) -> float:
        histories = (trajectory(epochs) for epochs in self.epochs(values).values())
        return max(cost.effective_size(np.interp(cost.TIMES, *history)) for history in histories)

    def _check_samples(self, populations: Collection[str] | None = None) -> None:
        """Refuse samples from outside `populations`; without those, from more than one population."""
        if populations is None and len(self.samples) != 1:
            raise InputError(f"samples: this model has one population, found {', '.join(self.samples)}")
        for name in self.samples:
            if populations is not None and name not in populations:
                raise InputError(f"samples: {unknown('population', name, populations)}")
        if self.sampling.n_haplotypes < 2:
            raise InputError("samples: at least two haplotypes are needed")
