"""What the key `demography` of `Sweeps` and `Hotspots` may hold, and the size histories that it stands for."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, PlainValidator, model_validator

from coalforge.core.errors import InputError
from coalforge.core.experiments import From
from coalforge.core.priors import Prior, within
from coalforge.core.settings import NUMBER, ExistingFile, Number, Settings, parse
from coalforge.simulators.size_history import SizeHistory

FIT = "fit"
_Size = Annotated[float | Prior, within(2)]


class Epochs(Settings):
    """One history of a list, as the fields of a `SizeHistory`."""

    starts: Annotated[list[Number], Field(min_length=1)]
    sizes: list[Annotated[Number, Field(ge=2)]]
    growth: list[Number] = []

    @model_validator(mode="after")
    def _is_a_history(self) -> Self:
        if len(self.sizes) != len(self.starts) or len(self.growth) not in (0, len(self.starts)):
            raise InputError("expected one size for each start, and one growth for each or none")
        if self.starts[0] != 0 or (np.diff(self.starts) <= 0).any():
            raise InputError("starts must rise from 0 generations ago")
        if any(self.growth[-1:]):
            raise InputError("the oldest epoch cannot have growth")
        return self

    def history(self) -> SizeHistory:
        return SizeHistory(
            np.array(self.starts), np.array(self.sizes), np.array(self.growth or [0.0] * len(self.sizes))
        )


def _parse(value: Any) -> Any:
    if isinstance(value, From) or (isinstance(value, Mapping) and "from" in value):
        return From.parse(value)
    if isinstance(value, list) and value and isinstance(value[0], Mapping | Epochs):
        return parse(list[Epochs], value)
    if not isinstance(value, str | Path) or NUMBER.match(str(value)):
        return parse(_Size, value)
    if value == FIT or (re.fullmatch(r"\w+/\w+", str(value)) and not Path(value).exists()):
        return str(value)
    return parse(ExistingFile, value)


Demography = Annotated[float | Prior | Path | str | From | list[Epochs], PlainValidator(_parse)]


def is_fitted(demography: Any) -> bool:
    """Whether the workflow has yet to put histories in its place."""
    return demography == FIT or isinstance(demography, From)


def catalogue_name(demography: Any) -> str | None:
    return demography if isinstance(demography, str) and demography != FIT else None


def histories_of(demography: Any, population: str) -> list[SizeHistory]:
    """There is none for a prior on the size, nor before a fit."""
    if isinstance(demography, Path):
        return [SizeHistory.from_file(demography, population)]
    if name := catalogue_name(demography):
        return [SizeHistory.from_catalogue(name, population)]
    if isinstance(demography, list):
        return [epochs.history() for epochs in demography]
    return [SizeHistory.constant(demography)] if isinstance(demography, float | int) else []
