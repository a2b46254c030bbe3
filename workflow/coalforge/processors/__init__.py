"""Processors: each turns one region into one array. A class in any module here is found by its name."""

from collections.abc import Mapping
from typing import Any

from coalforge.core import plugins
from coalforge.processors.base import BaseHaplotypeProcessor, BaseProcessor

__all__ = ["BaseHaplotypeProcessor", "BaseProcessor", "build", "catalogue"]


def catalogue() -> dict[str, type]:
    return plugins.built_in(__name__, BaseProcessor)


def build(config: Mapping[str, Any]) -> BaseProcessor:
    """The processor that a config's `processor` block describes."""
    cls = plugins.find(config, catalogue(), BaseProcessor)
    with plugins.blamed(f"{cls.__name__} could not be set up"):
        return cls(dict(config))


def __getattr__(name: str) -> type:
    if not name.startswith("_") and name not in plugins.modules(__name__) and name in catalogue():
        return catalogue()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
