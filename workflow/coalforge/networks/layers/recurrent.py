"""GRUs along the SNPs of a region."""

import torch
from torch import Tensor, nn

from coalforge.haplotypes import Sampling
from coalforge.networks.layers import snps
from coalforge.networks.layers.packing import Packing, group_sums

UNITS = 84
SNP_WIDTH = 64


class SnpReader(nn.Module):
    """Embed each SNP, average the embeddings in at most `max_steps` runs, and read the runs in both directions.

    The result joins the GRU's last states, the mean embedding and the region's `Density`.
    """

    def __init__(self, n_sequences: int, sampling: Sampling, layers: int, max_steps: int, shuffle: bool, gametes: bool):
        super().__init__()
        self.sampling, self.max_steps, self.shuffle, self.gametes = sampling, max_steps, shuffle, gametes
        described = len(sampling.populations) + 1 + len(snps.LAGS) * (1 + gametes)
        self.genotypes = nn.Linear(n_sequences, SNP_WIDTH, bias=False)
        self.described = nn.Linear(described, SNP_WIDTH)
        nn.init.normal_(self.genotypes.weight, std=0.1 / n_sequences**0.5)
        nn.init.normal_(self.described.weight, std=0.5)
        self.density = snps.Density()
        self.gru = nn.GRU(SNP_WIDTH + snps.Density.WIDTH, UNITS, layers, batch_first=True, bidirectional=True)
        self.width = 2 * layers * UNITS + SNP_WIDTH + snps.Density.WIDTH

    def forward(self, genotypes: Tensor, distances: Tensor, packing: Packing) -> Tensor:
        if self.training and self.shuffle:
            genotypes = genotypes.gather(1, self._orders(genotypes, len(packing.lengths))[packing.example])
        spacing, mean_distance = snps.relative(distances, packing)
        density = self.density(packing.lengths, mean_distance)
        described = [snps.log_odds(genotypes, self.sampling), spacing, snps.linkage(genotypes, packing, self.gametes)]
        embedded = torch.relu(self.genotypes(genotypes) + self.described(torch.cat(described, dim=1)))
        runs, steps = self._runs(embedded, packing)
        inputs = torch.cat([runs, density[:, None].expand(-1, runs.shape[1], -1)], dim=2)
        _, states = self.gru(nn.utils.rnn.pack_padded_sequence(inputs, steps.cpu(), True, enforce_sorted=False))
        return torch.cat([*states, runs.sum(1) / steps[:, None], density], dim=1)

    def _orders(self, genotypes: Tensor, n_examples: int) -> Tensor:
        """For each example, a random order of the sequences that leaves each population in its columns."""
        sizes = snps.population_sizes(self.sampling, genotypes.shape[1])
        population = torch.repeat_interleave(torch.tensor(sizes, device=genotypes.device))
        draws = torch.rand(n_examples, len(population), device=genotypes.device)
        return (2 * population + draws).argsort(dim=1)

    def _runs(self, embedded: Tensor, packing: Packing) -> tuple[Tensor, Tensor]:
        """The runs' means as `(batch, steps, channels)`, and each example's steps. No SNPs make one step of zeros."""
        lengths = packing.lengths.clamp(min=1)
        steps = lengths.clamp(max=self.max_steps)
        longest = int(steps.max())
        spare = len(steps) * longest
        run = packing.example * longest + packing.rank * steps[packing.example] // lengths[packing.example]
        run = torch.where(packing.real, run, spare)
        means = group_sums(embedded, run, spare + 1) / torch.bincount(run, minlength=spare + 1).clamp(min=1)[:, None]
        return means[:spare].view(len(steps), longest, SNP_WIDTH), steps


class GenotypeGRU(nn.Module):
    """The layers of `RNN`."""

    def __init__(self, n_sequences: int, sampling: Sampling, layers: int, max_steps: int, dropout: float, width: int):
        super().__init__()
        self.reader = SnpReader(n_sequences, sampling, layers, max_steps, shuffle=True, gametes=False)
        self.head = nn.Sequential(
            nn.Linear(self.reader.width, 256), nn.SiLU(), nn.Dropout(dropout), nn.Linear(256, width)
        )

    def forward(self, x: Tensor) -> Tensor:
        packing = Packing.of((x[:, :, -1] >= 0).sum(1), unit=1)
        rows = packing.take(x)
        return self.head(self.reader(rows[:, :-1], rows[:, -1:], packing))


class HaplotypeGRU(nn.Module):
    """The layers of `ReLERNN`."""

    def __init__(self, sampling: Sampling, max_steps: int, shuffle: bool, width: int):
        super().__init__()
        self.reader = SnpReader(sampling.n_haplotypes, sampling, 1, max_steps, shuffle, gametes=True)
        self.head = nn.Sequential(nn.Linear(self.reader.width, 256), nn.SiLU(), nn.Linear(256, width))

    def forward(self, x: Tensor) -> Tensor:
        packing = Packing.of((x[:, :, 1] != 0).sum(1), unit=1)
        positions = x[:, :, :1]
        distances = packing.take(positions.diff(dim=1, prepend=torch.zeros_like(positions[:, :1])))
        haplotypes = packing.take(x[:, :, 1:]).clamp(min=0)
        return self.head(self.reader(haplotypes, distances, packing))
