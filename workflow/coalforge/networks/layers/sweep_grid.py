"""Layers for a batch of `(window sizes, centres, statistics)`.

The statistics are Z-scores with long tails, so each network reads their asinh.
"""

import math
from collections.abc import Sequence

import torch
from torch import nn


def _dense(inputs: int, widths: Sequence[int], dropouts: Sequence[float]) -> nn.Sequential:
    layers: list[nn.Module] = []
    for before, width, dropout in zip([inputs, *widths], widths, dropouts, strict=False):
        layers += [nn.Linear(before, width), nn.ReLU(), nn.Dropout(dropout)]
    return nn.Sequential(*layers)


def _branch(shape: tuple[int, ...], filters: Sequence[int], kernel: int, dilation: int) -> nn.Sequential:
    # Rows of a kernel beyond the number of window sizes would meet only padding.
    height = min(kernel, shape[0])
    across, down = dilation * (kernel - 1), height - 1
    layers: list[nn.Module] = []
    for inputs, outputs in zip([shape[2], *filters], filters, strict=False):
        layers += [
            nn.ZeroPad2d((across // 2, across - across // 2, down // 2, down - down // 2)),
            nn.Conv2d(inputs, outputs, (height, kernel), dilation=(1, dilation)),
            nn.ReLU(),
        ]
    pool = (height, min(kernel, shape[1]))
    return nn.Sequential(*layers, nn.MaxPool2d(pool, ceil_mode=True), nn.Dropout(0.15), nn.Flatten())


class ThreeBranches(nn.Module):
    def __init__(self, shape: tuple[int, ...], filters: Sequence[int]):
        super().__init__()
        kernels = [(3, 1), (2, 3), (2, 5)]
        self.branches = nn.ModuleList(_branch(shape, filters, kernel, dilation) for kernel, dilation in kernels)
        cells = sum(math.ceil(shape[0] / kernel) * math.ceil(shape[1] / kernel) for kernel, _ in kernels)
        self.dense = _dense(cells * filters[-1], [512, 128], [0.2, 0.1])

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        image = torch.asinh(x).permute(0, 3, 1, 2)
        return self.dense(torch.cat([branch(image) for branch in self.branches], dim=1))


class ChannelAttention(nn.Module):
    def __init__(self, shape: tuple[int, ...], filters: Sequence[int]):
        super().__init__()
        first, second = filters
        self.convolutions = nn.Sequential(
            nn.Conv1d(shape[2], first, 3, padding=1),
            nn.ReLU(),
            nn.ZeroPad1d((0, 1)),
            nn.Conv1d(first, second, 2),
            nn.ReLU(),
        )
        self.gate = nn.Sequential(nn.Linear(second, second), nn.Sigmoid())
        self.dense = _dense(second, [256, 128], [0.3, 0.15])

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        means = self.convolutions(torch.asinh(x).flatten(1, 2).transpose(1, 2)).mean(dim=2)
        return self.dense(means * self.gate(means))
