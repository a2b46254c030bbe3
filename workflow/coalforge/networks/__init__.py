"""Embedding networks. A class in any module here is found by its name; torch stays in `layers`."""

from coalforge.networks.base import BaseNetwork

__all__ = ["BaseNetwork"]
