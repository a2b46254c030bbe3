"""Convolutions along each row, alternating with means over the rows of each population."""

import torch
from torch import Tensor, nn

from coalforge.haplotypes import Sampling
from coalforge.networks.layers import snps
from coalforge.networks.layers.packing import Convolution, Packing, max_pool

HIDDEN = 128


class Block(nn.Module):
    """One convolution of each row joined to what all rows share. The shared part is convolved once, not per row."""

    def __init__(self, row_channels: int, shared_channels: int, features: int):
        super().__init__()
        self.rows = Convolution(row_channels, features, 3)
        self.shared = Convolution(shared_channels, features, 3)
        for layer in self.rows, self.shared:
            nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")

    def forward(self, rows: Tensor, shared: Tensor, packing: Packing) -> Tensor:
        # The -inf makes the spacers 0 after the ReLU.
        return (self.rows(rows) + packing.blank(self.shared(shared[:, None]), -torch.inf)).relu_()


class SPIDNA(nn.Module):
    """The layers of `SPIDNA_embedding_network`. Every block's means, averaged over the SNPs, reach the output."""

    def __init__(self, n_rows: int, sampling: Sampling, n_blocks: int, features: int, width: int):
        super().__init__()
        self.sampling = sampling
        self.sizes = snps.population_sizes(sampling, n_rows)
        means = len(self.sizes) * features
        self.blocks = nn.ModuleList(
            [Block(1, len(self.sizes) + 1, features), *(Block(features, means, features) for _ in range(n_blocks - 1))]
        )
        self.density = snps.Density()
        self.head = nn.Sequential(
            nn.Linear(n_blocks * means + snps.Density.WIDTH, HIDDEN),
            nn.SiLU(),
            nn.Linear(HIDDEN, HIDDEN),
            nn.SiLU(),
            nn.Linear(HIDDEN, width),
        )

    def forward(self, x: Tensor) -> Tensor:
        packing = Packing.of((x[:, 0] >= 0).sum(1), unit=2 ** (len(self.blocks) - 1))
        columns = packing.take(x.transpose(1, 2))
        spacing, mean_distance = snps.relative(columns[:, :1], packing)
        summaries = [self.density(packing.lengths, mean_distance)]
        rows = columns[:, 1:, None]
        shared = packing.blank(torch.cat([snps.log_odds(columns[:, 1:], self.sampling), spacing], dim=1))
        for number, block in enumerate(self.blocks):
            if number:
                rows, shared, packing = max_pool(rows, 2, 1), max_pool(shared[:, None], 2, 1)[:, 0], packing.halved()
            rows = block(rows, shared, packing)
            parts = rows.split(self.sizes, dim=1) if len(self.sizes) > 1 else [rows]
            shared = torch.cat([part.sum(1) / part.shape[1] for part in parts], dim=1)
            summaries.append(packing.mean(shared))
        return self.head(torch.cat(summaries, dim=1))
