"""Giving a simulation the flaws of a VCF."""

import numpy as np

from coalforge.core.errors import InputError
from coalforge.core.settings import ExistingFile, Settings, Share, key
from coalforge.haplotypes import Haplotypes


class Observation(Settings):
    accessible: ExistingFile | None = key(None, "a mask, of which each simulation gets a slice")
    missing_rate: Share = key(0, "the share of calls that are missing")
    error_rate: Share = key(0, "the share of genotypes that are wrong")
    switch_rate: Share = key(0, "the chance of a phase switch at a heterozygous site")
    mispolarised_rate: Share = key(0, "the share of sites whose ancestral allele is wrong")
    min_maf: Share = key(0, "sites with a lower minor allele frequency are dropped")


def observe(h: Haplotypes, observation: Observation, rng: np.random.Generator) -> Haplotypes:
    if any(dict(observation).values()):
        raise InputError("observation: flaws are not supported yet")
    return h
