"""Give one chunk of simulations the VCF's flaws, and turn them into features."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from coalforge import processors, tasks
from coalforge.core import plugins
from coalforge.core.errors import InputError, located
from coalforge.datasets import extremes, trees
from coalforge.datasets.chunks import Record, read_chunk, write_chunk
from coalforge.pipeline.chunking import chunk_range
from coalforge.pipeline.features import Observer, finished
from coalforge.pipeline.job import Job


def preprocess(job: Job) -> None:
    pieces = job.graph.simulations(job.settings["simulations"], *chunk_range(job.target))
    simulations = job.progress((simulation for piece in pieces for simulation in read_chunk(*piece)), "processing")
    records = map(processing(job.settings), simulations)
    write_chunk(job.output, _of_one_shape(records, job.settings["processor"]["class_name"]))


def processing(settings: dict[str, Any]) -> Callable[[Record], Record]:
    """The function from a simulation to its features."""
    task, processor, observer = tasks.get(settings["task"]), processors.build(settings["processor"]), Observer(settings)

    def process(simulation: Record) -> Record:
        number, labels, arrays = simulation
        h, rng = observer.observe(simulation)
        rate = labels["recombination_rate"] * 1e8 if "recombination_rate" in labels else None
        with located(f"simulation {labels['simulation']}"), plugins.blamed(f"{processor.class_name} failed"):
            true_trees = trees.from_array(arrays["trees"]) if "trees" in arrays else None
            stored = finished(task.store(processor, h, true_trees, rng), processor, rate)
        return Record(number, labels | extremes.measure(h), stored)

    return process


def _of_one_shape(records: Iterable[Record], processor: str) -> Iterator[Record]:
    shapes: dict[tuple[int, ...], str] = {}
    for record in records:
        if "x" in record.arrays:
            shapes.setdefault(record.arrays["x"].shape, record.labels["simulation"])
        if len(shapes) > 1:
            found = " and ".join(f"{shape} for simulation {name}" for shape, name in shapes.items())
            raise InputError(f"{processor} gave the shapes {found}. Pad its output to one shape")
        yield record
