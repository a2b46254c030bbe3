"""Rational-quadratic splines (Durkan et al. 2019), with a compiled form for the CPU.

As some two hundred small operations of torch, a spline and its gradient would take most of a step of training.
"""

import math
from typing import Any

import numpy as np
import torch
from zuko.transforms import MonotonicRQSTransform

from coalforge.core.jit import kernel

BINS = 8
# Of one spline: the widths and heights of its bins, and the slopes between them.
N_NUMBERS = 3 * BINS - 1
# A spline is the identity beyond this, and no slope in it is below about LEAST_SLOPE.
BOUND, LEAST_SLOPE = 5.0, 1e-3
_SOFTNESS = -1 / math.log(LEAST_SLOPE)


def spline(numbers: torch.Tensor) -> torch.distributions.Transform:
    """One for each row of `N_NUMBERS` along the last axis."""
    return CompiledSpline(numbers) if numbers.device.type == "cpu" else plain_spline(numbers)


def plain_spline(numbers: torch.Tensor) -> MonotonicRQSTransform:
    return MonotonicRQSTransform(*numbers.split(BINS, dim=-1), bound=BOUND, slope=LEAST_SLOPE)


class CompiledSpline(torch.distributions.Transform):
    """`plain_spline`, for values of the shape `numbers.shape[:-1]`.

    Its inverse has no gradient. It takes `(regions, draws, parameters)`, and a region's draws may share their splines.
    """

    domain = codomain = torch.distributions.constraints.real
    bijective = True

    def __init__(self, numbers: torch.Tensor):
        super().__init__()
        self.numbers = numbers

    def call_and_ladj(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return _Differentiable.apply(self.numbers, x)

    def _call(self, x: torch.Tensor) -> torch.Tensor:
        return self.call_and_ladj(x)[0]

    def _inverse(self, y: torch.Tensor) -> torch.Tensor:
        return torch.from_numpy(_invert(*(tensor.detach().contiguous().numpy() for tensor in (self.numbers, y))))


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, numbers: torch.Tensor, x: torch.Tensor) -> tuple[torch.Tensor, ...]:
        ctx.inputs = _flat(numbers), _flat(x)
        return tuple(torch.from_numpy(values.reshape(x.shape)) for values in _apply(*ctx.inputs))

    @staticmethod
    def backward(ctx: Any, *by_outputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        by_numbers, by_x = _gradients(*ctx.inputs, *map(_flat, by_outputs))
        shape = by_outputs[0].shape
        return torch.from_numpy(by_numbers.reshape(*shape, -1)), torch.from_numpy(by_x.reshape(shape))


def _flat(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().numpy().ravel()


@kernel
def _damping(number: float, softness: float) -> float:
    """A number times this lies within 1 / `softness` of 0. The product's derivative is the square of this."""
    return 1 / (1 + abs(number) * softness)


@kernel
def _set_knots(numbers: np.ndarray, knots: np.ndarray) -> None:
    """The rows of `knots` become x and y at the edges of the bins."""
    for axis in range(2):
        knots[axis, 0] = 0
        for k in range(BINS):
            number = numbers[axis * BINS + k]
            knots[axis, k + 1] = knots[axis, k] + math.exp(number * _damping(number, 2 * _SOFTNESS))
        scale = 2 * BOUND / knots[axis, BINS]
        for k in range(BINS + 1):
            knots[axis, k] = scale * knots[axis, k] - BOUND


@kernel
def _bin(numbers: np.ndarray, knots: np.ndarray, axis: int, value: float) -> tuple[int, float, float, float, float]:
    """The bin that holds `value` on this axis, its width and height, and the slopes at its two ends."""
    k = 0
    for edge in range(1, BINS):
        k += knots[axis, edge] < value
    left = numbers[2 * BINS + k - 1] if k > 0 else 0.0
    right = numbers[2 * BINS + k] if k < BINS - 1 else 0.0
    width, height = knots[0, k + 1] - knots[0, k], knots[1, k + 1] - knots[1, k]
    return k, width, height, math.exp(left * _damping(left, _SOFTNESS)), math.exp(right * _damping(right, _SOFTNESS))


@kernel
def _quadratics(z: float, slope: float, left: float, right: float) -> tuple[float, float, float]:
    """At the share z of a bin's width, the spline has risen by `top / bottom` of its height.

    Its derivative there is `rise * (slope / bottom) ** 2`.
    """
    bow = z * (1 - z)
    top, bottom = slope * z * z + left * bow, slope + (left + right - 2 * slope) * bow
    return top, bottom, 2 * slope * bow + left * (1 - z) ** 2 + right * z * z


@kernel
def _apply(all_numbers: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values, and the logarithms of the derivatives."""
    y, log_derivative, knots = x.copy(), np.zeros_like(x), np.empty((2, BINS + 1))
    for i in range(len(x)):
        if abs(x[i]) < BOUND:
            numbers = all_numbers[i * N_NUMBERS :]
            _set_knots(numbers, knots)
            k, width, height, left, right = _bin(numbers, knots, 0, x[i])
            top, bottom, rise = _quadratics((x[i] - knots[0, k]) / width, height / width, left, right)
            y[i] = knots[1, k] + height * top / bottom
            log_derivative[i] = math.log(rise * (height / width / bottom) ** 2)
    return y, log_derivative


@kernel
def _invert(all_numbers: np.ndarray, y: np.ndarray) -> np.ndarray:
    x, knots, last = y.copy(), np.empty((2, BINS + 1)), all_numbers.shape[1] - 1
    for region, parameter, draw in np.ndindex(y.shape[0], y.shape[2], y.shape[1]):
        numbers, value = all_numbers[region, min(draw, last), parameter], float(y[region, draw, parameter])
        if draw <= last:
            _set_knots(numbers, knots)
        if abs(value) < BOUND:
            k, width, height, left, right = _bin(numbers, knots, 1, value)
            slope, share = height / width, (value - knots[1, k]) / height
            # The root in [0, 1] of top = share * bottom, as a z ** 2 + b z = c.
            b = left - share * (left + right - 2 * slope)
            a, c = slope - b, slope * share
            x[region, draw, parameter] = knots[0, k] + width * 2 * c / (b + math.sqrt(b * b + 4 * a * c))
    return x


@kernel
def _gradients(
    all_numbers: np.ndarray, x: np.ndarray, by_y: np.ndarray, by_log: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The chain rule through `_apply`. Each `by_NAME` is the derivative of the loss by NAME."""
    by_all_numbers, by_x, knots = np.zeros_like(all_numbers), by_y.copy(), np.empty((2, BINS + 1))
    for i in range(len(x)):
        if not abs(x[i]) < BOUND:
            continue
        numbers, by_numbers = all_numbers[i * N_NUMBERS :], by_all_numbers[i * N_NUMBERS :]
        _set_knots(numbers, knots)
        k, width, height, left, right = _bin(numbers, knots, 0, x[i])
        z, slope = (x[i] - knots[0, k]) / width, height / width
        top, bottom, rise = _quadratics(z, slope, left, right)

        bow, by_top, by_rise = z * (1 - z), by_y[i] * height / bottom, by_log[i] / rise
        by_bottom = -(by_top * top + 2 * by_log[i]) / bottom
        by_slope = by_top * z * z + by_bottom * (1 - 2 * bow) + 2 * by_rise * bow + 2 * by_log[i] / slope
        by_bow = by_top * left + by_bottom * (left + right - 2 * slope) + 2 * by_rise * slope
        by_z = 2 * by_top * slope * z + 2 * by_rise * (right * z - left * (1 - z)) + by_bow * (1 - 2 * z)
        by_x[i] = by_z / width

        by_width, by_height = -(by_slope * slope + by_z * z) / width, by_y[i] * top / bottom + by_slope / width
        for axis, by_start, by_size in ((0, -by_z / width, by_width), (1, np.float64(by_y[i]), by_height)):
            start, size = knots[axis, k] + BOUND, knots[axis, k + 1] - knots[axis, k]
            by_total = (by_start * start + by_size * size) / (2 * BOUND)
            for j in range(BINS):
                by_own = (by_start * (j < k) + by_size * (j == k) - by_total) * (knots[axis, j + 1] - knots[axis, j])
                by_numbers[axis * BINS + j] = by_own * _damping(numbers[axis * BINS + j], 2 * _SOFTNESS) ** 2
        by_left, by_right = (by_top + by_bottom) * bow + by_rise * (1 - z) ** 2, by_bottom * bow + by_rise * z * z
        for edge, by_logarithm in ((k, by_left * left), (k + 1, by_right * right)):
            if 0 < edge < BINS:
                by_numbers[2 * BINS + edge - 1] = by_logarithm * _damping(numbers[2 * BINS + edge - 1], _SOFTNESS) ** 2
    return by_all_numbers, by_x
