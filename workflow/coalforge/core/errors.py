"""The one exception that users are meant to see."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A setting or a file is at fault. Commands show the message, and no traceback."""


def unknown(kind: str, name: object, valid: Iterable[str]) -> InputError:
    """The error for a name that is not among `valid`: it gives the nearest one, then all."""
    names = list(valid)
    by_case = {known.lower(): known for known in names}
    nearest = difflib.get_close_matches(str(name).lower(), by_case, n=1, cutoff=0.5)
    hint = f"; did you mean {by_case[nearest[0]]}?" if nearest else "."
    return InputError(f"unknown {kind} {name!r}{hint} Choose from: {', '.join(names) or '(none)'}")


@contextmanager
def located(where: object) -> Iterator[None]:
    """Put `where` (a key, a file, a simulation) in front of any `InputError` raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
