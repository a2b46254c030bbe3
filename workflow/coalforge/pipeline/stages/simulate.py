"""Simulate one chunk of a scenario."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from coalforge import simulators
from coalforge.core import plugins, priors, seeds
from coalforge.core.bursts import in_bursts
from coalforge.core.errors import InputError, located
from coalforge.core.experiments import From
from coalforge.core.parts import plain
from coalforge.datasets import trees
from coalforge.datasets.chunks import Record, write_chunk
from coalforge.haplotypes import Haplotypes, Sampling
from coalforge.pipeline import chunking, resources
from coalforge.pipeline.job import Job
from coalforge.pipeline.made_history import made_history
from coalforge.pipeline.plan import Plan
from coalforge.pipeline.stage import Stage
from coalforge.pipeline.stages.match_genome import MatchGenome, fits_history
from coalforge.simulators.base import Simulation
from coalforge.simulators.cost import Cost
from coalforge.simulators.hotspots import Hotspots
from coalforge.simulators.sweep_demography import FIT, is_fitted
from coalforge.simulators.sweeps import Sweeps
from coalforge.tasks.sweeps.population import Population


class Simulate(Stage):
    """A scenario, of any size. Whoever reads it says how many simulations."""

    seed: int
    scenario: str
    simulator: dict[str, Any]
    simulator_version: int
    sampling: Sampling
    trees: bool
    # What takes the place of `demography: fit`, or of another experiment's history.
    fitted: MatchGenome | None = None
    # Known only where the run is planned.
    _cost: Cost | None = None
    _chunk_size: int | None = None

    @classmethod
    def of(cls, plan: Plan, scenario: simulators.Scenario, trees: bool) -> Self:
        name, simulator, count = scenario
        settings = {
            "seed": plan.experiment.seed,
            "scenario": name,
            "simulator": simulator.as_config(),
            "simulator_version": sum(part.code_version + part.extra_version for part in simulator.components),
            "sampling": simulator.sampling,
            "trees": trees,
            "plugins": plugins.sources(simulator.components),
        }
        if any(isinstance(part, Sweeps) and is_fitted(part.demography) for part in simulator.components):
            if not (hasattr(plan.experiment, "task") and fits_history(plan.experiment)):
                raise InputError(
                    "simulator.demography: a history is fitted only in a run, and only for `Sweeps` itself. "
                    "Give a size or a demes file, such as the `fitted.yaml` of the demography task"
                )
            settings |= {"simulator": simulator.as_config() | {"demography": FIT}, "fitted": plan.get(MatchGenome)}
        elif isinstance(simulator, Hotspots) and isinstance(simulator.demography, From):
            with located("simulator.demography"):
                fitted = made_history(plan, simulator.demography.path)
            settings |= {"simulator": simulator.as_config() | {"demography": fitted}}
        drawn = settings | {"simulator": all_inferred(settings["simulator"])}
        # Release 0.1.0 had `infer` in the key.
        is_stored = drawn != settings and plan.store.describe(cls, settings)[0].exists()
        self = plan.store.add(cls, settings if is_stored else drawn)
        plan.store.before_jobs.append(simulator.fetch)
        with located(f"simulator: {name}"):
            if cost := simulator.expected_cost:
                cost.require_possible()
                self._cost = cost
            seconds = max(resources.measured(self.folder.absolute()).seconds, cost.seconds if cost else 0)
            if not plan.local_cores:  # a cluster's job has a time limit, which the slowest processor must keep too
                seconds += self.processing().seconds
            self._chunk_size = plan.experiment.dataset.chunk_size or chunking.default_size(
                count, self.sampling.sequence_length, plan.local_cores, seconds
            )
            chunking.require_few_jobs(count, self._chunk_size)
        return self

    def outputs(self) -> list[Path]:
        return []

    def pieces(self, start: int, stop: int, of: chunking.Chunks | None = None) -> list[chunking.Piece]:
        """`of` are chunks that are made from these, and cut alike."""
        return list((of or self._chunks).cover(start, stop, self._chunk_size, of and self._chunks))

    @cached_property
    def _chunks(self) -> chunking.Chunks:
        return chunking.Chunks(self.folder)

    def request(self, target: Path, attempt: int) -> resources.Request:
        if not (cost := self._cost):
            return resources.for_chunk(target, attempt, resources.Need(), self.sampling.size)
        return resources.for_chunk(target, attempt, resources.Need(cost.seconds, cost.most_seconds, cost.most_mb), 0)

    def processing(self) -> resources.Need:
        """By the number of genotypes, at the pace of the slowest processors."""
        if not (cost := self._cost):
            return resources.Need()
        n = max(100, self.sampling.n_haplotypes)
        return resources.Need(3e-7 * n * cost.n_snps, 3e-7 * n * cost.most_snps, 1e-5 * n * cost.most_snps)

    def run(self, job: Job) -> None:
        numbers = job.progress(range(*chunking.chunk_range(job.target)), "simulating")
        simulations = in_bursts(map(self._simulated, numbers))
        write_chunk(job.output, in_bursts(self._as_record(*simulation) for simulation in simulations))

    def record(self, number: int) -> Record:
        return self._as_record(*self._simulated(number))

    def _simulated(self, number: int) -> tuple[int, str, Simulation]:
        identity = self._built.identity(self.scenario, number)
        with located(f"simulation {identity}"), plugins.blamed(f"{self._built.class_name} failed"):
            return number, identity, self._built.run(number, seeds.derive(self.seed, "simulation", identity))

    def _as_record(self, number: int, identity: str, simulation: Simulation) -> Record:
        with located(f"simulation {identity}"):
            arrays = _haplotypes(simulation.data, self.sampling).to_arrays()
            if self.trees:
                arrays["trees"] = trees.to_array(simulation.data)
        return Record(number, {"scenario": self.scenario, **plain(simulation.labels), "simulation": identity}, arrays)

    @cached_property
    def _built(self) -> simulators.BaseSimulator:
        return simulators.build(
            self.simulator | (Population.load(self.fitted.result).fitted_keys if self.fitted else {})
        )

    def population(self) -> Population | None:
        """The neutral one behind the loci, if they are those of `Sweeps`."""
        if self.fitted:
            return Population.load(self.fitted.result)
        is_sweeps = self.simulator["class_name"] == Sweeps.__name__ and not self.plugins
        return Population.given(Sweeps(self.simulator)) if is_sweeps else None


def all_inferred(block: Any) -> Any:
    """A simulator's block without `infer`, which changes no draw."""
    if isinstance(block, list):
        return [all_inferred(value) for value in block]
    if not isinstance(block, Mapping):
        return block
    if "infer" in block and not block.keys().isdisjoint(priors.KINDS):
        return block.get("uniform") or {name: value for name, value in block.items() if name != "infer"}
    return {name: all_inferred(value) for name, value in block.items()}


