"""YAML as people type it.

PyYAML follows YAML 1.1, where `1e-8` is text, `NO` is false and `010` is 8, and it keeps the last of
a repeated key. Here numbers are decimal, only `true` and `false` are booleans, and a repeat is an error.
"""

import math
import re
from pathlib import Path
from typing import Any

import yaml

from coalforge.core.errors import InputError
from coalforge.core.settings import NUMBER, parse_number

MAX_BYTES = 1_000_000
MAX_VALUES = 200_000


class _Int(int):
    """A number that remembers how it was typed, in case it is a name such as `007`."""

    spelling: str


class _Float(float):
    spelling: str


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: dict = {}

    def construct_mapping(self, node: Any, deep: bool = False) -> dict:
        seen = set()
        for name, _ in node.value if isinstance(node, yaml.MappingNode) else []:
            if isinstance(name, yaml.ScalarNode):
                if name.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"{name.value} is given twice", problem_mark=name.start_mark)
                seen.add(name.value)
        return super().construct_mapping(node, deep)

    def construct_number(self, node: Any) -> int | float:
        text = self.construct_scalar(node)
        value = math.inf if text.lower() == ".inf" else parse_number(text)
        number = _Int(value) if isinstance(value, int) else _Float(value)
        number.spelling = text
        return number


_Loader.add_implicit_resolver("!number", re.compile(rf"{NUMBER.pattern}|\.(inf|Inf|INF)$", re.ASCII), "+-.0123456789")
_Loader.add_implicit_resolver("tag:yaml.org,2002:bool", re.compile("(true|false)$", re.IGNORECASE), "tTfF")
_Loader.add_implicit_resolver("tag:yaml.org,2002:null", re.compile("(~|null|Null|NULL|None|)$"), [*"~nN", ""])
_Loader.add_implicit_resolver("tag:yaml.org,2002:merge", re.compile("<<$"), "<")
_Loader.add_constructor("!number", _Loader.construct_number)


def load_yaml(path: Path) -> Any:
    if not path.is_file():
        raise InputError(f"no such file: {path.absolute()}")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES:,} bytes, the limit for a YAML file")
    try:
        document = yaml.load(path.read_bytes(), _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = "; indent with spaces, not tabs" if "'\\t'" in str(error.problem) else ""
        if "\N{NO-BREAK SPACE}".encode() in path.read_bytes():
            hint += "; the file has no-break spaces, as text copied from a web page does. Type plain ones"
        raise InputError(f"{path}{line}: {error.problem}{hint}") from None
    except yaml.reader.ReaderError:
        raise InputError(f"{path} is not plain text; save it as UTF-8") from None
    except (ValueError, LookupError, AttributeError, RecursionError) as error:  # how PyYAML fails on bad tags and depth
        raise InputError(f"{path} is not valid YAML: {error}") from None
    _require_small(path, document)
    return document


def _require_small(path: Path, document: Any) -> None:
    """Aliases let a short file stand for a huge or endless one."""
    waiting = [(document, 0)]
    for _ in range(MAX_VALUES):
        if not waiting:
            return
        value, depth = waiting.pop()
        if depth > 30:
            break
        if isinstance(value, dict | list):
            waiting.extend((item, depth + 1) for item in (value.values() if isinstance(value, dict) else value))
    raise InputError(f"{path} holds more than {MAX_VALUES:,} values or 30 levels, the limits for a YAML file")
