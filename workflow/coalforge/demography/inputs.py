"""Which samples of a VCF a set of models is fitted to, and how their genome is read."""

import dataclasses
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from coalforge.core.errors import InputError, located
from coalforge.demography.cells import MOST_JOINT
from coalforge.demography.models import MOST_SAMPLED, Model, Parametric
from coalforge.demography.settings import DemographyPrediction
from coalforge.genomes.check import check_genome
from coalforge.genomes.genome import Genome
from coalforge.genomes.reading import parts_of, read_parts
from coalforge.genomes.samples import group_samples
from coalforge.genomes.settings import Selection, Use
from coalforge.io.text import some
from coalforge.io.vcf import Vcf


def check_inputs(
    settings: DemographyPrediction, models: Mapping[str, Model], linkage: bool = False
) -> tuple[DemographyPrediction, Selection, Use]:
    """The settings for the genome's account, and how to read the files. Refuses what does not fit."""
    chosen = _populations(settings, models)
    if linkage and settings.callable_bases is not None:
        raise InputError(
            "`linkage` needs all the SNPs of long stretches, and `callable_bases` is for loci or thinned SNPs"
        )
    if linkage and len(chosen) > MOST_JOINT:
        raise InputError(f"`linkage` takes at most {MOST_JOINT} sampled populations, and these are {len(chosen)}")
    settings = settings.for_account().model_copy(update={"population": chosen if settings.population_map else None})
    use = Use(absolute=settings.callable_bases != "unknown", models_recurrence=True)
    selection = check_genome(settings, None, use, seed=0)
    if linkage and selection.ploidy > 2:
        raise InputError(f"`linkage` is for haploids and diploids, and these calls have {selection.ploidy} alleles")
    return settings, selection, dataclasses.replace(use, ancestral=selection.ancestral is not None)


@contextmanager
def open_genome(settings: DemographyPrediction, models: Mapping[str, Model], threads: int = 1) -> Iterator[Genome]:
    """For work outside the workflow."""
    settings, selection, use = check_inputs(settings, models)
    with read_parts(settings, selection, parts_of(settings, threads), threads) as reading:
        yield reading.genome(use)


def _populations(settings: DemographyPrediction, models: Mapping[str, Model]) -> dict[str, str]:
    """The map's name of each population that is used."""
    groups = list(group_samples(settings, Vcf(settings.vcf[0]).samples))
    parametric = [model for model in models.values() if isinstance(model, Parametric)]
    if len(parametric) < len(models) and len(groups) > 1:
        raise InputError(
            f"SizeHistory is of one population, and the map has {some(groups, 30)}. "
            f"Choose one, as in `population: {groups[0]}`"
        )
    if settings.population is None and parametric:
        groups = _named_in(parametric[0], groups, settings)
    if len(groups) > MOST_SAMPLED:
        raise InputError(
            f"{len(groups)} populations are sampled, and the limit is {MOST_SAMPLED}. Fit fewer at a time, "
            "and name them under `population`"
        )
    for name, model in models.items():
        if isinstance(model, Parametric):
            with located(name):
                model.sampled(groups)
    return settings.population if isinstance(settings.population, dict) else {name: name for name in groups}


def _named_in(model: Parametric, groups: list[str], settings: DemographyPrediction) -> list[str]:
    """The map may have more populations than the model, or fewer, but not both: that is more likely a misspelling."""
    if len(groups) == len(model.extant) == 1:
        return groups
    if settings.population_map is None:
        raise InputError(f"the model has the populations {some(model.extant, 30)}, so give a `population_map`")
    named = [name for name in groups if name in model.demes]
    if not named or (len(named) < len(groups) and not set(model.extant) <= set(named)):
        example = "{" + ", ".join(f"{name}: ..." for name in model.extant) + "}"
        raise InputError(
            f"the model has the populations {some(model.extant, 30)}, and {settings.population_map} gives "
            f"{some(groups, 30)}. Say which of the map's to use, as in `population: {example}`"
        )
    return named
