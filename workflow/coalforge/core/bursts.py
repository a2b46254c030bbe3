"""Taking short steps several at a time, while their code is in the processor's caches."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
# Little is made in this time, so little is held.
SECONDS, MOST = 0.2, 32


def in_bursts(items: Iterable[T]) -> Iterator[T]:
    """The same items. Some are made before any of them is used, unless each takes long."""
    held: list[T] = []
    started = time.monotonic()
    for item in items:
        held.append(item)
        if len(held) == MOST or time.monotonic() - started > SECONDS:
            yield from held
            held, started = [], time.monotonic()
    yield from held
