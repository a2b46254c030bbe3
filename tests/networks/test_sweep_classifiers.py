import pytest
import torch

from coalforge.core.errors import InputError
from coalforge.haplotypes import Sampling
from coalforge.networks.sweep_classifiers import HaplotypeCNN, SweepCNN1D, SweepCNN2D

GRIDS = [(1, 12, 24), (5, 21, 11), (1, 1, 1), (2, 2, 3)]
IMAGES = [(1, 40, 128), (2, 7, 33), (1, 2, 3)]
CASES = [(cls, shape) for cls in (SweepCNN1D, SweepCNN2D) for shape in GRIDS] + [(HaplotypeCNN, s) for s in IMAGES]


@pytest.mark.parametrize(("cls", "shape"), CASES)
def test_every_cell_counts_and_examples_do_not_mix(cls, shape):
    layers = cls({}).build(shape, Sampling({"pop": 4}, 2, 1000)).eval()
    x = torch.randn(3, *shape, generator=torch.Generator().manual_seed(1), requires_grad=True)
    embedded = layers(x)
    assert embedded.ndim == 2
    embedded[0].sum().backward()
    assert (x.grad[0] != 0).all()
    assert (x.grad[1:] == 0).all()


def test_a_flat_input_is_refused():
    with pytest.raises(InputError, match="three axes"):
        SweepCNN2D({}).check_input((288,))
