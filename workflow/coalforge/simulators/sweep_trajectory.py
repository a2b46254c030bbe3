"""The frequency of a selected allele, backward in time from the end of its sweep to its origin."""

import math

import numpy as np

from coalforge.core.errors import InputError
from coalforge.core.jit import kernel
from coalforge.simulators.size_history import SizeHistory

# Generations from one point of a trajectory to the next.
STEP = 0.25


def draw_trajectory(
    history: SizeHistory, s: float, age: float, start: float, end: float, rng: np.random.Generator
) -> np.ndarray:
    """The frequency every `STEP` generations, from `end` at the time `age` back to a single copy.

    Fitnesses are 1, 1 + s and 1 + 2s from the time at which the allele last had the frequency `start`.
    Before that it is neutral. Mutations arise in proportion to the population's size, so a trajectory
    is kept with a chance proportional to the size at its origin (Kern and Schrider 2016).
    """
    if end <= 0.5 / history.at(np.array(age)):
        raise InputError(f"end_frequency: {end:g} is no more than one copy of the allele, {age:g} generations ago")
    epoch_ends = np.append(history.starts[1:], np.inf)
    older = epoch_ends > age
    size_at_end = history.sizes * np.exp(-history.growth * np.diff(history.starts, append=history.starts[-1]))
    peaks = np.maximum(history.at(np.maximum(history.starts, age)), size_at_end)[older]
    return _accepted(tuple(history), peaks, epoch_ends[older], float(s), float(age), float(start), float(end), rng)


@kernel
def _accepted(
    history: tuple,
    peaks: np.ndarray,
    epoch_ends: np.ndarray,
    s: float,
    age: float,
    start: float,
    end: float,
    rng: np.random.Generator,
) -> np.ndarray:
    while True:
        least_size = rng.random() * peaks.max()
        # A proposal that outlives the last epoch of that size is lost already, so it is cut short.
        latest = epoch_ends[peaks >= least_size][-1]
        frequencies, size_at_origin = propose(history, s, age, start, end, latest, rng)
        if size_at_origin > least_size:
            return frequencies


@kernel
def propose(
    history: tuple, s: float, age: float, start: float, end: float, latest: float, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """A trajectory, and the size at its origin, which is 0 if that lies beyond the time `latest`.

    Seen backward, the allele is a deleterious one that is bound to be lost. The drift of that diffusion is
    s x(1 - x) / tanh(2Ns(1 - x)), which tends to x / 2N without selection.
    """
    starts, sizes, growth = history
    frequencies = [end for _ in range(0)]
    x, time, epoch, selected = end, age, 0, True
    while time < latest:
        while epoch + 1 < len(starts) and starts[epoch + 1] <= time:
            epoch += 1
        copies = 2 * sizes[epoch] * math.exp(-growth[epoch] * (time - starts[epoch]))
        x = min(x, 1 - 1 / copies)
        if x <= 1 / copies:
            return np.array(frequencies), copies / 2
        frequencies.append(x)
        selected = selected and x > start
        drift = s * x * (1 - x) / math.tanh(copies * s * (1 - x)) if selected else x / copies
        noise = math.sqrt(x * (1 - x) * STEP / copies)
        x += (noise if rng.random() < 0.5 else -noise) - drift * STEP
        time += STEP
    return np.array(frequencies), 0.0
