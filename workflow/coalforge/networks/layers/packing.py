"""A batch without its padding: the real SNPs of all examples, end to end along the first axis."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional


@dataclass(frozen=True)
class Packing:
    """Where each slot of the packed axis comes from.

    Attributes:
        example: the example that each slot belongs to.
        rank: the slot's number within its example.
        lengths: the real SNPs of each example. Slots of higher rank are spacers, and hold zeros.
    """

    example: Tensor
    rank: Tensor
    lengths: Tensor

    @classmethod
    def of(cls, lengths: Tensor, unit: int) -> Self:
        """Start each example at a multiple of `unit`, and follow it with at least `unit` spacers.

        A convolution then stays within an example, and strides that multiply to `unit` fall alike in any batch.
        """
        units = (lengths + unit - 1) // unit + 1
        # Convolutions are compiled and cached for each size of input, so let few sizes occur.
        total = int(units.sum())
        units[-1] += -total % (1 << max(total.bit_length() - 5, 0))
        slots = units * unit
        example = torch.repeat_interleave(slots)
        rank = torch.arange(len(example), device=lengths.device) - (slots.cumsum(0) - slots)[example]
        return cls(example, rank, lengths)

    @property
    def real(self) -> Tensor:
        return self.rank < self.lengths[self.example]

    def take(self, x: Tensor, first: Tensor | None = None) -> Tensor:
        """Pack `(batch, SNPs, ...)`. An example's SNPs start at 0, or at its entry of `first`."""
        column = self.rank if first is None else self.rank + first[self.example]
        return self.blank(x[self.example, column.clamp(max=x.shape[1] - 1)])

    def blank(self, x: Tensor, value: float = 0.0) -> Tensor:
        """`x` with `value` in every spacer."""
        return torch.where(self.real.view(-1, *[1] * (x.ndim - 1)), x, value)

    def halved(self) -> Self:
        """The packing after a stride of 2."""
        return type(self)(self.example[::2], self.rank[::2] // 2, (self.lengths + 1) // 2)

    def mean(self, x: Tensor) -> Tensor:
        """Each example's mean of `(slots, channels)` over its real SNPs; 0 if it has none."""
        return group_sums(self.blank(x), self.example, len(self.lengths)) / self.lengths.clamp(min=1)[:, None]


def group_sums(x: Tensor, groups: Tensor, n_groups: int) -> Tensor:
    """Sum the rows of `x` by group, in float32: in mixed precision a long sum would stop growing."""
    return torch.zeros(n_groups, x.shape[1], device=x.device).index_add(0, groups, x.float())


class Convolution(nn.Conv2d):
    """A convolution along the SNPs of `(slots, rows, channels)`, the same for each row, with zeros beyond the ends."""

    def __init__(self, inputs: int, outputs: int, width: int, stride: int = 1):
        super().__init__(inputs, outputs, (width, 1), (stride, 1), (width // 2, 0))

    def forward(self, x: Tensor) -> Tensor:
        if self.in_channels > 1:
            return super().forward(x[None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1).squeeze(0)
        # With one channel torch would put channels first, and every later step would be slower for it.
        width = self.kernel_size[0]
        windows = functional.pad(x[..., 0], (0, 0, width // 2, width // 2)).unfold(0, width, self.stride[0])
        return functional.linear(windows.contiguous(), self.weight.flatten(1), self.bias)


def max_pool(x: Tensor, slots: int, rows: int) -> Tensor:
    """The maxima of `(slots, rows, channels)` over tiles of this size."""
    return functional.max_pool2d(x[None].permute(0, 3, 1, 2), (slots, rows)).permute(0, 2, 3, 1).squeeze(0)
