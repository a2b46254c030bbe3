"""How a genome's times were found, for the methods of a paper."""

from collections.abc import Iterator
from pathlib import Path

from coalforge.report.citations import cite
from coalforge.stats.pairs.smc import N_STATES
from coalforge.tasks.tmrca.answer_sections import facts_in
from coalforge.tasks.tmrca.tracks import SMOOTHED


def sentences(folder: Path, has_fitted_prior: bool) -> Iterator[str]:
    facts = facts_in(folder)
    pairs = "the two haplotypes of {:,} individuals" if facts["within_individuals"] else "{:,} pairs of haplotypes"
    fitted = ", whose size history and rate of recombination were fitted to the data" * has_fitted_prior
    along = " along the given genetic map" * (facts["on_map"] and has_fitted_prior)
    yield (
        f"For {pairs.format(facts['n_pairs'])}, we estimated the time to the most recent common ancestor in windows of "
        f"{facts['window_size']:,} bases {cite('korfmann2026')}. A convolutional network read the frequencies of the "
        f"{'derived' if facts['polarised'] else 'minor'} alleles that a pair shares or differs at, and corrected the "
        f"posterior of a pairwise SMC' {cite('marjoram2006')}{fitted}{along}."
    )
    if facts.get("by_density"):
        yield "As the callable bases were not known, their share was taken to follow the local density of SNPs."
    if facts["unit"] == "relative":
        yield "Times are relative to the mean time of two haplotypes of a population."
    elif facts["mutation_rate"]:
        yield f"Times assume {facts['mutation_rate']:g} mutations per base and generation."
    source = "the two haplotypes of each individual" if facts["history_within_individuals"] else "pairs of haplotypes"
    yield (
        f"The size history is the penalised maximum of the composite likelihood of {source} under the SMC', in "
        f"{N_STATES} epochs, as in PSMC {cite('li2011')}, with 90% bands from the variance of its score among blocks."
    )
    if (folder / "between.tsv").exists():
        yield f"The rate between populations was fitted alike, and divided by those within {cite('schiffels2014')}."
    yield (
        f"Recent coalescence is a sign of selection {cite('palamara2018')}, so we ranked regions by the mean log time "
        f"of the younger half of the pairs, over {SMOOTHED} windows."
    )
