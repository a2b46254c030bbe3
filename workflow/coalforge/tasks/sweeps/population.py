"""The neutral population that a genome is held against: its histories, and its rates along the genome."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from coalforge.core import files, places, seeds
from coalforge.core.errors import InputError
from coalforge.core.parts import plain
from coalforge.core.priors import Prior
from coalforge.datasets.observation import Observation, observe
from coalforge.genomes.genome import Genome
from coalforge.haplotypes import Haplotypes, Sampling
from coalforge.io.genetic_map import read_genetic_map
from coalforge.simulators import cost, selfing
from coalforge.simulators.size_history import SizeHistory
from coalforge.simulators.sweep_demography import FIT, is_fitted
from coalforge.simulators.sweeps import Sweeps

FORMAT, FILE = 1, "population.json"
# Under this length a sweep may be all there is, so nothing is fitted to it.
SHORT = 5_000_000
# Of the simulated null.
COPIES, COPIES_OF_A_REGION, MOST_BASES = 20, 300, 10**10
# Beyond this 4 N r L, the exact coalescent is slower than the SMC'.
MOST_EXACT_RHO = 3000
# A thinned file seems to have many crossovers for each mutation, which are slow to simulate. Where the scale is
# unknown they are held to this, and the null errs towards more linkage.
MOST_CROSSOVERS = 4
# The least standard deviation of the log of each rate among training loci.
_LEAST_SPREADS = {"mutation_rate": 0.1, "recombination_rate": 0.35}
# Recombination reaches so many times lower still: a model must know cold stretches, which most resemble sweeps.
_COLDER = 3
# Training loci take their profiles of mutation from so many blocks at most.
_MOST_PROFILES = 200
# The keys of `Sweeps` that shape a neutral contig.
_NEUTRAL = (
    *("samples", "sequence_length", "demography", "mutation_rate", "recombination_rate"),
    *("hotspots", "mutation_spread", "mutation_profile", "ploidy", "selfing_rate", "approximate"),
)
# Bases from the start of a stretch, and the cM at each.
Map = tuple[np.ndarray, np.ndarray]


def default_copies(bases: int) -> float:
    """Of a genome in its null. Fewer cost less, but no q-value can fall below 1 / (copies * regions)."""
    return COPIES_OF_A_REGION if bases < SHORT else min(COPIES, MOST_BASES / bases)


@dataclass(frozen=True)
class Population:
    """
    Attributes:
        simulator: the keys of `Sweeps` that shape a neutral contig. They name no file.
        is_trained_on: false where it only gives a null to a model of other simulations.
        is_fitted: whether the history was fitted to a genome.
        is_absolute: whether its sizes, times and rates are on the true scale.
        fitted_keys: what training takes in place of the config's keys.
        blocks: the columns `chrom start end mutation_rate recombination_rate`, and for each rate its factors in equal
            parts of the block, as `mutation_profile` and `recombination_profile`. A short region has none.
        map_scale: a map's rates are multiplied by this. With None, a map gives only its shape.
    """

    simulator: dict[str, Any]
    is_trained_on: bool = True
    is_fitted: bool = False
    is_absolute: bool = True
    fitted_keys: dict[str, Any] = field(default_factory=dict)
    blocks: dict[str, list[Any]] = field(default_factory=dict)
    map_scale: float | None = 1.0

    @classmethod
    def given(cls, simulator: Sweeps) -> Self:
        keys = {name: plain(getattr(simulator, name)) for name in _NEUTRAL}
        if is_fitted(simulator.demography):
            return cls(keys | {"demography": FIT})
        return cls(keys | ({"demography": _epochs(simulator.histories)} if simulator.histories else {}))

    @classmethod
    def unknown(cls, sampling: Sampling) -> Self:
        """For a model whose simulations are out of reach, or are not those of `Sweeps`."""
        if len(sampling.populations) > 1 or sampling.ploidy > 2:
            raise InputError(
                "q-values need a null, which is simulated for one population of haploids or diploids. "
                "Call by `call_threshold: 0.9` instead"
            )
        keys = {"samples": sampling.populations, "sequence_length": sampling.sequence_length, "ploidy": sampling.ploidy}
        return dataclasses.replace(cls.given(Sweeps(keys | {"demography": FIT})), is_trained_on=False)

    def with_histories(self, histories: Sequence[SizeHistory], is_absolute: bool) -> Self:
        """With these draws from the posterior of a fit."""
        keys = {"demography": _epochs(histories)}
        changed: dict[str, Any] = {"is_fitted": True, "is_absolute": is_absolute}
        changed["map_scale"] = 1.0 if is_absolute else None
        return dataclasses.replace(self, simulator=self.simulator | keys, fitted_keys=keys, **changed)

    def at_rates_of(self, genome: Genome, observation: Observation, seed: int) -> Self:
        """With the genome's own rates, unless it is a short region."""
        from coalforge.tasks.sweeps import rates

        simulator, rng = Sweeps(self.simulator), seeds.generator(seed, "rates")
        blocks = rates.lay_blocks(genome, simulator.sequence_length)
        if is_short(genome) or blocks.empty:
            return self
        flaws, kept = observation.model_copy(update={"accessible": None}), observation.kept_share(len(genome.samples))

        def trial(edges: np.ndarray, mutation_rate: float, recombination_rate: float) -> Haplotypes:
            own = {"mutation_rate": mutation_rate, "recombination_rate": recombination_rate, "profile": [1]}
            return observe(self.contig(int(edges[-1]), rng, (edges, edges), **own), flaws, rng).replace(seen_share=kept)

        most = math.inf if self.is_absolute else MOST_CROSSOVERS / max(_outcrossing(simulator), 1e-3)
        guess = mean_of(simulator.mutation_rate), max(mean_of(simulator.recombination_rate), 1e-12)
        windows, tiles = rates.own_rates(
            lambda: (genome.region(*row) for row in blocks.to_numpy()), simulator.sequence_length, trial, guess, most
        )
        mutation, profiles = _means_and_factors(windows)
        recombination, shapes = _means_and_factors([np.minimum(own, most * _level(mutation)) for own in tiles])
        map_scale, on_map = self.map_scale, _rates_on_map(genome, blocks.to_numpy())
        if (mapped := on_map > 0).any():
            map_scale = map_scale or _level(recombination[mapped]) / _level(on_map[mapped])
            recombination = np.where(mapped, map_scale * on_map, recombination)
        table = blocks.assign(mutation_rate=mutation, recombination_rate=recombination)
        table = table.assign(mutation_profile=profiles, recombination_profile=shapes)
        matched = dataclasses.replace(self, blocks=table.to_dict("list"), map_scale=map_scale)
        if not self.is_absolute:
            matched = matched._enlarged(max(1, _level(recombination) / (2 * guess[1])))
        return matched._with_priors() if self.is_fitted else matched

    def _enlarged(self, times: float) -> Self:
        """The same genealogies and SNPs, from a population that is so many times larger.

        The reach of a sweep goes with s / r. So where the scale is free, r is brought near to its prior's mean.
        """
        histories = Sweeps(self.simulator).histories
        larger = [SizeHistory(h.starts * times, h.sizes * times, h.growth / times) for h in histories]
        keys = {"demography": _epochs(larger)}
        return dataclasses.replace(
            self,
            simulator=self.simulator | keys,
            fitted_keys=self.fitted_keys | keys,
            blocks=self.blocks | {name: [rate / times for rate in self.blocks[name]] for name in _LEAST_SPREADS},
            map_scale=self.map_scale and self.map_scale / times,
        )

    def _with_priors(self) -> Self:
        """Training loci get the spread of the genome's rates. On a true scale, a prior that the user gave stays."""
        logs, keys = {name: np.log(self.blocks[name]) for name in _LEAST_SPREADS}, dict[str, Any]()
        if not any(is_stated(self.simulator, name) for name in ("mutation_spread", "mutation_profile")):
            rates, profiles = np.array(self.blocks["mutation_rate"]), self.blocks["mutation_profile"]
            rows = range(0, len(rates), math.ceil(len(rates) / _MOST_PROFILES))
            profile = np.concatenate([rates[row] / rates.mean() * np.array(profiles[row]) for row in rows])
            keys["mutation_profile"], logs["mutation_rate"] = profile.round(3).tolist(), np.log([rates.mean()])
        for name, least in _LEAST_SPREADS.items():
            is_number = name == "mutation_rate" and isinstance(self.simulator[name], float)
            if is_number or not (self.is_absolute and is_stated(self.simulator, name)):
                reach, level = math.exp(2 * math.hypot(least, logs[name].std())), math.exp(logs[name].mean())
                lower = _COLDER if name == "recombination_rate" else 1
                keys[name] = {"log_uniform": [level / reach / lower, level * reach]}
        simulator = Sweeps(self.simulator | keys)
        if _rho(simulator, mean_of(simulator.recombination_rate), simulator.sequence_length) > MOST_EXACT_RHO:
            keys["approximate"] = True
        neutral = {name: value for name, value in keys.items() if name != "mutation_profile"}
        return dataclasses.replace(self, simulator=self.simulator | neutral, fitted_keys=self.fitted_keys | keys)

    def contig(self, length: int, rng: np.random.Generator, shape: Map | None = None, **rates: Any) -> Haplotypes:
        """A neutral one, on the map `shape`. A rate that is not given is drawn from its prior."""
        simulator = Sweeps(self.simulator)
        rate = rates.get("recombination_rate", mean_of(simulator.recombination_rate))
        if _rho(simulator, rate, length) > MOST_EXACT_RHO:
            simulator = Sweeps(self.simulator | {"approximate": True})
        return Haplotypes.from_tree_sequence(simulator.neutral_contig(length, rng, shape, **rates).data)

    def rates_at(self, chrom: str, start: int, end: int, shape: Map | None) -> dict[str, Any]:
        """What is known of a stretch, as `contig` takes it. Without a map's `shape`, it gets that of its linkage."""
        starts, ends = self.blocks.get("start", []), self.blocks.get("end", [])
        rows = [row for row in self._rows.get(chrom, []) if starts[row] < end and start < ends[row]]
        own: dict[str, Any] = {"shape": shape}
        if rows:
            bases, total = self._summed("mutation", rows, start, end)
            steps = np.diff(np.interp(np.linspace(0, end - start, 4 * len(bases)), bases, total))
            own |= {"mutation_rate": total[-1] / (end - start), "profile": steps / steps.mean()}
            bases, morgans = self._summed("recombination", rows, start, end)
            own |= {"recombination_rate": morgans[-1] / (end - start), "shape": shape or (bases, 100 * morgans)}
        if shape and self.map_scale:
            # Where diversity is low, the population may be small, as under background selection.
            smaller = min(1, own["mutation_rate"] / _level(self.blocks["mutation_rate"])) if rows else 1
            own["recombination_rate"] = self.map_scale * mean_rate(shape) * smaller
        return own

    def _summed(self, kind: str, rows: list[int], start: int, end: int) -> tuple[np.ndarray, np.ndarray]:
        """The bases of a stretch at which these blocks' rate changes, from 0, and its sum up to each."""
        names = ("start", "end", f"{kind}_rate", f"{kind}_profile")
        lefts, rates = np.hstack([
            (np.linspace(first, last, len(profile), endpoint=False), rate * np.array(profile))
            for first, last, rate, profile in ([self.blocks[name][row] for name in names] for row in rows)
        ])  # fmt: skip
        bases = np.union1d(lefts.clip(start, end), [start, end])
        along = rates[np.maximum(np.searchsorted(lefts, bases[:-1], side="right") - 1, 0)]
        return bases - start, np.append(0, np.cumsum(along * np.diff(bases)))

    @cached_property
    def _rows(self) -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {}
        for row, chrom in enumerate(self.blocks.get("chrom", [])):
            rows.setdefault(chrom, []).append(row)
        return rows

    def as_trained(self) -> dict[str, Any]:
        """What a model keeps of it, as the arguments that make it again."""
        keys = {"simulator": self.simulator, "is_fitted": self.is_fitted, "is_absolute": self.is_absolute}
        return keys | {"map_scale": 1.0 if self.is_absolute else None}

    def save(self, folder: Path) -> None:
        files.write_json(folder / FILE, {"format": FORMAT, **plain(dataclasses.asdict(self))})

    @classmethod
    def load(cls, folder: Path) -> Self:
        values = files.read_json(folder / FILE)
        files.require_format(folder / FILE, values.pop("format"), FORMAT)
        return cls(**values)


