"""Flaws of a VCF that simulations must share, or a network would take them for biology."""

import math
from typing import NamedTuple

import numpy as np

from coalforge.genomes import frequencies
from coalforge.genomes.genome import Genome
from coalforge.genomes.survey import copies
from coalforge.haplotypes import Haplotypes
from coalforge.io.text import some

# The most by which the VCF's share of lost SNPs may differ from the simulations', where nothing makes up for it.
MOST_LOST = 0.04
# From this deficit of heterozygotes on, the two haplotypes of a diploid are no random pair.
INBRED = 0.1


class Flaw(NamedTuple):
    """What was found, and the value of `observation` that gives it to the simulations."""

    reason: str
    key: str
    value: float


def missing_calls(genome: Genome) -> Flaw | None:
    found, simulated = genome.missing_rate, genome.use.missing_rate
    if simulated is None or _is_for_the_whole(genome, simulated) or found <= 1.25 * simulated + 0.01:
        return None
    reason = f"{found:.1%} of the calls at its SNPs are missing, and {simulated:.1%} in the simulations"
    if poor := poor_samples(genome):
        reason += f". Most lack in {some(poor, 10)}: you may rather leave these out of `population_map`"
    return Flaw(reason, "missing_rate", float(f"{found:.2g}"))


def lost_snps(genome: Genome) -> Flaw | None:
    found, simulated = genome.lost_rate, genome.use.lost_rate
    if simulated is None or _is_for_the_whole(genome, simulated):
        return None
    if abs((1 - found) / (1 - simulated) - 1) <= MOST_LOST:
        return None
    reason = (
        f"{found:.0%} of its SNPs are lost or unseen, and {simulated:.0%} in the simulations. These features cannot "
        "make up for that, so the simulations must be thinned alike, whatever the cause of the loss"
    )
    return Flaw(reason, "unknown_ancestral_rate", min(round(found, 2), 0.99))


def _is_for_the_whole(genome: Genome, simulated: float) -> bool:
    """The start of a file must not refuse the very rate that the whole of it asked for."""
    return bool(simulated) and not genome.packed.is_whole


def frequency_filter(h: Haplotypes, min_maf: float) -> Flaw | None:
    """If the lowest minor allele frequencies are absent, though `min_maf` leaves them."""
    minor, called = frequencies.minor_counts(h)
    if h.n_haplotypes < 8 or len(minor) < 200 or not (lowest := frequencies.frequency_filter(minor, called, min_maf)):
        return None
    # Inbred lines carry each allele twice, which empties the first class with no filter at all.
    if inbreeding(h) > 0.5 and lowest < 3 / h.n_haplotypes:
        return None
    highest_absent = ((np.ceil(lowest * called - 1e-9) - 1) / called).max()
    reason = (
        f"rare alleles are absent: only {(minor / called < lowest).sum()} of {len(minor):,} SNPs looked at have a "
        f"minor allele frequency under {lowest:.3g}, so it was filtered by frequency or comes from an array"
    )
    return Flaw(reason, "min_maf", _roundest(highest_absent, lowest))


def _roundest(low: float, high: float) -> float:
    """The number in `(low, high]` that has the fewest decimals."""
    candidates = (math.floor(high * 10**digits + 1e-9) / 10**digits for digits in range(1, 9))
    return next((value for value in candidates if value > low), high)


def inbreeding(h: Haplotypes) -> float:
    """The deficit of heterozygotes within the populations of diploids, F; 0 where it cannot be told."""
    if h.ploidy != 2:
        return 0.0
    dosages, found, expected = h.dosages(), 0, 0.0
    for members in h.members.values():
        own = dosages[:, members[::2] // 2]
        derived, called = np.maximum(own, 0).sum(axis=1), 2 * (own >= 0).sum(axis=1)
        found += int((own == 1).sum())
        expected += (derived * (called - derived) / np.maximum(called - 1, 1)).sum()
    return 1 - found / expected if expected >= 50 else 0.0


def poor_samples(genome: Genome) -> list[str]:
    """Those with under half as many calls as the best quarter."""
    called = genome.packed.called
    return [name for name, n in zip(genome.samples, called, strict=True) if n < np.quantile(called, 0.75) / 2]


def duplicated_samples(genome: Genome, specimen: Haplotypes) -> str:
    """A sentence that names them, or nothing."""
    pairs = [f"{genome.samples[a]!r} and {genome.samples[b]!r}" for a, b in copies(specimen.dosages())]
    shown = "; ".join(pairs[:10]) + "; ..." * (len(pairs) > 10)
    return (
        f"these samples are clones or duplicates: {shown}. Leave one of each pair out of `population_map`"
        if pairs
        else ""
    )
