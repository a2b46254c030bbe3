"""Small regions for the tests of the posterior task's processors and networks."""

import functools

import msprime

from coalforge import Haplotypes

# The individuals of each population, and their ploidy.
SAMPLINGS = {
    "diploid": ({"A": 6}, 2),
    "haploid": ({"A": 9}, 1),
    "unequal": ({"B": 3, "A": 5}, 2),
    "three haploid": ({"A": 4, "C": 2, "B": 4}, 1),
}


@functools.cache
def simulate(sampling, seed=1, length=20_000, rate=1e-7, discrete=True):
    """A tree sequence with one mutation at each site. Samples need not be in the order of the population table."""
    sizes, ploidy = SAMPLINGS[sampling]
    demography = msprime.Demography()
    for name in "root", "A", "B", "C":
        demography.add_population(name=name, initial_size=3000)
    demography.add_population_split(8000, derived=["A", "B", "C"], ancestral="root")
    ts = msprime.sim_ancestry(
        sizes, demography=demography, ploidy=ploidy, sequence_length=length, recombination_rate=2e-8, random_seed=seed
    )
    ts = msprime.sim_mutations(ts, rate, random_seed=seed, discrete_genome=discrete)
    return ts.delete_sites([site.id for site in ts.sites() if len(site.mutations) > 1])


def region(sampling, seed=1, **options):
    return Haplotypes.from_tree_sequence(simulate(sampling, seed, **options))


def with_genotypes(h, genotypes, **changes):
    """`h` with other genotypes at the same sites."""
    facts = {"populations": h.populations, "ploidy": h.ploidy} | changes
    return Haplotypes(genotypes, h.positions, h.sequence_length, **facts)
