"""A convolutional network to which the individuals of a population are exchangeable."""

import torch
from torch import Tensor, nn

from coalforge.haplotypes import Sampling
from coalforge.networks.layers import snps
from coalforge.networks.layers.packing import Convolution, Packing, max_pool

CHANNELS = 32, 160
SITE = 32
JOINT = 64


class Exchangeable(nn.Module):
    """The layers of `ExchangeableCNN`. An input with two channels holds SNPs; one with a single channel holds bins."""

    def __init__(self, shape: tuple[int, ...], sampling: Sampling, pooling: str, width: int):
        super().__init__()
        self.sampling, self.pooling = sampling, pooling
        individuals = sampling.populations.values()
        self.sizes = [size * shape[-2] // max(individuals) for size in individuals]
        self.binned = shape[-3] == 1
        self.first = Convolution(1, CHANNELS[0], 5, stride=2)
        self.site = nn.Linear(len(self.sizes) + (0 if self.binned else 1 + len(snps.LAGS)), SITE)
        self.shared = Convolution(SITE, CHANNELS[0], 5, stride=2)
        self.second = Convolution(*CHANNELS, 5, stride=2)
        self.joint = nn.Linear(len(self.sizes) * CHANNELS[1], JOINT)
        nn.init.normal_(self.site.weight)
        self.density = snps.Density()
        self.head = nn.Sequential(nn.Linear(SITE + JOINT + snps.Density.WIDTH, 128), nn.SiLU(), nn.Linear(128, width))

    def forward(self, x: Tensor) -> Tensor:
        x = x.reshape(len(x), len(self.sizes), *x.shape[-3:])
        genotypes = torch.cat([x[:, k, 0, :size] for k, size in enumerate(self.sizes)], dim=1).transpose(1, 2)
        packing, rows, shared, scale = self._bins(genotypes) if self.binned else self._snps(genotypes, x[:, 0, 1, 0])
        sites = packing.blank(self.site(shared).relu_())
        summaries = [self.density(packing.lengths, scale), packing.mean(sites)]
        packing = packing.halved()
        # What all rows share is convolved once. Its -inf makes the spacers 0 after the ReLU.
        shared = packing.blank(self.shared(sites[:, None]), -torch.inf)
        rows = self.second((self.first(rows[..., None]) + shared).relu_())
        parts = rows.split(self.sizes, dim=1) if len(self.sizes) > 1 else [rows]
        pooled = torch.cat([self._pool(part) for part in parts], dim=1)
        joint = self.joint(pooled).relu_()
        return self.head(torch.cat([*summaries, packing.halved().mean(joint)], dim=1))

    def _snps(self, genotypes: Tensor, distances: Tensor) -> tuple[Packing, Tensor, Tensor, Tensor]:
        """Pack the columns from the first to the last that holds anything but zeros."""
        used = (distances > 0) | (genotypes.sum(2) > 0)
        first = used.int().argmax(1)
        end = (used * torch.arange(1, used.shape[1] + 1, device=used.device)).amax(1)
        packing = Packing.of(end - first, unit=4)
        rows = packing.take(genotypes, first)
        # The first SNP's distance depends on whether padding precedes it, so it is not read.
        spacing, mean = snps.relative((packing.take(distances, first) * (packing.rank > 0))[:, None], packing)
        shared = [snps.log_odds(rows, self.sampling), spacing, snps.linkage(rows, packing, gametes=False)]
        return packing, rows, torch.cat(shared, dim=1), mean

    def _bins(self, counts: Tensor) -> tuple[Packing, Tensor, Tensor, Tensor]:
        """Pack all columns: an empty bin is data."""
        packing = Packing.of(torch.full((len(counts),), counts.shape[1], device=counts.device), unit=4)
        rows, mean = snps.relative(packing.take(counts), packing)
        return packing, rows, torch.stack([part.mean(1) for part in rows.split(self.sizes, dim=1)], dim=1), mean

    def _pool(self, rows: Tensor) -> Tensor:
        if self.pooling == "max":
            return max_pool(rows, 1, rows.shape[1]).squeeze(1).relu()
        return rows.relu().mean(1) if self.pooling == "mean" else rows.relu().sum(1)
