"""A hidden Markov model of one pair's TMRCA along a region: the SMC' of Marjoram and Wall (2006).

Time is measured in units of its prior mean, 2 Ne, so the model needs the rates only as theta and rho.
"""

import functools
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from coalforge.core.jit import kernel

N_STATES = 32
_BOUNDS = np.geomspace(1e-3, 16, N_STATES + 1)
TIMES = np.sqrt(_BOUNDS[:-1] * _BOUNDS[1:])
# The first state reaches down to 0, and the last has no end.
_EDGES = np.concatenate([[0], _BOUNDS[1:-1], [np.inf]])
PRIOR = -np.diff(np.exp(-_EDGES))
# No observation or change of state is less likely than this: float32 then never underflows.
FLOOR = 1e-12


@functools.cache
def _jumps() -> np.ndarray:
    """The rate from each state to each other, per unit of rho.

    From s to t its density is (1 - exp(-2 min(s, t))) exp(-max(0, t - s)) / 2.
    """
    s = TIMES[:, None]
    below = np.minimum(_EDGES, s)
    integral = below + np.exp(-2 * below) / 2 + np.expm1(-2 * s) * np.exp(-np.maximum(_EDGES - s, 0))
    rates = np.diff(integral, axis=1) / 2
    np.fill_diagonal(rates, 0)
    return rates


def transitions(rho: float) -> np.ndarray:
    """From state (row) to state over one step of 4 Ne r x bases = `rho`, with at most one change."""
    rates = _jumps()
    leaving = rates.sum(axis=1)
    stay = np.exp(-rho * leaving)
    return np.maximum(np.diag(stay) + rates * ((1 - stay) / leaving)[:, None], FLOOR)


def posterior(
    differences: np.ndarray, bases: np.ndarray, theta: float, rhos: list[float], steps_per_window: int
) -> np.ndarray:
    """Decode each pair under each recombination rate.

    Args:
        differences: `(pairs, steps)`, the sites at which a pair differs. They are Poisson.
        bases: the accessible bases of each step.
        theta: 4 Ne mu, per base.
        rhos: 4 Ne r, per step.

    Returns:
        `(pairs, windows, rhos, 4)`: the mean of log time over the window's steps, its standard deviation,
        the log of the mean time, and the window's share of the log likelihood, up to a term free of rho.
    """
    levels, level = np.unique(bases, return_inverse=True)
    most = int(differences.max(initial=0))
    seen = np.zeros((len(levels), most + 1), bool)
    seen[level, differences] = True
    row = (np.cumsum(seen).reshape(seen.shape) - 1)[level, differences]
    which, count = np.nonzero(seen)
    log_emission = count[:, None] * np.log(TIMES) - theta * levels[which, None] * TIMES
    emissions = np.maximum(np.exp(log_emission - log_emission.max(axis=1, keepdims=True)), FLOOR).astype(np.float32)
    moments = np.array([np.log(TIMES), np.log(TIMES) ** 2, TIMES], np.float32)
    out = np.empty((len(rhos), len(differences), len(bases) // steps_per_window, 4), np.float32)
    for rho, sums in zip(rhos, out, strict=True):
        _decode(row, emissions, transitions(rho).astype(np.float32), PRIOR.astype(np.float32), moments, sums)
    out[..., 1] = np.sqrt(np.maximum(out[..., 1] - out[..., 0] ** 2, 0))
    np.log(out[..., 2], out=out[..., 2])
    return out.transpose(1, 2, 0, 3)


@intrinsic
def _step(typing_context: Any, before: Any, matrix: Any, emission: Any, after: Any) -> Any:
    """Set `after` to `before @ matrix` times `emission`, scaled to sum to 1, and return the sum that it had.

    All states sit in vector registers, which numba's loops do not achieve: they take three times as long.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        states, index = ir.VectorType(ir.FloatType(), N_STATES), ir.IntType(32)
        before, matrix, emission, after = (
            context.make_array(kind)(context, builder, value).data
            for kind, value in zip(signature.args, arguments, strict=True)
        )

        def row(array: Any, i: int) -> Any:
            return builder.bitcast(builder.gep(array, [index(i * N_STATES)]), states.as_pointer())

        def shuffled(vector: Any, order: list[int]) -> Any:
            return builder.shuffle_vector(vector, vector, ir.VectorType(index, N_STATES)(order))

        fast, halves = ("contract", "nsz"), [states(None), states(None)]
        for i in range(N_STATES):
            weight = builder.insert_element(states(None), builder.load(builder.gep(before, [index(i)])), index(0))
            term = builder.fmul(shuffled(weight, [0] * N_STATES), builder.load(row(matrix, i), align=4), flags=fast)
            halves[i % 2] = builder.fadd(halves[i % 2], term, flags=fast)
        total = product = builder.fmul(builder.fadd(*halves), builder.load(row(emission, 0), align=4))
        for distance in (16, 8, 4, 2, 1):
            total = builder.fadd(total, shuffled(total, [i ^ distance for i in range(N_STATES)]))
        builder.store(builder.fdiv(product, total), row(after, 0), align=4)
        return builder.extract_element(total, index(0))

    return types.float32(before, matrix, emission, after), generate


@kernel(fastmath=True)
def _decode(
    rows: np.ndarray, emissions: np.ndarray, matrix: np.ndarray, prior: np.ndarray, moments: np.ndarray, out: np.ndarray
) -> None:
    """Forward and backward. `rows` names each step's emission. `out` gets three moments and the log likelihood."""
    n_steps, n_windows = rows.shape[1], out.shape[1]
    per_window = n_steps // n_windows
    transposed = np.ascontiguousarray(matrix.T)
    inverse = np.float32(1) / emissions
    forward = np.empty((n_steps + 1, N_STATES), np.float32)
    backward = np.ones((n_steps + 1, N_STATES), np.float32)
    forward[0] = prior
    likelihood = np.empty(n_steps)
    for p in range(len(rows)):
        # Neither pass waits for the other, so the processor overlaps them.
        for t in range(n_steps):
            u = n_steps - 1 - t
            likelihood[t] = _step(forward[t], matrix, emissions[rows[p, t]], forward[t + 1])
            _step(backward[u + 1], transposed, emissions[rows[p, u]], backward[u])
        for k in range(n_windows):
            first = second = mean = np.float32(0)
            product = 1.0
            for t in range(k * per_window, (k + 1) * per_window):
                total = a = b = c = np.float32(0)
                e = np.uint64(rows[p, t])
                for s in range(np.uint64(moments.shape[1])):
                    # Both passes hold this step's emission.
                    weight = forward[np.uint64(t + 1), s] * inverse[e, s] * backward[np.uint64(t), s]
                    total += weight
                    a += weight * moments[0, s]
                    b += weight * moments[1, s]
                    c += weight * moments[2, s]
                first += a / total
                second += b / total
                mean += c / total
                product *= likelihood[t]
            out[p, k, 0], out[p, k, 1], out[p, k, 2] = first / per_window, second / per_window, mean / per_window
            out[p, k, 3] = np.log(product)
