"""Plain, slow versions of the pair kernels, written from their definitions."""

import msprime
import numpy as np
import tskit


def simulate(n=6, length=5000, seed=1, mutation_rate=2e-6, **options):
    """A short region with many trees. With whole positions, many sites have several mutations."""
    ts = msprime.sim_ancestry(
        n // 2, sequence_length=length, recombination_rate=2e-7, population_size=2000, random_seed=seed, **options
    )
    return msprime.sim_mutations(ts, rate=mutation_rate, random_seed=seed, **options)


def naive_spectra(genotypes, positions, pairs, window_size, length, scales):
    n = genotypes.shape[1]
    out = np.zeros((len(pairs), 2, len(scales), -(-length // window_size), n))
    for p, j, k in np.ndindex(len(pairs), len(scales), out.shape[3]):
        inside = (positions >= k * window_size) & (positions < min((k + scales[j]) * window_size, length))
        for site in genotypes[inside]:
            agrees = int(site[pairs[p][0]] == site[pairs[p][1]])
            out[p, agrees, j, k, site.sum()] += 1
            out[p, 1 - agrees, j, k, 0] += 1
    return out


def naive_export(ts, pairs, window_size, length, accessible=None, scales=(2, 8, 32, 64)):
    genotypes, positions = ts.genotype_matrix(), ts.sites_position
    keep = np.isin(genotypes, (0, 1)).all(axis=1) & ~(genotypes == 1).all(axis=1) & (positions < length)
    if accessible is not None:
        keep &= [x < length and bool(accessible[int(x)]) for x in positions]
    out = naive_spectra(genotypes[keep], positions[keep], pairs, window_size, length, scales)
    if accessible is not None:
        for j, k in np.ndindex(out.shape[2:4]):
            hidden = 1 - accessible[k * window_size : min((k + scales[j]) * window_size, length)].mean()
            out[:, :, j, k, 0] = np.exp([hidden, 1 - hidden])
    return out


def naive_log_tmrca(ts, nodes, window_size, length):
    starts = np.arange(0, length, window_size)
    ends = np.minimum(starts + window_size, length)
    areas = np.zeros((len(nodes), len(starts)))
    for tree in ts.trees():
        spans = np.minimum(ends, tree.interval.right) - np.maximum(starts, tree.interval.left)
        for p, (a, b) in enumerate(nodes):
            ancestor = tree.mrca(a, b)
            areas[p, spans > 0] += spans[spans > 0] * (np.nan if ancestor == tskit.NULL else tree.time(ancestor))
    return np.log(areas / (ends - starts))
