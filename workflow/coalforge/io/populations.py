"""Population maps: which population each sample belongs to. Every name stays text."""

from collections.abc import Iterator
from pathlib import Path

import yaml

from coalforge.core.errors import InputError
from coalforge.io import text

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
    return populations


def _table_rows(path: Path) -> Iterator[text.Row]:
    rows = list(text.read_rows(path))
    columns = None
    for i, row in enumerate(rows[:10]):
        sample, population = text.find_column(row.fields, SAMPLE), text.find_column(row.fields, POPULATION)
        if sample is not None and population is not None and (i == 0 or len(row.fields) > len(rows[0].fields)):
            columns, rows = (sample, population), rows[i + 1 :]
            break
    for line, fields in rows:
        if columns is None:
            # With only two names on a line, more separators can only be there to align them.
            names = [field for field in fields if field]
            aligned = len(names) == 2 and sum(map(bool, rows[0].fields)) == 2
            yield text.Row(line, names if aligned else fields[:2])
        else:
            yield text.Row(line, [fields[i] for i in columns if i < len(fields)])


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
