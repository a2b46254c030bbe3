"""Write reference.md from the code: `python docs/make_reference.py`. A test holds the two equal."""

import importlib
import inspect
import json
import pkgutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic.fields import FieldInfo

from coalforge import cli, networks, processors, simulators, sorting, tasks
from coalforge.core.parts import plain
from coalforge.datasets.observation import Observation
from coalforge.datasets.split import DatasetSettings
from coalforge.genomes.hiding import REASONS
from coalforge.genomes.settings import GenomeSettings
from coalforge.pipeline.config import Config
from coalforge.processors.haplotype_image import SORTINGS
from coalforge.processors.statistics_grid import SETS
from coalforge.stats import catalogue
from coalforge.stats.family import Statistic
from coalforge.training.settings import TrainingSettings
from coalforge.trust.summaries import SUMMARIES

PAGE = Path(__file__).with_name("reference.md")


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    first, *others = (f"| {' | '.join(map(str, row))} |" for row in [header, *rows])
    return "\n".join([first, "|---" * len(header) + "|", *others])


def table(fields: Mapping[str, FieldInfo]) -> str:
    rows = [(f"`{name}`", _default(field), field.description) for name, field in fields.items()]
    return markdown(["key", "default", "meaning"], rows) if rows else "It has no keys."


def _default(field: FieldInfo) -> str:
    return "required" if field.is_required() else f"`{json.dumps(plain(field.default)).replace(chr(34), '')}`"


def blocks() -> Iterator[str]:
    yield "# Reference\n\n<!-- Written by make_reference.py. -->"
    commands = [importlib.import_module(f"{cli.__name__}.{entry.name}") for entry in pkgutil.iter_modules(cli.__path__)]
    rows = [(f"`coalforge {own.__name__.split('.')[-1].replace('_', '-')}`", _summary(own)) for own in commands]
    yield f"## Commands\n\nEach lists its flags with `--help`.\n\n{markdown(['command', 'use'], rows)}"
    yield f"## The top level\n\n{table(Config.model_fields)}"
    yield f"## `observation`\n\n{table(Observation.model_fields)}"
    yield f"## `dataset`\n\n{table(DatasetSettings.model_fields)}"
    for block, base in (("training", TrainingSettings), ("prediction", GenomeSettings)):
        yield f"## `{block}`\n\n{table(base.model_fields)}"
        for name in tasks.names():
            fields = getattr(tasks.get(name), f"{block}_settings").model_fields
            own = {
                key: f
                for key, f in fields.items()
                if key not in base.model_fields or f.default != base.model_fields[key].default
            }
            if own:
                yield f"With `task: {name}`:\n\n{table(own)}"
    for title, family in (("Simulators", simulators), ("Processors", processors), ("Networks", networks)):
        yield f"## {title}"
        for name, part in family.catalogue().items():
            keys = table(part.declared.model_fields)
            yield f"### {name}\n\n{inspect.getdoc(part)}{_networks(part)}\n\n{keys}"
    yield from _statistics()
    rows = [(f"`{name}`", _summary(getattr(sorting, name))) for name in SORTINGS]
    yield f"## Sortings\n\n{markdown(['function', 'returns'], rows)}"
    rows = [(f"`{name}`", meaning) for name, meaning in REASONS.items()]
    yield f"## Hidden stretches\n\n{markdown(['reason', 'the stretch'], rows)}"
    rows = [(f"`{name}`", *summary) for name, summary in SUMMARIES.items()]
    yield f"## Summaries of the fit\n\n{markdown(['name', 'meaning', 'tolerance'], rows)}"


def _summary(documented: Any) -> str:
    return (inspect.getdoc(documented) or "").splitlines()[0]


def _statistics() -> Iterator[str]:
    rows = map(_statistic, (catalogue.STATISTICS | catalogue.BETWEEN).values())
    header = ["name", "without phase", "scanned without ancestral alleles", "ranked first"]
    yield f"## Statistics\n\n[Their definitions](statistics.md) have a page of their own.\n\n{markdown(header, rows)}"
    yield markdown(["set of `sweep_statistics`", "statistics"], [(f"`{name}`", own) for name, own in SETS.items()])


def _statistic(own: Statistic) -> list[str]:
    return [
        ", or ".join(f"`{name}`" for name in (own.name, *own.aliases)),
        "the same" if not own.phase else "of genotypes" if own.genotypes else "none",
        "the same" if not own.ancestral else "by the major allele" if own.by_major else "none",
        {"high": "highest", "low": "lowest", "both": "farthest from 0"}[own.tail],
    ]


def _networks(part: Any) -> str:
    if not issubclass(part, processors.BaseProcessor):
        return ""
    others = [f"`{name}`" for name in networks.reading(part.output_layout) if name != part.default_network]
    return f"\n\nDefault network: `{part.default_network}`." + (f" Also: {', '.join(others)}." if others else "")


def page() -> str:
    return "\n\n".join(blocks()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
