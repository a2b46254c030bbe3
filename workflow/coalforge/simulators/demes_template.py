"""A demes file in which a size, time, rate or proportion may be a prior, a name, or arithmetic on names."""

import ast
import math
import operator
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from coalforge.core.errors import InputError, located, unknown
from coalforge.core.priors import Prior, parse_prior

if TYPE_CHECKING:
    import demes

Formula = Callable[[Mapping[str, Any]], float]

_NUMERIC = ("start_time", "end_time", "time", "start_size", "end_size", "rate", "generation_time")
_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}


class Template:
    """The model in `document`, with a hole wherever a value is drawn.

    Attributes:
        values: the named values, and then each prior written in the file, under a name made from its place.
        unused: the named values that the file never mentions.
    """

    def __init__(self, document: Any, named: Mapping[str, float | Prior]):
        if not isinstance(document, dict) or not isinstance(document.get("demes"), list):
            raise InputError("expected a demes model, with `time_units` and a list of `demes`")
        self.values = dict(named)
        self.unused = dict.fromkeys(named)
        self._names = list(named)
        self._formulas: dict[int, Formula] = {}
        self._document = self._read(document, "")

    def graph(self, values: Mapping[str, Any]) -> "demes.Graph":
        """The model under `values`, with its times in generations."""
        import demes

        try:
            graph = demes.Graph.fromdict(_fill(self._document, values))
        except (ValueError, KeyError, TypeError, ZeroDivisionError) as error:
            reasons = [str(cause.args[0]) for cause in (error, error.__cause__) if cause is not None and cause.args]
            raise InputError(": ".join(reasons)) from None
        return graph if graph.time_units == "generations" else graph.in_generations()

    def _read(self, block: Any, place: str) -> Any:
        """A copy of a block of the file, with a formula in each hole."""
        if not isinstance(block, dict):
            return block
        copy: dict[str, Any] = {}
        for field, value in block.items():
            name = f"{place}_{field}".lstrip("_")
            if field in ("metadata", "description", "doi"):
                continue
            if field in _NUMERIC:
                copy[field] = self._number(value, name)
            elif field == "proportions" and isinstance(value, list):
                names = _numbered([f"{place}_proportion"] * len(value))
                copy[field] = [self._number(item, own) for item, own in zip(value, names, strict=True)]
            elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
                names = _numbered([_place(field, item, place, len(value)) for item in value])
                copy[field] = [self._read(item, own) for item, own in zip(value, names, strict=True)]
            else:
                copy[field] = self._read(value, name)
        return copy

    def _number(self, value: Any, name: str) -> Any:
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, int | float) or value == "Infinity":
            return math.inf if value == "Infinity" else float(value)
        with located(name):
            if isinstance(value, str):
                return self._arithmetic(value)
            # A YAML alias is the same object as its anchor, and so the same parameter.
            if id(value) not in self._formulas:
                if name in self.values:
                    raise InputError("another value has this name. Move this prior to `priors`, under a new name")
                self.values[name] = parse_prior(value)
                self._formulas[id(value)] = operator.itemgetter(name)
        return self._formulas[id(value)]

    def _arithmetic(self, text: str) -> Formula:
        refusal = InputError(f"expected a number, a prior, or names from `priors` with + - * /, found {text!r}")

        def formula(node: ast.expr) -> Formula:
            match node:
                case ast.Constant(value=int(number) | float(number)):
                    return lambda values: number
                case ast.Name(id=name):
                    if name not in self._names:
                        raise InputError(f"{unknown('name', name, self._names)}. Names are defined under `priors`")
                    self.unused.pop(name, None)
                    return operator.itemgetter(name)
                case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _OPERATORS:
                    a, b, combine = formula(left), formula(right), _OPERATORS[type(sign)]
                    return lambda values: combine(a(values), b(values))
            raise refusal

        try:
            return formula(ast.parse(text.strip(), mode="eval").body)
        except SyntaxError:
            raise refusal from None


def _place(field: str, item: dict[str, Any], parent: str, siblings: int) -> str:
    """What an item of a list adds to the names of the priors in it."""
    if field == "demes":
        return str(item.get("name"))
    if field == "epochs":
        return parent if siblings == 1 else f"{parent}_epoch"
    ends = [item[end] for end in ("demes", "sources", "source", "dest") if end in item]
    demes = [str(name) for end in ends for name in (end if isinstance(end, list) else [end])]
    return "_".join([str(field).removesuffix("s"), *demes])


def _numbered(names: list[str]) -> list[str]:
    """`names`, with those that repeat numbered from 1."""
    return [name if names.count(name) == 1 else f"{name}{names[: i + 1].count(name)}" for i, name in enumerate(names)]


def _fill(block: Any, values: Mapping[str, Any]) -> Any:
    if isinstance(block, dict):
        return {field: _fill(item, values) for field, item in block.items()}
    if isinstance(block, list):
        return [_fill(item, values) for item in block]
    return block(values) if callable(block) else block