def _haplotypes(data: object, sampling: Sampling) -> Haplotypes:
    """As a VCF would give them: at whole positions, in the populations that the simulator declares."""
    if not isinstance(data, Haplotypes) and not hasattr(type(data), "tables"):
        raise InputError(f"a simulator must return a tree sequence, found {data!r:.80}")
    h = data if isinstance(data, Haplotypes) else Haplotypes.from_tree_sequence(data)
    if h.positions.dtype.kind == "f":
        whole, first = np.unique(h.positions.astype(np.int64), return_index=True)
        h = h.take_sites(first).replace(positions=whole)
    names = sampling.labels
    if h.populations != names and sorted(h.populations) == sorted(names):
        h = h.take_haplotypes(np.concatenate([h.members[name] for name in sampling.populations]))
    same_size = (h.n_haplotypes, h.sequence_length) == (len(names), sampling.sequence_length)
    if not same_size or h.ploidy not in (1, sampling.ploidy):
        raise InputError(
            f"it has {h.n_haplotypes} haplotypes of ploidy {h.ploidy} and {h.sequence_length} bases, but the "
            f"simulator declares {len(names)} of ploidy {sampling.ploidy} and {sampling.sequence_length}"
        )
    return h.replace(populations=names, ploidy=sampling.ploidy)
