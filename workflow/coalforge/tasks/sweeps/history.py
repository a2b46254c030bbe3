"""The size history that a scan for sweeps fits to its own genome. It need only give the same SNPs."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from coalforge.core import files, places
from coalforge.core.errors import InputError
from coalforge.demography.models import Parametric, read_models
from coalforge.demography.settings import DemographyPrediction
from coalforge.genomes.genome import Genome
from coalforge.genomes.questions import MOST_FAILED
from coalforge.genomes.settings import GenomeSettings
from coalforge.haplotypes import Sampling
from coalforge.simulators.size_history import SizeHistory
from coalforge.simulators.sweeps import Sweeps
from coalforge.tasks.sweeps.population import SHORT, Population, is_short, is_stated, mean_of

if TYPE_CHECKING:
    import pandas as pd

N_HISTORIES = 40
_READ = ("vcf", "population_map", "population", "ancestral", "outgroup", "ploidy")


def model_for(population: Population) -> dict[str, Any]:
    return {"class_name": "SizeHistory", "mutation_rate": mean_of(Sweeps(population.simulator).mutation_rate)}


def prediction_for(settings: GenomeSettings) -> dict[str, Any]:
    """What the fit would ask is taken as answered, and a thinned file or an array as it is: loci must match it."""
    own = {name: getattr(settings, name) for name in _READ}
    answers = {"accessible": settings.accessible or "all", "filtered": settings.filtered or "artefacts"}
    return own | answers | {"sequenced": True, "keep_rare": True}


def histories(draws: "pd.DataFrame", epochs: "pd.DataFrame", scale: float = 1) -> list[SizeHistory]:
    """Some of the `draws` of a free history, whose `epochs` are as in `history.tsv`."""
    sizes = draws[[f"N_{i}" for i in range(len(epochs))]].to_numpy()[:: max(1, len(draws) // N_HISTORIES)]
    return [SizeHistory(scale * epochs["start"].to_numpy(), scale * own, np.zeros(len(own))) for own in sizes]


def read_histories(folder: Path, deme: str) -> tuple[list[SizeHistory], bool]:
    """Those of a demography task's results, and whether their scale is the true one."""
    import pandas as pd

    from coalforge.demography.spaces import REFERENCE_SIZE
    from coalforge.tasks.tables import read_table

    facts = files.read_json(folder / "fit.json")
    is_absolute = facts["relative_to"] is None
    if not facts["is_free"]:
        return [SizeHistory.from_file(folder / "fitted.yaml", deme)], is_absolute
    draws = pd.read_parquet(folder / "draws.parquet")
    draws, epochs = draws[draws["model"] == facts["model"]], read_table(folder / "history.tsv")
    return histories(draws, epochs, 1 if is_absolute else REFERENCE_SIZE), is_absolute


def has_scale(genome: Genome, population: Population) -> bool:
    """Whether the mutation rate was stated, and it is known how much of the genome gave its SNPs."""
    settings, tally = genome.settings, genome.tally
    knows_snps = settings.filtered is not None or tally.failed_snps <= MOST_FAILED * tally.snps
    return is_stated(population.simulator, "mutation_rate") and genome.knows_callable and knows_snps


def require_enough(genome: Genome, population: Population) -> None:
    if not is_short(genome):
        return
    remedy = (
        "Give the simulator a `demography`: a size, a demes file, a stdpopsim model, or `{from: history.yaml}` for "
        "a fit to a whole genome"
        if population.is_trained_on
        else "This simulator cannot give a null itself, so call by `call_threshold: 0.9` under `prediction`"
    )
    raise InputError(
        f"a history is fitted only to {SHORT / 1e6:g} Mb or more, as a sweep may fill a shorter region, and "
        f"{genome.source} spans {places.n_bases(genome.extents) / 1e6:.2g} Mb. {remedy}"
    )


def require_isolated(block: dict[str, Any], sampling: Sampling) -> None:
    """Refuse, before they are fitted, models in which `Sweeps` could not simulate the population."""
    for model in read_models(block).values():
        if isinstance(model, Parametric):
            SizeHistory.from_graph(model.graph(model.middle), next(iter(sampling.populations)))


def fitted(genome: Genome, population: Population, seed: int) -> Population:
    """`population` with a history of this genome, for work outside the workflow."""
    from coalforge.demography.estimates import Tables
    from coalforge.demography.posterior import fit
    from coalforge.demography.spectra import spectra_of

    spectra = spectra_of(genome, DemographyPrediction.parse(prediction_for(genome.settings)))
    best = Tables(fit(spectra, read_models(model_for(population)), seed)).best
    return population.with_histories(histories(best.draws, best.history()), has_scale(genome, population))
