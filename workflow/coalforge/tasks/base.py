"""What the stages ask of a task. This half imports no torch; the other half is its `Estimator`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from coalforge import simulators
from coalforge.datasets.chunks import Record
from coalforge.genomes.settings import GenomeSettings, Selection
from coalforge.haplotypes import Arrays, Haplotypes, Needs
from coalforge.processors import Processor
from coalforge.simulators import BaseSimulator
from coalforge.tasks.card import Card
from coalforge.training.settings import TrainingSettings

if TYPE_CHECKING:
    import pandas as pd
    import tskit

    from coalforge.genomes.genome import Genome
    from coalforge.report.page import Section
    from coalforge.tasks.estimator import Estimator
    from coalforge.tasks.results import Results


class Task:
    """A target, a head, a loss, metrics, and the columns of a prediction."""

    # Whether it trains a network. If not, it has no processor, and its results are those of stages of its own.
    learns: ClassVar[bool] = True
    # What `Estimator.evaluate` writes.
    evaluation_files: ClassVar[tuple[str, ...]] = ("test_predictions.tsv",)
    # Whether the targets come from the true trees.
    needs_trees: ClassVar[bool] = False
    # Whether it gives rates, sizes or times, which every unseen base would lower.
    is_absolute: ClassVar[bool] = True
    # Whether it defines `export`.
    exports: ClassVar[bool] = False
    training_settings: ClassVar[type[TrainingSettings]] = TrainingSettings
    prediction_settings: ClassVar[type[GenomeSettings]] = GenomeSettings
    # Raise a stage's number when a change to this task's code changes what that stage makes.
    code_versions: ClassVar[dict[str, int]] = {}

    def simulator(self, block: dict[str, Any]) -> Any:
        """What the config's `simulator` block describes."""
        return simulators.build(block)

    def completed(
        self, simulator: dict[str, Any], processor: dict[str, Any], prediction: Any, seed: int
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """The blocks `simulator` and `processor`, with the defaults that depend on other blocks or on the VCF."""
        return simulator, processor

    def targets(self, simulator: BaseSimulator, processor: Processor) -> dict[str, Any]:
        """What a model must know of its targets, as JSON. Refuses parts that do not suit the task."""
        raise NotImplementedError

    def prediction_files(self, processor: Processor) -> list[str]:
        """What `Estimator.predict` writes."""
        return []

    def tracks(self, card: Card) -> dict[str, str]:
        """The bedGraph files that are made of `predictions.tsv`, each with its column."""
        return {}

    def on_track(self, card: Card, prediction: Any, windows: "pd.DataFrame") -> "pd.DataFrame":
        """These rows of `predictions.tsv`, with the `start` and `end` of the bases that their values speak of."""
        return windows

    def trains_on_vcf(self, training: Any) -> bool:
        """Whether training, with these settings, reads the windows of the user's VCF."""
        return False

    def needs(self, processor: Processor, prediction: Any) -> Needs:
        """What a VCF must offer for this prediction."""
        return processor.needs()

    def check_prediction(self, card: Card, processor: Processor, prediction: Any, selection: Selection) -> None:
        """Refuse the task's own prediction keys, where they do not fit the model or the samples chosen."""

    def store(
        self, processor: Processor, h: Haplotypes, trees: "tskit.TreeSequence | None", rng: np.random.Generator
    ) -> Arrays:
        """What a chunk of features holds for one simulation, beside its labels."""
        return processor.store(h, trees if processor.needs().trees else None)

    def export(
        self,
        folder: Path,
        processor: Processor,
        h: Haplotypes,
        trees: "tskit.TreeSequence",
        rng: np.random.Generator,
        facts: dict[str, Any],
    ) -> None:
        """Write one simulation as a folder of arrays for other programs. `facts` name it and its split."""
        raise NotImplementedError

    def windows(self, genome: "Genome", length: int, processor: Processor, prediction: Any) -> "pd.DataFrame":
        """The regions of a VCF to extract: `chrom`, `start`, `end` and `status`."""
        return genome.windows(length, prediction.step or length)

    def input_shape(self, processor: Processor, record: Record, tables: Arrays) -> tuple[int, ...]:
        """The shape of one example, as the network gets it."""
        return processor.features(record.arrays, tables).shape

    def estimator_of(self, card: Card) -> "type[Estimator]":
        raise NotImplementedError

    def answer(self, card: Card, folder: Path) -> str:
        """What a prediction in `folder` found, in a few lines for the terminal."""
        return ""

    def methods(self, results: "Results") -> str:
        """Sentences for a paper, on what the task did with the features. `report.citations.cite` names a source."""
        return ""

    def sections(self, results: "Results") -> "list[Section]":
        """The task's part of the report, the answer first."""
        raise NotImplementedError
