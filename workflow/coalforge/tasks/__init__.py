"""Tasks. Each package here is one, and holds its `TASK`."""

import importlib
import pkgutil

from coalforge.core.errors import unknown
from coalforge.tasks.base import Task


def names() -> list[str]:
    return [entry.name for entry in pkgutil.iter_modules(__path__) if entry.ispkg]


def get(name: str) -> Task:
    if name not in names():
        raise unknown("task", name, names())
    return importlib.import_module(f"{__name__}.{name}").TASK
