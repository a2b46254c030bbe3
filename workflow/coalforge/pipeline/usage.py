"""What an experiment uses: entries of the store, and the time and memory that made them."""

from typing import Any

from coalforge.core import files
from coalforge.pipeline.store import CODE_VERSIONS, Store

STAGES = {
    "simulations": "simulate",
    "features": "preprocess",
    "arrays": "export_arrays",
    "references": "summarise",
    "genotypes": "read_vcf",
    "windows": "extract",
    "models": "train",
    "evaluations": "evaluate",
    "predictions": "predict",
    "reports": "report",
}


def entries(store: Store, kind: str, key: str) -> list[tuple[str, str]]:
    """An entry, and all from which it was made, in the order of the stages."""
    found, waiting = set(), [(kind, key)]
    while waiting:
        entry = waiting.pop()
        if entry not in found:
            found.add(entry)
            waiting += _sources(store.settings(*entry))
    return sorted(found, key=lambda entry: (list(CODE_VERSIONS).index(entry[0]), entry[1]))


def _sources(settings: dict[str, Any]) -> list[tuple[str, str]]:
    kinds = {"simulations": "simulations", "genotypes": "genotypes", "windows": "windows"}
    kinds |= {"model": "models", "parent": "models", "reference": "references"}
    named = [(kind, settings.get(name)) for name, kind in kinds.items()]
    named += [("features", key) for key, _ in settings.get("features", [])]
    named += [("arrays", key) for key, _ in settings.get("arrays", [])]
    return [(kind, key) for kind, key in [*named, *settings.get("results", {}).items()] if key]


def usage_by_stage(store: Store, report: str) -> dict[str, dict[str, float]]:
    """The jobs behind a report, whichever run made them: their count, their sums, and the highest peak."""
    jobs: dict[str, list[dict[str, float]]] = {}
    for kind, key in entries(store, "reports", report):
        for path in sorted(store.folder(kind, key).glob("logs/[!.]*.json")):
            jobs.setdefault(STAGES[kind], []).append(files.read_json(path))
    return {
        stage: {
            "jobs": len(records),
            "cpu_seconds": round(sum(record["cpu_seconds"] for record in records), 1),
            "seconds": round(sum(record["seconds"] for record in records), 1),
            "peak_mb": max(record["peak_mb"] for record in records),
        }
        for stage, records in jobs.items()
    }
