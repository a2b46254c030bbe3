"""Simulators: each draws from its priors and makes one region. A class in any module here is found by its name."""

from collections.abc import Mapping
from typing import Any

from coalforge.core import plugins
from coalforge.simulators.base import BaseSimulator, Scenario, Simulation, SnpRule

__all__ = ["BaseSimulator", "Scenario", "Simulation", "SnpRule", "build", "catalogue"]


def catalogue() -> dict[str, type]:
    return plugins.built_in(__name__, BaseSimulator)


def build(config: Mapping[str, Any]) -> BaseSimulator:
    """The simulator that a config's `simulator` block describes."""
    cls = plugins.find(config, catalogue(), BaseSimulator)
    with plugins.blamed(f"{cls.__name__} could not be set up"):
        return cls(dict(config))


def __getattr__(name: str) -> type:
    if not name.startswith("_") and name not in plugins.modules(__name__) and name in catalogue():
        return catalogue()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
