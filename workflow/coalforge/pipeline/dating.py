"""From a VCF to times of coalescence with a model of `pairwise_smc`, in the workflow and outside it."""

from pathlib import Path
from typing import TYPE_CHECKING

from coalforge.core import files
from coalforge.genomes.settings import Selection, Use
from coalforge.tasks.card import Card
from coalforge.tasks.tmrca import ANSWERS
from coalforge.tasks.tmrca.settings import TmrcaPrediction

if TYPE_CHECKING:
    from coalforge.genomes.genome import Genome
    from coalforge.report.page import Section
    from coalforge.tasks.tmrca.smc_estimator import SmcEstimator


def outputs(settings: TmrcaPrediction) -> list[str]:
    """Those that are known beforehand. Several populations bring more."""
    pairs = ["pairs.parquet"] if settings.pairs else []
    return ["predictions.tsv", "fit.json", "genome.json", "unseen.bed", *ANSWERS, *pairs]


def check_vcf(settings: TmrcaPrediction, seed: int) -> tuple[TmrcaPrediction, Selection, Use]:
    """The settings for the genome's account, and how to read all of its samples. Refuses what does not fit."""
    from coalforge.genomes.check import check_genome
    from coalforge.genomes.samples import group_samples
    from coalforge.haplotypes.sampling import naming_alternatives
    from coalforge.io.contigs import natural
    from coalforge.io.vcf import Vcf
    from coalforge.tasks.tmrca.pair_choice import choose_pairs, require_phase

    use = Use(
        phase=settings.pairs not in (None, "within_individuals"),
        genetic_map=settings.recombination_map is not None,
        absolute=not settings.is_relative,
    )
    settings = settings.for_account()
    if settings.population_map and settings.population is None:
        names = group_samples(settings, sorted(Vcf(settings.vcf[0]).samples, key=natural))
        settings = settings.model_copy(update={"population": {name: name for name in names}})
    with naming_alternatives(require_phase):
        selection = check_genome(settings, None, use, seed)
    if settings.pairs is not None:
        choose_pairs(settings.pairs, selection.samples, selection.ploidy, seed)
    return settings, selection, use


def date_genome(
    folder: Path, estimator: "SmcEstimator", genome: "Genome", threads: int, only_table: bool = False
) -> None:
    """Write the task's outputs, the verdict on the fit and the account of the genome."""
    from coalforge.genomes import statement
    from coalforge.pipeline import account_files
    from coalforge.pipeline.fit import require_a_window
    from coalforge.tasks.inference import inference
    from coalforge.tasks.tmrca.whole_genome import Dating, with_ancestors

    folder.mkdir(exist_ok=True)
    genome = with_ancestors(genome, folder / ".account.chunk")
    account = statement.log_account([genome])
    with inference(estimator):
        statuses = Dating(estimator, genome, threads).write(folder, only_table)
    require_a_window(statuses)
    account_files.write(folder, genome, account | {"windows": statuses})
    (folder / ".account.chunk").unlink(missing_ok=True)


def date_vcf(
    folder: Path, estimator: "SmcEstimator", settings: TmrcaPrediction, threads: int, only_table: bool = False
) -> None:
    from coalforge.genomes.reading import parts_of, read_parts
    from coalforge.haplotypes.sampling import naming_alternatives
    from coalforge.tasks.tmrca.pair_choice import require_phase

    settings, selection, use = check_vcf(settings, estimator.card.seed)
    with (
        naming_alternatives(require_phase),
        read_parts(settings, selection, parts_of(settings, threads), threads) as reading,
    ):
        date_genome(folder, estimator, reading.genome(use), threads, only_table)


def sections(folder: Path) -> list["Section"]:
    """Call it inside `figures.style`."""
    from coalforge.pipeline import account_files
    from coalforge.report.fit import verdict_section
    from coalforge.tasks.tmrca.answer_sections import answer_sections

    verdict = files.read_json(folder / "fit.json")
    warning = [verdict_section(verdict, 0)] if verdict["mismatch"] else []
    return [*warning, *answer_sections(folder), *account_files.sections(folder)]


def methods(folder: Path) -> str:
    from coalforge.pipeline import account_files
    from coalforge.tasks.tmrca.methods import sentences

    return " ".join([account_files.sentence(folder), *sentences(folder, True)])


def report_sections(folder: Path, card: Card) -> list["Section"]:
    """Those of a report outside the workflow."""
    from coalforge.report.citations import cite
    from coalforge.report.methods import methods_section

    n_simulations = sum(card.split_sizes.values())
    model = (
        f"The network had been trained on {n_simulations:,} simulations {cite('baumdicker2022')}, and was not changed."
    )
    return [*sections(folder), methods_section([methods(folder), model])]


def closing_words(folder: Path) -> str:
    from coalforge.tasks.tmrca.answer_sections import as_text
    from coalforge.trust.causes import describe

    return f"{describe(files.read_json(folder / 'fit.json'))}\n\n{as_text(folder)}"
