"""Layers for a batch of `(channels, haplotypes, sites)`."""

import math
from collections.abc import Sequence

from torch import nn


def strided_convolutions(shape: tuple[int, ...], filters: Sequence[int], output_dim: int) -> nn.Sequential:
    """The pooled cells keep their places: sorted rows and the distance from the middle both mean something."""
    layers: list[nn.Module] = []
    for inputs, outputs in zip([shape[0], *filters], filters, strict=False):
        layers += [nn.Conv2d(inputs, outputs, 3, stride=2, padding=1), nn.GroupNorm(1, outputs), nn.ReLU()]
    rows, columns = (math.ceil(side / 2 ** len(filters)) for side in shape[1:])
    pool = (math.ceil(rows / 4), math.ceil(columns / 8))
    cells = math.ceil(rows / pool[0]) * math.ceil(columns / pool[1])
    return nn.Sequential(
        *layers,
        nn.AvgPool2d(pool, ceil_mode=True),
        nn.Flatten(),
        nn.Dropout(0.2),
        nn.Linear(cells * filters[-1], output_dim),
        nn.ReLU(),
    )
