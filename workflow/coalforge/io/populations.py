"""Population maps: which population each sample belongs to. Every name stays text."""

import logging
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import yaml

from coalforge.core.errors import InputError
from coalforge.io import text

log = logging.getLogger(__name__)

SAMPLE = (
    "sample",
    "sampleid",
    "samplename",
    "samples",
    "iid",
    "individual",
    "individualid",
    "indiv",
    "ind",
    "id",
    "name",
)
POPULATION = ("population", "pop", "populationcode", "populationid", "populationname", "popid", "group", "cluster")


def read_population_map(path: Path) -> dict[str, str]:
    """Each sample's population, from a table or from a YAML mapping."""
    is_yaml = path.name.lower().removesuffix(".gz").endswith((".yaml", ".yml", ".json"))
    populations: dict[str, str] = {}
    for row in _yaml_rows(path) if is_yaml else _table_rows(path):
        if len(row.fields) != 2 or not all(row.fields):
            problem = f"expected a sample and its population, found {text.some(row.fields)}"
            raise text.fault(path, row, f"{problem}. Complete the line, or begin it with #")
        sample, population = row.fields
        if populations.setdefault(sample, population) != population:
            problem = f"{sample!r} is in two populations, {populations[sample]!r} and {population!r}. Keep one"
            raise text.fault(path, row, f"{problem}. The columns are sample, then population")
    if not populations:
        raise InputError(f"{path} lists no sample. Expected a sample and its population on each line")
    names = dict.fromkeys(populations.values())
    spellings = Counter(name.casefold() for name in names)
    if alike := [name for name in names if spellings[name.casefold()] > 1]:
        log.warning("%s: the populations %s differ only in case, and are kept apart", path, text.some(alike))
    return populations


def _table_rows(path: Path) -> Iterator[text.Row]:
    rows = list(text.read_rows(path))
    for i, row in enumerate(rows[:10]):
        sample, population = text.find_column(row.fields, SAMPLE), text.find_column(row.fields, POPULATION)
        # `pop` is also a usual name of a population.
        is_heading = population is not None and sum(row.fields[population] in other.fields for other in rows) == 1
        if population is not None and (sample is not None or (is_heading and population > 1 and all(row.fields))):
            columns = (sample or 0, population)
            return (text.Row(n, [fields[c] for c in columns if c < len(fields)]) for n, fields in rows[i + 1 :])
    # Where no line has more than two names, further separators can only be there to align them.
    names = [text.Row(n, list(filter(None, fields))) for n, fields in rows]
    aligned = all(len(row.fields) <= 2 for row in names)
    return (text.Row(n, fields[:2]) for n, fields in (names if aligned else rows))


def _yaml_rows(path: Path) -> Iterator[text.Row]:
    """The entries of `sample: population`, or of `population: [samples]`."""
    try:
        with text.open_text(path) as file:
            root = yaml.compose(file, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"{path}: expected 'sample: population' on each line. A table must not be named .yaml")
    for name, value in root.value:
        pairs = [(item, name) for item in value.value] if isinstance(value, yaml.SequenceNode) else [(name, value)]
        for pair in pairs:
            names = [node.value.strip() for node in pair if isinstance(node, yaml.ScalarNode)]
            yield text.Row(pair[0].start_mark.line + 1, names)
