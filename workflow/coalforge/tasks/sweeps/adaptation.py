"""Domain adaptation by gradient reversal (Ganin and Lempitsky 2015; Mo and Siepel 2023)."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from coalforge.datasets.examples import Prepared
from coalforge.tasks.sweeps.settings import DomainAdaptation

LOSS_WEIGHT = 0.75


@dataclass(frozen=True)
class Domains:
    """The two kinds of locus that the embedding should not tell apart.

    The simulations are drawn with the share of sweeps expected in the VCF. With their own share, one half,
    the two could be made alike only by making neutral loci of the VCF look swept.
    """

    simulations: Prepared
    is_sweep: np.ndarray
    vcf: Prepared
    sweep_fraction: float

    def draw(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """The inputs of `n` simulations, then of `n` loci of the VCF."""
        n_sweeps = rng.binomial(n, self.sweep_fraction)
        classes = (np.flatnonzero(self.is_sweep), n_sweeps), (np.flatnonzero(~self.is_sweep), n - n_sweeps)
        simulated = np.concatenate([rng.choice(members, count) for members, count in classes])
        real = rng.integers(len(self.vcf), size=n)
        return np.concatenate([self.simulations.stack(simulated)["x"], self.vcf.stack(real)["x"]])


class Adversary(nn.Module):
    """Learns to tell the domains apart, while the embedding gets its gradient times `-reversal`."""

    def __init__(self, width: int, settings: DomainAdaptation):
        super().__init__()
        self.settings = settings
        self.reversal = 0.0
        self.layers = nn.Sequential(
            nn.Linear(width, 128), nn.ReLU(), nn.Dropout(0.2), nn.Linear(128, 32), nn.ReLU(), nn.Linear(32, 1)
        )

    def begin_epoch(self, epoch: int) -> None:
        ramp = self.settings.ramp_epochs - 1
        self.reversal = self.settings.max_lambda * (1 if epoch >= ramp else epoch / ramp)

    def forward(self, embedded: torch.Tensor) -> torch.Tensor:
        """The loss, for embeddings in the order of `Domains.draw`."""
        held = embedded.detach()
        odds = self.layers(held - self.reversal * (embedded - held)).squeeze(1)
        is_real = (torch.arange(len(odds), device=odds.device) >= len(odds) // 2).to(odds.dtype)
        return LOSS_WEIGHT * nn.functional.binary_cross_entropy_with_logits(odds, is_real)
