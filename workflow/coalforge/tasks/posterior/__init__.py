"""The `posterior` task: the distribution of a simulator's parameters, given one region."""

from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from coalforge.core.errors import InputError
from coalforge.core.settings import ExistingFile, key
from coalforge.genomes.settings import GenomeSettings, Selection
from coalforge.processors import Processor
from coalforge.processors.recombination import recombination_summaries
from coalforge.simulators import BaseSimulator
from coalforge.tasks.base import Task
from coalforge.tasks.card import Card

if TYPE_CHECKING:
    import pandas as pd

    from coalforge.genomes.genome import Genome
    from coalforge.report.page import Section
    from coalforge.tasks.estimator import Estimator
    from coalforge.tasks.results import Results


# The columns and labels that the workflow adds.
RESERVED = (
    "chrom",
    "start",
    "end",
    "draw",
    "simulation",
    "scenario",
    "n_snps",
    "accessible",
    "summaries",
)


MAP = "recombination_map.txt"


def makes_map(processor: Processor) -> bool:
    return isinstance(processor, recombination_summaries)


class PosteriorPrediction(GenomeSettings):
    after_extraction = ("truth",)

    truth: ExistingFile | None = key(
        None, "for a simulated VCF: a table of `chrom start end` and true parameters, which the report shows"
    )


class Posterior(Task):
    prediction_settings = PosteriorPrediction

    def prediction_files(self, processor: Processor) -> list[str]:
        return ["posterior_samples.parquet", *[MAP] * makes_map(processor)]

    def tracks(self, card: Card) -> dict[str, str]:
        return {f"{quote(name, safe='')}_median.bedgraph": f"{name}_median" for name in card.targets["priors"]}

    def targets(self, simulator: BaseSimulator, processor: Processor) -> dict[str, Any]:
        if not simulator.parameters:
            raise InputError("simulator: there is nothing to infer. Give a key a prior, such as [1000, 50000]")
        if makes_map(processor) and "recombination_rate" not in simulator.parameters:
            raise InputError(f"simulator: {processor.class_name} makes a map, so `recombination_rate` needs a prior")
        for name in simulator.parameters:
            if name in RESERVED or "," in name:
                raise InputError(f"simulator: a parameter cannot be called {name!r}. Rename it")
            if name not in simulator.all_priors:
                raise InputError(f"simulator: the parameter {name} needs a key of that name, holding its prior")
        return {"priors": {name: simulator.all_priors[name].as_config() for name in simulator.parameters}}

    def check_prediction(self, card: Card, processor: Processor, prediction: Any, selection: Selection) -> None:
        if makes_map(processor) and prediction.windows is not None:
            raise InputError("a map lays its own windows. Leave `windows` out, and narrow it with `accessible`")
        if prediction.truth is not None:
            from coalforge.tasks.posterior.truth import read_truth

            read_truth(prediction.truth, list(card.targets["priors"]))

    def windows(self, genome: "Genome", length: int, processor: Processor, prediction: Any) -> "pd.DataFrame":
        from coalforge.tasks.posterior.genetic_map import lay_windows

        if not makes_map(processor):
            return super().windows(genome, length, processor, prediction)
        middle = length - 2 * processor.flank(length)
        return lay_windows(genome, middle, prediction.step or max(middle // 2, 1))

    def estimator_of(self, card: Card) -> "type[Estimator]":
        from coalforge.tasks.posterior.estimator import PosteriorEstimator

        return PosteriorEstimator

    def answer(self, card: Card, folder: Path) -> str:
        from coalforge.tasks.posterior.answer import answer

        return answer(card, folder)

    def methods(self, results: "Results") -> str:
        from coalforge.tasks.posterior.answer import methods

        return methods(results)

    def sections(self, results: "Results") -> "list[Section]":
        from coalforge.tasks.posterior.sections import sections

        return sections(results)


TASK = Posterior()
