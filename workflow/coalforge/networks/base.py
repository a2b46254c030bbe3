"""What every network is to the config: keys, the layouts that it reads, and a way to make its layers."""

from typing import TYPE_CHECKING, ClassVar

from coalforge.core.parts import Part
from coalforge.haplotypes import Sampling

if TYPE_CHECKING:
    import torch


class BaseNetwork(Part):
    """A description of an embedding network. It imports no torch, so a config is checked without it.

    The module that `build` makes maps a batch of the processor's arrays to `(batch, width)`.
    """

    # The processors' `output_layout`s that it reads; None for all.
    reads: ClassVar[tuple[str, ...] | None] = None
    # Whether each cell of the input is first standardised by the training split's mean and deviation.
    standardise: ClassVar[bool] = False

    def check_input(self, shape: tuple[int, ...]) -> None:
        """Refuse an input whose shape does not suit the keys."""

    def build(self, shape: tuple[int, ...], sampling: Sampling) -> "torch.nn.Module":
        """Untrained layers for one example of this shape. They live in `networks.layers`."""
        raise NotImplementedError
