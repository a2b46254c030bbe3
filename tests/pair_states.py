"""The expected time to a pair's common ancestor near a sweep, by following the pair's states along a trajectory."""

import numpy as np


def pair_time(trajectory, step, age, size_at, rates):
    """One mean for each recombination fraction in `rates`. `size_at` maps times to sizes, constant in the end."""
    frequencies = np.concatenate([np.zeros(round(age / step)), trajectory])
    copies = 2 * size_at(step * (np.arange(len(frequencies)) + 0.5))
    both, one, neither = np.zeros(len(rates)), np.zeros(len(rates)), np.ones(len(rates))
    mean, previous = np.zeros(len(rates)), 0
    for x, total in zip(frequencies, copies, strict=True):
        if previous == 0:
            both, one, neither = neither * x**2, neither * 2 * x * (1 - x), neither * (1 - x) ** 2
        previous = x
        mean += step * (both + one + neither)
        leave, enter = rates * step * (1 - x), rates * step * x
        both, one, neither = (
            both * (1 - 2 * leave) + one * enter,
            one * (1 - leave - enter) + 2 * both * leave + 2 * neither * enter,
            neither * (1 - 2 * enter) + one * leave,
        )
        both = both * np.exp(-step / (total * x)) if x else both
        neither = neither * np.exp(-step / (total * (1 - x)))
    later = 2 * size_at(step * len(frequencies) + np.arange(20_000.0))
    apart = np.exp(-np.cumsum(1 / later))
    return mean + (one + neither) * (apart.sum() + apart[-1] * later[-1])
