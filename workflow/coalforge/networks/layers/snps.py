"""Inputs on a scale that suits a network at any rate, length and sample size."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from coalforge.haplotypes import Sampling
from coalforge.networks.layers.packing import Packing

LAGS = (1, 2, 4, 8, 16, 32, 64, 128)


def population_sizes(sampling: Sampling, n_sequences: int) -> list[int]:
    """How a matrix's sequences, which are haplotypes or individuals, divide among the populations."""
    each = n_sequences // sum(sampling.populations.values())
    return [each * size for size in sampling.populations.values()]


def log_odds(genotypes: Tensor, sampling: Sampling) -> Tensor:
    """Half the log odds of allele 1 in each population, with half a count added to both alleles."""
    parts = genotypes.split(population_sizes(sampling, genotypes.shape[1]), dim=1)
    counts = torch.stack([part.sum(1) for part in parts], dim=1)
    totals = counts.new_tensor(population_sizes(sampling, sampling.n_haplotypes))
    return torch.log((counts + 0.5) / (totals - counts + 0.5)) / 2


def relative(values: Tensor, packing: Packing) -> tuple[Tensor, Tensor]:
    """`log(1 + values / mean)` for `(slots, columns)`, and that mean, which is each example's own."""
    mean = packing.mean(values).mean(1)
    return torch.log1p(values / torch.where(mean > 0, mean, 1)[packing.example, None]), mean


def linkage(genotypes: Tensor, packing: Packing, gametes: bool) -> Tensor:
    """r² of each SNP with the one that lies each of `LAGS` before it, or 0 if there is none.

    With `gametes`, which is for haplotypes, further columns say whether the pair shows all four gametes.
    """
    n, reach = genotypes.shape[1], LAGS[-1]

    def earlier(x: Tensor) -> list[Tensor]:
        padded = functional.pad(x, (0, 0, reach, 0))
        return [padded[reach - lag : -lag] for lag in LAGS]

    # Sums of small whole numbers are exact, so equal counts compare equal.
    count = genotypes.sum(1, keepdim=True)
    spread = n * genotypes.square().sum(1, keepdim=True) - count.square()
    both = torch.stack([(genotypes * other).sum(1) for other in earlier(genotypes)], dim=1)
    other_count, other_spread = torch.cat(earlier(count), dim=1), torch.cat(earlier(spread), dim=1)
    columns = [(n * both - count * other_count).square() / (spread * other_spread).clamp(min=1)]
    if gametes:
        columns.append((both > 0) & (both < count) & (both < other_count) & (count + other_count - both < n))
    paired = packing.rank[:, None] >= packing.rank.new_tensor(LAGS)
    return torch.cat([column * paired for column in columns], dim=1)


class Density(nn.Module):
    """The logs of a region's number of SNPs and of their mean distance, standardised, with the tails drawn in.

    The means and deviations are those of the first training examples, and are saved with the weights.
    """

    WIDTH = 2
    EXAMPLES = 2048
    moments: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("moments", torch.zeros(3, self.WIDTH))

    def forward(self, lengths: Tensor, mean_distance: Tensor) -> Tensor:
        values = torch.stack([lengths + 1, mean_distance], dim=1)
        known = values > 0
        logs = torch.where(known, values, 1).log()
        if self.training:
            sums = torch.stack([known, logs, logs.square()]).sum(1)
            self.moments += sums * (self.moments[0] < self.EXAMPLES)
        mean, square = self.moments[1:] / self.moments[0].clamp(min=1)
        # Where every training matrix is full, the number of SNPs has no spread; the floor and asinh keep others tame.
        deviation = (square - mean.square()).clamp(min=0.01).sqrt()
        return 4 * torch.asinh((logs - mean) / deviation / 4) * known
