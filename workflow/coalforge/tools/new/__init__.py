"""`coalforge new`: from a VCF and a question to a config."""

import json
import re
import shlex
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

from coalforge.core.cores import n_threads
from coalforge.core.errors import InputError
from coalforge.core.settings import NUMBER, parse_number
from coalforge.pipeline.config import read_experiment
from coalforge.pipeline.plan import Plan
from coalforge.pipeline.stages.report import Report
from coalforge.pipeline.store import Store
from coalforge.simulators.cost import duration
from coalforge.tools import history_check
from coalforge.tools.new.facts import Facts, measure
from coalforge.tools.new.kinds import KINDS, Draft
from coalforge.tools.new.request import Request, parse_request

_MODELS = ("isolation", "migration")
_NUMBERS = ("accessible", "ploidy", "callable_bases", "min_maf", "fdr")
_READ_BYTES_PER_SECOND = 3e6
# Text that every reader of YAML takes as it stands.
_PLAIN = re.compile(r"(?i)(?!(y|n|yes|no|on|off|true|false|null)$)[a-z/][\w./-]*", re.ASCII)


def write_config(kind: str, given: Mapping[str, Any], out: Path, threads: int | None = None) -> str:
    """`given` are the flags, as they were typed. Returns what to tell the user."""
    models = {name: out.with_name(f"{out.stem}.{name}.yaml") for name in _MODELS} if kind == "split" else {}
    history = (
        out.with_name(f"{out.stem}.history.yaml") if kind == "recombination" and "demography" not in given else None
    )
    for path in filter(Path.exists, filter(None, [out, history, *models.values()])):
        raise InputError(f"{path} exists. Delete it, or give --out another name")
    request = parse_request(kind, given)
    facts = measure(kind, request, n_threads(threads))

    def values_of(kind: str, path: Path, draft: Draft) -> dict[str, Any]:
        values = draft.values | {"facts": facts, "name": path.stem, "observation": draft.observation}
        return values | {"prediction": _prediction(kind, given, request, draft), "models": models}

    draft = KINDS[kind](request, facts)
    values = values_of(kind, out, draft) | ({"demography": {"from": history}} if history else {})
    texts = {out: _render(kind, values)} | {path: _render("demes", values | {"model": m}) for m, path in models.items()}
    if history:
        texts[history] = _render("history", values_of("history", history, KINDS["history"](request, facts)))
    _write_if_sound(texts, [history, out] if history else [out], facts)
    return _closing_words(list(texts), request, facts, draft)


def _prediction(kind: str, given: Mapping[str, Any], request: Request, draft: Draft) -> dict[str, Any]:
    """Paths stay as they were typed."""
    block = {name: value for name, value in given.items() if name not in ("mutation_rate", "demography")}
    block |= {name: parse_number(block[name]) for name in _NUMBERS if NUMBER.match(block.get(name, ""))}
    if "sequenced" in block:
        block["sequenced"] = request.sequenced
    if kind in ("sweeps", "recombination"):
        block.pop("min_maf", None)
        block.pop("callable_bases", None)
    return block | draft.prediction


def _render(name: str, values: Mapping[str, Any]) -> str:
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    templates = jinja2.Environment(loader=loader, trim_blocks=True, keep_trailing_newline=True)
    templates.filters |= {"yaml": _as_yaml, "wrapped": lambda text: textwrap.wrap(text, 110)}
    return templates.get_template(f"{name}.yaml.j2").render(values)


def _as_yaml(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_as_yaml(name)}: {_as_yaml(item)}" for name, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_as_yaml, value))}]"
    if isinstance(value, str | Path):
        return str(value) if _PLAIN.fullmatch(str(value)) else json.dumps(str(value), ensure_ascii=False)
    return json.dumps(value).replace("e-0", "e-")


def _write_if_sound(texts: Mapping[Path, str], configs: list[Path], facts: Facts) -> None:
    """A config that a run would refuse is not left behind."""
    written = []
    try:
        configs[0].parent.mkdir(parents=True, exist_ok=True)
        for path, text in texts.items():
            with path.open("x", encoding="utf-8") as file:
                written.append(path)
                file.write(text)
        for experiment in map(read_experiment, configs):
            if experiment.task.learns and facts.is_whole and experiment.sampling.sequence_length > facts.longest:
                raise InputError(
                    f"the records of a contig span at most {facts.longest:,} bases, and the model's loci have "
                    f"{experiment.sampling.sequence_length:,}. Give a longer region, or rank this one with "
                    "`coalforge scan`"
                )
            if experiment.task.learns or not facts.is_whole:
                Plan(experiment, Store()).get(Report)
            else:
                history_check.check(experiment)
    except BaseException:
        for path in written:
            path.unlink()
        raise


def _closing_words(paths: list[Path], request: Request, facts: Facts, draft: Draft) -> str:
    seconds = draft.seconds + request.vcf_bytes / _READ_BYTES_PER_SECOND
    bound = "roughly" if facts.is_whole or facts.declared_bases else "at least"
    lines = [
        facts.describe(),
        f"Wrote {', '.join(map(str, paths))}.",
        f"The run needs {bound} {duration(float(f'{seconds:.1g}'))} of CPU time{draft.on_cost}.",
        f"Next: coalforge run {shlex.quote(str(paths[0]))}",
    ]
    return "\n".join(textwrap.fill(line, 120, break_long_words=False, break_on_hyphens=False) for line in lines)
