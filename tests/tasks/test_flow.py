import gc

import pytest
import torch

from coalforge.tasks.posterior.flow import Flow
from coalforge.tasks.posterior.spline import BOUND, N_NUMBERS, CompiledSpline, plain_spline


@pytest.fixture
def flow():
    torch.manual_seed(0)
    flow = Flow(2, context=3)
    for weight in flow.parameters():
        weight.data += 0.05 * torch.randn_like(weight)
    with torch.no_grad():
        yield flow


def test_draws_and_density_are_one_calibrated_distribution(flow):
    embedding = torch.ones(1, 3)
    raw = flow.sample(embedding, 4096)[0]
    flow.calibrate(torch.randn(2000, 2) * torch.tensor([2.0, 1.0]))
    draws = flow.sample(embedding, 4096)[0]
    assert (draws.std(dim=0) > 1.15 * raw.std(dim=0)).all()

    axis = torch.linspace(-12, 12, 161)
    grid = torch.cartesian_prod(axis, axis)
    mass = flow.log_density(grid, embedding.expand(len(grid), -1)).exp() * (axis[1] - axis[0]) ** 2
    mean = mass @ grid
    assert mass.sum() == pytest.approx(1, abs=0.005)
    assert mean.tolist() == pytest.approx(draws.mean(dim=0).tolist(), abs=0.02)
    assert (mass @ (grid - mean) ** 2).tolist() == pytest.approx(draws.var(dim=0).tolist(), rel=0.02)


def test_an_inherited_calibration_does_not_steer_training(flow):
    theta, embedding = torch.randn(50, 2), torch.randn(50, 3)
    before = flow.loss(theta, embedding)
    assert before == pytest.approx(-flow.log_density(theta, embedding).mean())
    flow.calibrate(3 * theta)
    assert flow.loss(theta, embedding) == before


@pytest.mark.parametrize("scale", [0, 1, 10])
def test_the_compiled_spline_is_zukos_with_its_gradients_and_inverse(scale):
    torch.manual_seed(scale)
    numbers = (scale * torch.randn(10, 30, 2, N_NUMBERS)).requires_grad_()
    x, weights = (3 * torch.randn(10, 30, 2)).requires_grad_(), torch.randn(2, 10, 30, 2)
    assert (x.abs() > BOUND).any()

    def results(spline, x_in):
        outputs = torch.stack(spline.call_and_ladj(x_in))
        return outputs, *torch.autograd.grad((outputs * weights).sum(), (numbers, x)), spline.inv(x_in).detach()

    ours, theirs = results(CompiledSpline(numbers), x), results(plain_spline(numbers.double()), x.double())
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-4, check_dtype=False)


@pytest.mark.parametrize("n_parameters", [1, 2, 7])
def test_the_passes_are_those_of_zukos_layers(n_parameters, monkeypatch):
    torch.manual_seed(1)
    flow, embedding = Flow(n_parameters, context=3).requires_grad_(False), torch.randn(4, 3)
    noise = flow.sample(embedding, 16)  # an untrained flow changes nothing
    for weight in flow.parameters():
        weight += 0.1 * torch.randn_like(weight)
    draws = flow.sample(embedding, 16)
    with monkeypatch.context() as as_on_a_gpu:
        as_on_a_gpu.setattr("coalforge.tasks.posterior.spline.CompiledSpline", plain_spline)
        torch.testing.assert_close(flow.sample(embedding, 16), draws, atol=1e-4, rtol=0)
    embedding = embedding[:, None].expand(-1, 16, -1)
    z, log_jacobian = flow.layers(flow.summary(embedding)).call_and_ladj(draws)
    torch.testing.assert_close(z, noise, atol=1e-4, rtol=0)
    expected = log_jacobian + torch.distributions.Normal(0, 1).log_prob(z).sum(dim=-1)
    torch.testing.assert_close(flow.log_density(draws, embedding), expected)


def test_drawing_leaves_no_tensors_behind(flow):
    gc.collect()
    flow.sample(torch.ones(1, 3), 8)
    assert not any(type(thing) is CompiledSpline for thing in gc.get_objects())
