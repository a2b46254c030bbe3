"""Priors: how a config writes them, how they are drawn, and their map to the real line."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, PlainValidator, StrictBool

from coalforge.core.errors import InputError
from coalforge.core.settings import Number, Settings, parse

KINDS = ("uniform", "log_uniform", "exponential", "normal", "beta")
_WIDEST = {"exponential": (0.0, math.inf), "normal": (-math.inf, math.inf), "beta": (0.0, 1.0)}


@dataclass(frozen=True)
class Prior:
    """A distribution on `[low, high]`.

    `shape` is `(mean,)` for an exponential, `(mean, sd)` for a normal, both before truncation, and
    `(a, b)` for a beta. A prior with `infer=False` is a nuisance: drawn, but not estimated.
    """

    kind: str
    low: float
    high: float
    shape: tuple[float, ...] = ()
    infer: bool = True

    def __post_init__(self) -> None:
        if not self.low < self.high:
            raise InputError(f"a prior's bounds must rise, found [{self.low:g}, {self.high:g}]")
        if self.kind in ("log_uniform", "exponential") and self.low < 0:
            raise InputError(f"{self.kind} bounds cannot be negative, found {self.low:g}")
        if self.kind == "log_uniform" and self.low == 0:
            raise InputError("log_uniform bounds must be above 0")
        if min(self.shape[1:] if self.kind == "normal" else self.shape, default=1) <= 0:
            raise InputError(f"{self.kind} needs a spread above 0, found {list(self.shape)}")
        if self.kind == "normal" and max(self.low - self.shape[0], self.shape[0] - self.high) > 5 * self.shape[1]:
            raise InputError("the bounds lie more than 5 standard deviations from the normal's mean")

    def cdf(self, x: Any) -> np.ndarray:
        start, stop = self._ends
        return (self._untruncated(self._bounded(np.asarray(x, float))) - start) / (stop - start)

    def quantile(self, q: Any) -> np.ndarray:
        start, stop = self._ends
        return self._bounded(self._inverse(start + np.asarray(q, float) * (stop - start)))

    def draw(self, rng: np.random.Generator) -> float:
        return float(self.quantile(rng.random()))

    def to_real(self, x: Any) -> np.ndarray:
        """Map values so that the prior becomes a standard normal."""
        return _special().ndtri(np.clip(self.cdf(x), 1e-7, 1 - 1e-7))

    def from_real(self, z: Any) -> np.ndarray:
        """The inverse of `to_real`. Every number maps into the bounds, so no draw is wasted."""
        return self.quantile(_special().ndtr(np.clip(np.asarray(z, float), -8, 8)))

    def nuisance(self) -> "Prior":
        return replace(self, infer=False)

    def as_config(self) -> Any:
        """The prior as a config writes it; `parse_prior` reads it back."""
        bounds = [self.low, self.high]
        if self.kind == "uniform" and self.infer:
            return bounds
        block: dict[str, Any] = {self.kind: bounds}
        if self.shape:
            block[self.kind] = self.shape[0] if self.kind == "exponential" else list(self.shape)
            if not (math.isinf(self.high) and math.isinf(self.low)):
                block["bounds"] = [None if math.isinf(bound) else bound for bound in bounds]
        return block if self.infer else {**block, "infer": False}

    @cached_property
    def _ends(self) -> list[float]:
        return self._untruncated(np.array([self.low, self.high])).tolist()

    def _bounded(self, x: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(x, self.low), self.high)  # `np.clip` is slow for the one value of a draw

    def _untruncated(self, x: np.ndarray) -> np.ndarray:
        """A function whose rise between two points is proportional to their probability."""
        match self.kind:
            case "log_uniform":
                return np.log(x)
            case "exponential":
                return -np.expm1((self.low - x) / self.shape[0])
            case "normal":
                return _special().ndtr((x - self.shape[0]) / self.shape[1])
            case "beta":
                return _special().betainc(*self.shape, (x - self.low) / (self.high - self.low))
        return x

    def _inverse(self, u: np.ndarray) -> np.ndarray:
        match self.kind:
            case "log_uniform":
                return np.exp(u)
            case "exponential":
                return self.low - self.shape[0] * np.log1p(-u)
            case "normal":
                return self.shape[0] + self.shape[1] * _special().ndtri(u)
            case "beta":
                return self.low + (self.high - self.low) * _special().betaincinv(*self.shape, u)
        return u


def _special() -> Any:
    from scipy import special  # a simulation job with uniform priors need not pay for this import

    return special


def _pair(form: str) -> BeforeValidator:
    def validate(given: Any) -> Any:
        if not isinstance(given, list | tuple) or len(given) != 2:
            raise InputError(f"expected {form}, found {given!r:.80}")
        return given

    return BeforeValidator(validate)


class _Block(Settings):
    uniform: Annotated[tuple[Number, ...], _pair("[low, high]")] = ()
    log_uniform: Annotated[tuple[Number, ...], _pair("[low, high]")] = ()
    exponential: Annotated[tuple[Number, ...], BeforeValidator(lambda mean: [mean])] = ()
    normal: Annotated[tuple[Number, ...], _pair("[mean, sd]")] = ()
    beta: Annotated[tuple[Number, ...], _pair("[a, b]")] = ()
    bounds: Annotated[tuple[Number | None, ...], _pair("[low, high]")] = (None, None)
    infer: StrictBool = True


def parse_prior(value: Any) -> float | Prior:
    """A number is fixed, a pair is a uniform prior, and a block names its distribution."""
    if isinstance(value, Prior):
        return value
    if not isinstance(value, Mapping | list | tuple):
        return parse(Number, value)
    block = _Block.parse(value if isinstance(value, Mapping) else {"uniform": value})
    kinds = [kind for kind in KINDS if getattr(block, kind)]
    if len(kinds) != 1:
        raise InputError(f"a prior names exactly one of {', '.join(KINDS)}")
    kind, numbers = kinds[0], getattr(block, kinds[0])
    if kind not in _WIDEST:
        if "bounds" in value:
            raise InputError(f"write the bounds as {kind}: [low, high], with no `bounds` key")
        return Prior(kind, numbers[0], numbers[1], infer=block.infer)
    low, high = (limit if bound is None else bound for bound, limit in zip(block.bounds, _WIDEST[kind], strict=True))
    return Prior(kind, low, high, numbers, block.infer)


def within(low: float, high: float = math.inf, *, open_low: bool = False) -> PlainValidator:
    """The validator of a key that is a number or a prior, all of whose values lie in a range."""

    def validate(given: Any) -> float | Prior:
        value = parse_prior(given)
        least, most = (value.low, value.high) if isinstance(value, Prior) else (value, value)
        if least < low or most > high or (open_low and least == low and not isinstance(value, Prior)):
            allowed = f"{'above' if open_low else 'at least'} {low:g}"
            allowed += f" and at most {high:g}" if high < math.inf else ""
            hint = "; give the prior `bounds: [low, high]`" if math.isinf(least) or most == math.inf else ""
            raise InputError(f"must be {allowed}, found {given!r}{hint}")
        return value

    return PlainValidator(validate)


Value = Annotated[float | Prior, PlainValidator(parse_prior)]
Rate = Annotated[float | Prior, within(0, 1)]
Size = Annotated[float | Prior, within(0, open_low=True)]
Time = Annotated[float | Prior, within(0)]