def is_short(genome: Genome) -> bool:
    return places.n_bases(genome.extents) < SHORT


def is_stated(simulator: dict[str, Any], name: str) -> bool:
    return plain(simulator.get(name)) != Sweeps.default_config[name]


def mean_of(value: Any) -> float:
    """Of a number or a prior."""
    if not isinstance(value, Prior):
        return value
    return float(f"{value.quantile((np.arange(1000) + 0.5) / 1000).mean():.6g}")


def map_of(genome: Genome, chrom: str, start: int, end: int) -> Map | None:
    """That of a stretch, if the genome has a map that covers it."""
    if genome.settings.recombination_map is None:
        return None
    genetic_map = read_genetic_map(genome.settings.recombination_map)
    try:
        position, cm = genetic_map.require(chrom)
    except InputError:
        # A scaffold may have none, but a map that serves no contig is a mistake.
        if not any(map(genetic_map.points.name_for, genome.spans)):
            raise
        return None
    bases = np.concatenate([[start], position[(position > start) & (position < end)], [end]])
    along = np.interp(bases, position, cm)
    is_covered = position[0] - 1 <= start and end <= position[-1] + 1 and along[-1] > along[0]
    return (bases - start, along) if is_covered else None


def mean_rate(shape: Map) -> float:
    """Per base and generation."""
    return float(np.ptp(shape[1]) / np.ptp(shape[0]) / 100)


def _rates_on_map(genome: Genome, blocks: np.ndarray) -> np.ndarray:
    """0 for a block that has no map."""
    shapes = (map_of(genome, *block) for block in blocks)
    return np.array([mean_rate(shape) if shape else 0 for shape in shapes])


def _epochs(histories: Sequence[SizeHistory]) -> list[dict[str, Any]]:
    return [plain(history._replace(sizes=np.maximum(history.sizes, 2))._asdict()) for history in histories]


def _means_and_factors(blocks: list[np.ndarray]) -> tuple[np.ndarray, list[list[float]]]:
    return np.array([own.mean() for own in blocks]), [(own / own.mean()).round(3).clip(1e-3).tolist() for own in blocks]


def _level(rates: Any) -> float:
    return float(np.exp(np.log(rates).mean()))


def _outcrossing(simulator: Sweeps) -> float:
    return 1 - selfing.inbreeding(simulator.selfing_rate)


def _rho(simulator: Sweeps, rate: float, length: int) -> float:
    histories = simulator.histories
    size = cost.effective_size(histories[0].at(cost.TIMES)) if histories else mean_of(simulator.demography)
    return 4 * size * rate * _outcrossing(simulator) * length
