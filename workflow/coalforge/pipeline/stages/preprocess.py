"""Give one chunk of simulations the VCF's flaws, and turn them into features."""

from collections.abc import Iterable, Iterator

from coalforge import processors, tasks
from coalforge.core import plugins, seeds
from coalforge.core.errors import InputError, located
from coalforge.datasets import extremes, trees
from coalforge.datasets.chunks import Record, read_chunk, write_chunk
from coalforge.datasets.observation import Observation, observe
from coalforge.haplotypes import Haplotypes
from coalforge.pipeline.chunking import chunk_range
from coalforge.pipeline.features import finished
from coalforge.pipeline.job import Job


def preprocess(job: Job) -> None:
    settings = job.settings
    task, processor = tasks.get(settings["task"]), processors.build(settings["processor"])
    observation = Observation.parse(settings["observation"])

    def process(simulation: Record) -> Record:
        number, labels, arrays = simulation
        rng = seeds.generator(settings["seed"], "observation", labels["simulation"])
        h = observe(_restore(simulation, settings["populations"]), observation, rng)
        rate = labels["recombination_rate"] * 1e8 if "recombination_rate" in labels else None
        with located(f"simulation {labels['simulation']}"), plugins.blamed(f"{processor.class_name} failed"):
            true_trees = trees.from_array(arrays["trees"]) if "trees" in arrays else None
            stored = finished(task.store(processor, h, true_trees, rng), processor, rate)
        return Record(number, labels | extremes.measure(h), stored)

    pieces = job.graph.simulations(settings["simulations"], *chunk_range(job.target))
    records = (process(simulation) for piece in pieces for simulation in read_chunk(*piece))
    write_chunk(job.output, _of_one_shape(records, processor.class_name))


def _restore(simulation: Record, populations: dict[str, int]) -> Haplotypes:
    """In the experiment's populations, which a mixture may pool, and with the simulation's uniform map."""
    h = Haplotypes.from_arrays(simulation.arrays)
    h = h.replace(populations=tuple(name for name, size in populations.items() for _ in range(size * h.ploidy)))
    if h.genetic_positions is None and "recombination_rate" in simulation.labels:
        h = h.replace(genetic_positions=h.positions * (simulation.labels["recombination_rate"] * 100.0))
    return h


def _of_one_shape(records: Iterable[Record], processor: str) -> Iterator[Record]:
    shapes: dict[tuple[int, ...], str] = {}
    for record in records:
        if "x" in record.arrays:
            shapes.setdefault(record.arrays["x"].shape, record.labels["simulation"])
        if len(shapes) > 1:
            found = " and ".join(f"{shape} for simulation {name}" for shape, name in shapes.items())
            raise InputError(f"{processor} gave the shapes {found}. Pad its output to one shape")
        yield record
