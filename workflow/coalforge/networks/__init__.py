"""Embedding networks. A class in any module here is found by its name; torch stays in `layers`."""

from collections.abc import Mapping
from typing import Any

from coalforge.core import plugins
from coalforge.networks.base import BaseNetwork, BasePluginNetwork

__all__ = ["BaseNetwork", "build", "catalogue", "reading"]


def catalogue() -> dict[str, Any]:
    return plugins.built_in(__name__, BaseNetwork)


def build(config: Mapping[str, Any]) -> BaseNetwork:
    """The network that a config's `embedding_network` block describes."""
    cls = plugins.find(config, catalogue(), None)
    return cls(config) if issubclass(cls, BaseNetwork) else BasePluginNetwork(cls, config)


def reading(layout: str) -> list[str]:
    """The built-in networks that read a processor's `output_layout`."""
    return [name for name, cls in catalogue().items() if cls.reads is None or layout in cls.reads]
