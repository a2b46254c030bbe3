"""Give one chunk of simulations the VCF's flaws, and turn them into features."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from coalforge import processors, tasks
from coalforge.core import plugins, seeds
from coalforge.core.bursts import in_bursts
from coalforge.core.errors import InputError, located
from coalforge.datasets import extremes, trees
from coalforge.datasets.chunks import Record, read_chunk, write_chunk
from coalforge.datasets.observation import Observation, observe
from coalforge.haplotypes import Haplotypes, Sampling
from coalforge.io import masks
from coalforge.pipeline import resources
from coalforge.pipeline.chunking import Chunks, Piece, chunk_range
from coalforge.pipeline.config import Experiment
from coalforge.pipeline.features import finished
from coalforge.pipeline.job import Job
from coalforge.pipeline.plan import Plan
from coalforge.pipeline.stage import Stage
from coalforge.pipeline.stages.simulate import Simulate
from coalforge.simulators import Scenario


class Observing(Stage):
    """Gives stored simulations the VCF's flaws, the same in every stage."""

    seed: int
    populations: dict[str, int]
    observation: Observation
    mask_version: int | None = None

    def observe(self, simulation: Record) -> tuple[Haplotypes, np.random.Generator]:
        """In the experiment's populations, which a mixture may pool, and with the simulation's uniform map.

        The generator is the simulation's own, for whatever else is drawn for it.
        """
        h, labels = Haplotypes.from_arrays(simulation.arrays), simulation.labels
        h = h.replace(populations=Sampling(self.populations, h.ploidy, h.sequence_length).labels)
        if h.genetic_positions is None and "recombination_rate" in labels:
            h = h.replace(genetic_positions=h.positions * (labels["recombination_rate"] * 100.0))
        rng = seeds.generator(self.seed, "observation", labels["simulation"])
        return observe(h, self.observation, rng), rng


def observing(experiment: Experiment) -> dict[str, Any]:
    return {
        "seed": experiment.seed,
        "populations": experiment.simulator.sampling.populations,
        "observation": experiment.observation,
    } | ({"mask_version": masks.VERSION} if experiment.observation.accessible else {})


def processing(experiment: Experiment) -> dict[str, Any]:
    return {
        "task": experiment.task_name,
        "processor": experiment.processor.as_config(),
        "processor_version": experiment.processor.code_version,
        "plugins": plugins.sources([experiment.processor]),
    }


def simulations_of(plan: Plan, scenario: Scenario) -> Simulate:
    return Simulate.of(plan, scenario, plan.experiment.task.needs_trees or plan.experiment.processor.needs().trees)


class Preprocess(Observing):
    simulations: Simulate
    task: str
    processor: dict[str, Any]
    processor_version: int
    switch_version: int | None = None

    @classmethod
    def each(cls, plan: Plan, **more: Any) -> list[tuple[Self, int]]:
        """The entry and the size of each scenario."""
        shared = observing(plan.experiment) | processing(plan.experiment) | more
        if plan.experiment.task.needs_trees and plan.experiment.observation.switch_rate:
            shared["switch_version"] = 2  # targets follow the haplotypes through their switches
        return [
            (plan.add(cls, simulations=simulations_of(plan, scenario), **shared), scenario.n_simulations)
            for scenario in plan.experiment.scenarios
        ]

    def outputs(self) -> list[Path]:
        return []

    def pieces(self, count: int) -> list[Piece]:
        return self.simulations.pieces(0, count, self._chunks)

    def inputs(self, target: Path) -> list[Path]:
        return [piece.path for piece in self.simulations.pieces(*chunk_range(target))]

    def request(self, target: Path, attempt: int) -> resources.Request:
        return resources.for_chunk(target, attempt, self.simulations.processing(), self.simulations.sampling.size)

    def run(self, job: Job) -> None:
        records = map(self.record, job.progress(in_bursts(self._simulated(job)), "processing"))
        write_chunk(job.output, in_bursts(_of_one_shape(records, self._built.class_name)))

    def record(self, simulation: Record) -> Record:
        number, labels, arrays = simulation
        h, rng = self.observe(simulation)
        rate = labels["recombination_rate"] * 1e8 if "recombination_rate" in labels else None
        with located(f"simulation {labels['simulation']}"), plugins.blamed(f"{self._built.class_name} failed"):
            true_trees = trees.from_array(arrays["trees"]) if "trees" in arrays else None
            stored = finished(self._task.store(self._built, h, true_trees, rng), self._built, rate)
        return Record(number, labels | extremes.measure(h), stored)

    def _simulated(self, job: Job) -> Iterator[Record]:
        return (record for piece in self.simulations.pieces(*chunk_range(job.target)) for record in read_chunk(*piece))

    @cached_property
    def _chunks(self) -> Chunks:
        return Chunks(self.folder)

    @cached_property
    def _task(self) -> tasks.Task:
        return tasks.get(self.task)

    @cached_property
    def _built(self) -> processors.Processor:
        return processors.build(self.processor)


def _of_one_shape(records: Iterable[Record], processor: str) -> Iterator[Record]:
    shapes: dict[tuple[int, ...], str] = {}
    for record in records:
        if "x" in record.arrays:
            shapes.setdefault(record.arrays["x"].shape, record.labels["simulation"])
        if len(shapes) > 1:
            found = " and ".join(f"{shape} for simulation {name}" for shape, name in shapes.items())
            raise InputError(f"{processor} gave the shapes {found}. Pad its output to one shape")
        yield record
