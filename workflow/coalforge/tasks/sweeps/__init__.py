"""The `sweeps` task: the probability that a locus holds a selective sweep."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from coalforge.core.errors import InputError, located
from coalforge.core.priors import Prior
from coalforge.genomes.settings import Selection
from coalforge.genomes.windows import covered_bases
from coalforge.processors import Processor
from coalforge.processors.statistics_grid import sweep_statistics
from coalforge.simulators import BaseSimulator
from coalforge.simulators.sweeps import Sweeps
from coalforge.tasks.base import Task
from coalforge.tasks.card import Card
from coalforge.tasks.sweeps import defaults
from coalforge.tasks.sweeps.settings import SweepPrediction, SweepTraining

if TYPE_CHECKING:
    import pandas as pd

    from coalforge.genomes.genome import Genome
    from coalforge.report.page import Section
    from coalforge.tasks.estimator import Estimator
    from coalforge.tasks.results import Results

# A VCF's own tables need at least this many loci's worth of genome.
LOCI_FOR_OWN_TABLES = 20


class SweepClassification(Task):
    is_absolute = False
    training_settings = SweepTraining
    prediction_settings = SweepPrediction
    code_versions = {"train": 2, "predict": 2}

    def completed(
        self, simulator: dict[str, Any], processor: dict[str, Any], prediction: Any, seed: int
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        return defaults.completed(simulator, processor, prediction, seed)

    def targets(self, simulator: BaseSimulator, processor: Processor) -> dict[str, Any]:
        """`site` is the stretch of a locus, in shares of its length, in which sweeps were simulated.

        It is the middle for a simulator that does not tell.
        """
        if isinstance(simulator, Sweeps) and simulator.sweep_fraction in (0, 1):
            raise InputError("simulator.sweep_fraction: a classifier needs both classes, so between 0 and 1")
        parts = (part for scenario in simulator.scenarios(None) for part in scenario.simulator.components)
        sites = [part.position for part in parts if isinstance(part, Sweeps) and part.sweep_fraction > 0]
        ends = [end for site in sites for end in ((site.low, site.high) if isinstance(site, Prior) else (site,))]
        return {"site": [min(ends, default=0.5), max(ends, default=0.5)]}

    def prediction_files(self, processor: Processor) -> list[str]:
        return ["regions.bed", "candidates.bed"] + ["region_statistics.tsv"] * isinstance(processor, sweep_statistics)

    def tracks(self, card: Card) -> dict[str, str]:
        return {"p_sweep.bedgraph": "p_sweep"}

    def on_track(self, card: Card, prediction: SweepPrediction, windows: "pd.DataFrame") -> "pd.DataFrame":
        """One step, around where each locus would hold the selected site."""
        from coalforge.tasks.sweeps.regions import centre_of

        length = card.sampling.sequence_length
        step = prediction.step_for(length)
        start = windows["start"] + centre_of(card.targets["site"], length) - step // 2
        return windows.assign(start=start.clip(lower=windows["start"]), end=(start + step).clip(upper=windows["end"]))

    def trains_on_vcf(self, training: SweepTraining) -> bool:
        return training.domain_adaptation is not None

    def check_prediction(
        self, card: Card, processor: Processor, prediction: SweepPrediction, selection: Selection
    ) -> None:
        if prediction.normalise_with == "vcf" and type(processor).make_tables is Processor.make_tables:
            raise InputError(f"normalise_with: {processor.class_name} normalises nothing. Leave this key out")
        adapted_with = card.fitted.get("adapted_with", prediction.normalise_with)
        if adapted_with != prediction.normalise_with:
            raise InputError(f"this model was adapted with `normalise_with: {adapted_with}`. Predict with that too")

    def windows(
        self, genome: "Genome", length: int, processor: Processor, prediction: SweepPrediction
    ) -> "pd.DataFrame":
        table = genome.windows(length, prediction.step_for(length))
        if prediction.normalise_with == "vcf":
            with located("normalise_with"):
                _require_a_genome(table[table["status"] == "ok"], length)
        return table

    def estimator_of(self, card: Card) -> "type[Estimator]":
        from coalforge.tasks.sweeps.estimator import SweepEstimator

        return SweepEstimator

    def answer(self, card: Card, folder: Path) -> str:
        from coalforge.tasks.sweeps.sections import answer

        return answer(folder)

    def methods(self, results: "Results") -> str:
        from coalforge.tasks.sweeps.sections import methods

        return methods(results)

    def sections(self, results: "Results") -> "list[Section]":
        from coalforge.tasks.sweeps.sections import sections

        return sections(results)


def _require_a_genome(loci: "pd.DataFrame", length: int) -> None:
    if (covered := covered_bases(loci)) < LOCI_FOR_OWN_TABLES * length:
        raise InputError(
            f"the VCF's loci cover {covered:,} bases, and its own tables need {LOCI_FOR_OWN_TABLES * length:,}: "
            "in a short region, a sweep would be its own baseline. Use `normalise_with: model`"
        )


TASK = SweepClassification()
