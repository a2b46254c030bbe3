"""The conditional density of the parameters."""

import gc
import math
from typing import Any

import torch
import zuko
from torch import nn
from zuko.flows import MaskedAutoregressiveTransform
from zuko.transforms import MonotonicAffineTransform

from coalforge.tasks.posterior.spline import N_NUMBERS, spline

WIDTH = 64
SPLINES = 2
# Drawing takes this many passes through each layer, however many parameters there are.
MAX_PASSES = 4


class Flow(nn.Module):
    """An autoregressive shift and scale, then rational-quadratic splines (Durkan et al. 2019).

    The first layer finds where a posterior lies and how narrow it is; the splines give it its shape.
    Each layer starts as the identity, so an untrained flow is the prior.
    """

    spread: torch.Tensor

    def __init__(self, n_parameters: int, context: int):
        super().__init__()
        self.n_parameters = n_parameters
        self.register_buffer("spread", torch.ones(n_parameters))
        self.summary = nn.Sequential(nn.Linear(context, WIDTH), nn.SiLU(), nn.Linear(WIDTH, WIDTH))
        order = torch.arange(n_parameters)
        layers = []
        for i, (univariate, n_numbers) in enumerate([(_affine, 2), *[(spline, N_NUMBERS)] * SPLINES]):
            layer = MaskedAutoregressiveTransform(
                n_parameters,
                WIDTH,
                passes=MAX_PASSES,
                order=order.flip(0) if i % 2 else order,
                hidden_features=[WIDTH],
                activation=nn.SiLU,
                univariate=univariate,
                shapes=[(n_numbers,)],
            )
            for weight in layer.hyper[-1].parameters():
                nn.init.zeros_(weight)
            layers.append(layer)
        self.layers = zuko.lazy.LazyComposedTransform(*layers)

    def log_density(self, theta: torch.Tensor, embedding: torch.Tensor) -> torch.Tensor:
        """Of the distribution that `sample` draws from."""
        z, log_jacobian = self._to_noise(theta, embedding)
        return log_jacobian + _log_normal(z / self.spread) - self.spread.log().sum()

    def loss(self, theta: torch.Tensor, embedding: torch.Tensor) -> torch.Tensor:
        """What training lowers. It leaves out the calibration, which may still be another model's."""
        z, log_jacobian = self._to_noise(theta, embedding)
        return -(log_jacobian + _log_normal(z)).mean()

    def _to_noise(self, theta: torch.Tensor, embedding: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        with torch.autocast(theta.device.type, enabled=False):  # a narrow posterior needs all the digits
            context, logarithms = self.summary(embedding.float()), []
            for layer in self.layers.transforms:
                theta, log_derivatives = layer.univariate(self._numbers(layer, theta, context)).call_and_ladj(theta)
                logarithms.append(log_derivatives)
            return theta, torch.cat(logarithms, dim=-1).sum(dim=-1)

    def _numbers(self, layer: Any, theta: torch.Tensor, context: torch.Tensor) -> torch.Tensor:
        """What shapes a layer's map of each parameter, given the earlier ones. zuko's own call is mostly overhead."""
        inputs = torch.cat([theta, context], dim=-1) if self.n_parameters > 1 else context
        return layer.hyper(inputs).unflatten(-1, (self.n_parameters, -1))

    def latent(self, theta: torch.Tensor, embedding: torch.Tensor) -> torch.Tensor:
        """The noise that would have drawn `theta`."""
        return self._to_noise(theta, embedding)[0]

    def calibrate(self, latents: torch.Tensor) -> None:
        """Widen the noise to that of held-out simulations: a flow is too sure of itself after training.

        Each parameter's variance is averaged with that of all, which is measured more precisely.
        """
        variances = (latents.clamp(-4, 4) ** 2).mean(dim=0)
        weight = len(latents) / (len(latents) + 20)
        self.spread.copy_((weight * (variances + variances.mean()) / 2 + 1 - weight).sqrt())

    def sample(self, embedding: torch.Tensor, n: int) -> torch.Tensor:
        """`(regions, n, parameters)`. The noise is one fixed Sobol set, so a region's draws depend on it alone."""
        uniform = torch.quasirandom.SobolEngine(self.n_parameters, scramble=True, seed=1).draw(n)
        noise = torch.special.ndtri(uniform.clamp(1e-6, 1 - 1e-6)).to(embedding.device) * self.spread
        draws, context = noise.expand(len(embedding), -1, -1), self.summary(embedding)[:, None]
        for layer in self.layers.transforms[::-1]:
            draws = self._inverted(layer, draws, context)
            # A transform and its inverse refer to each other, and hold large tensors. Once they had aged, the collector
            # would seldom look at them.
            gc.collect(1)
        return draws

    def _inverted(self, layer: Any, z: torch.Tensor, context: torch.Tensor) -> torch.Tensor:
        """Each pass settles some parameters. The first depend on the region alone, so its draws share their maps."""
        theta = layer.univariate(self._numbers(layer, torch.zeros_like(z[:, :1]), context)).inv(z)
        for _ in range(min(self.n_parameters, MAX_PASSES) - 1):
            theta = layer.univariate(self._numbers(layer, theta, context.expand(*z.shape[:2], -1))).inv(z)
        return theta


def _affine(numbers: torch.Tensor) -> MonotonicAffineTransform:
    return MonotonicAffineTransform(*numbers.unbind(dim=-1))


def _log_normal(z: torch.Tensor) -> torch.Tensor:
    return -(z**2 + math.log(2 * math.pi)).sum(dim=-1) / 2
