"""For each question: the values of its config, and the CPU seconds that its run will take."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from coalforge.core.errors import InputError
from coalforge.stats.recombination import PARTS
from coalforge.tasks.sweeps.population import SHORT, default_copies
from coalforge.tools.new.facts import MOST_HAPLOTYPES, Facts
from coalforge.tools.new.request import Request

# Relative results do not depend on the size that the priors are laid around.
NOMINAL_SIZE = 10_000
FEWEST_HAPLOTYPES = 8
# A lesser deficit of heterozygotes may be from structure or from the calls.
LEAST_SELFING = 0.3
DIFFERENCES_IN_WINDOW, LONGEST_WINDOW = 10, 200_000
# Bases between SNPs, beyond which most windows of a locus have too few.
SPARSEST = 10_000


@dataclass
class Draft:
    """`prediction` adds to the keys that the user gave, and `on_cost` to the sentence that gives `seconds`."""

    values: dict[str, Any]
    seconds: float
    observation: dict[str, float] = field(default_factory=dict)
    prediction: dict[str, Any] = field(default_factory=dict)
    on_cost: str = ""


def history(request: Request, facts: Facts) -> Draft:
    rate = request.mutation_rate or _rounded(facts.diversity / (4 * NOMINAL_SIZE))
    meaning = "per base and generation. Give it a prior, such as [1e-8, 2e-8], and the intervals allow for that"
    if request.is_relative:
        meaning = "only places the priors: with `callable_bases: unknown`, sizes and times are relative"
    return Draft({"mutation_rate": rate, "on_rate": meaning}, 30)


def split(request: Request, facts: Facts) -> Draft:
    values = history(request, facts).values
    size = NOMINAL_SIZE if request.is_relative else _size(facts, values["mutation_rate"])
    demes = [re.sub(r"\W", "_", name, flags=re.ASCII) for name in facts.samples]
    if not all(name.isidentifier() and name != "ancestor" for name in demes) or len(set(demes)) < 2:
        demes = ["first", "second"]
    values |= {
        "size": size,
        "demes": demes,
        "ancestor": "ancestor",
        "sizes": [max(size // 100, 10), size * 20],
        "times": [max(size // 500, 1), size * 10],
        "migration": [_rounded(migrants / (4 * size)) for migrants in (0.05, 20)],
    }
    return Draft(values, 90, prediction={"population": dict(zip(demes, facts.samples, strict=True))})


def sweeps(request: Request, facts: Facts) -> Draft:
    n_samples, rate = _n_samples(facts), request.mutation_rate
    if (spacing := facts.bases / facts.n_snps) > SPARSEST:
        raise InputError(
            f"the SNPs lie {spacing:,.0f} bases apart, and a model of sweeps needs one in {SPARSEST:,}. "
            "Give a VCF of all SNPs, or rank these with `coalforge scan`"
        )
    if request.demography is None and facts.is_whole and facts.bases < SHORT:
        raise InputError(
            f"the VCF spans {facts.bases / 1e6:.3g} Mb, and a history needs {SHORT / 1e6:g} Mb to be fitted: in "
            "less, a sweep would pass for a bottleneck. Give the whole genome, or the population's history as "
            "--demography: a demes file, or a stdpopsim model such as HomSap/OutOfAfrica_3G09"
        )
    values: dict[str, Any] = {"n_samples": n_samples, "demography": request.demography or "fit", "n_simulations": 2500}
    values["mutation_rate"] = rate
    if facts.inbreeding > LEAST_SELFING:
        values["selfing_rate"] = round(2 * facts.inbreeding / (1 + facts.inbreeding), 2)
    scanned = facts.all_bases * (1 + default_copies(facts.all_bases))
    seconds = 90 + (0.15 * values["n_simulations"] + 0.45e-6 * scanned) * (0.8 + n_samples * facts.ploidy / 1000)
    on_cost = ", or a few times that if the genome recombines faster than a human one"
    return Draft(values, seconds, _flaws(facts), on_cost=on_cost)


def recombination(request: Request, facts: Facts) -> Draft:
    rate, n_samples = request.mutation_rate or np.nan, _n_samples(facts)
    length = int(_rounded(DIFFERENCES_IN_WINDOW / (facts.diversity * (1 - facts.lost_rate)), 1))
    if length > min(LONGEST_WINDOW, facts.longest / 2):
        raise InputError(
            f"the SNPs are too sparse for a map: it needs windows of {length:,} bases to hold enough of them. "
            f"The limit is {LONGEST_WINDOW:,}, or half of the longest contig. Give a VCF of all SNPs"
        )
    size = _size(facts, rate)
    # From far less than one crossover in the history of a window's sample, to more than linkage can tell.
    rates = [_rounded(rho / (4 * size * length), 1) for rho in (0.08, 300)]
    values: dict[str, Any] = {"n_samples": n_samples, "length": length, "n_simulations": 8000}
    values |= {"recombination_rates": rates, "mutation_rates": [_rounded(rate / 3), _rounded(2.5 * rate)]}
    values["demography"] = request.demography
    values["sequence_length"] = PARTS * length
    each = 0.016 + 0.00005 * n_samples * facts.ploidy
    seconds = 60 + values["n_simulations"] * each + 0.008 * 2 * facts.all_bases / length
    return Draft(values, seconds, _flaws(facts) | {"error_rate": 0.001})


KINDS: dict[str, Callable[[Request, Facts], Draft]] = {
    kind.__name__: kind for kind in (history, split, sweeps, recombination)
}


def _n_samples(facts: Facts) -> int:
    [size] = facts.samples.values()
    if facts.ploidy > 2:
        raise InputError(f"the samples have ploidy {facts.ploidy}, and only haploids and diploids are simulated")
    if size * facts.ploidy < FEWEST_HAPLOTYPES:
        raise InputError(f"linkage cannot be told from {size * facts.ploidy} haplotypes. It takes {FEWEST_HAPLOTYPES}")
    return min(size, MOST_HAPLOTYPES // facts.ploidy)


def _flaws(facts: Facts) -> dict[str, float]:
    missing_rate = facts.observed["missing_rate"]
    found = facts.observed | {"missing_rate": _rounded(missing_rate) * (missing_rate > 0.002)}
    return {name: value for name, value in found.items() if value}


def _size(facts: Facts, mutation_rate: float) -> int:
    return max(int(_rounded(facts.diversity / (4 * mutation_rate))), 10)


def _rounded(value: float, digits: int = 2) -> float:
    return float(f"{value:.{digits}g}")
