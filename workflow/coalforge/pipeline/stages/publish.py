"""Copy an experiment's results from the store to `results/<name>/`."""

import shutil
from pathlib import Path

from coalforge.core import files
from coalforge.pipeline.store import Store
from coalforge.pipeline.usage import STAGES, entries
from coalforge.trust.causes import describe

CONTENTS = ".contents.json"


def stamp(store: Store, key: str) -> Path:
    """The file that exists only while the folder holds this report's results, all of them."""
    return store.experiment(store.settings("reports", key)["config"]["name"]) / f".report-{key}"


def publish(store: Store, key: str) -> None:
    folder = stamp(store, key).parent
    results = {kind: k and store.result(kind, k) for kind, k in store.settings("reports", key)["results"].items()}
    copies: dict[str, Path] = {}
    for kind, source in (results | {"reports": store.result("reports", key)}).items():
        place = Path("model" if kind in ("models", "references") else "")
        for path in sorted(source.rglob("[!.]*")) if source else []:
            if path.is_file():
                copies[str(place / path.relative_to(source))] = path

    # Take away what an earlier config left, and nothing that the user put here.
    earlier = files.read_json(folder / CONTENTS)["names"] if (folder / CONTENTS).exists() else []
    for path in [*folder.glob(".report-*"), *(folder / name for name in earlier)]:
        path.unlink(missing_ok=True)
    logs = _logs(store, key)
    files.write_json(folder / CONTENTS, {"format": 1, "names": [*copies, *logs]})
    for name, source in copies.items():
        with files.atomic(folder / name) as draft:
            shutil.copyfile(source, draft)
    for name, parts in logs.items():
        files.write_text(folder / name, "".join(part.read_text(encoding="utf-8") for part in parts))
    stamp(store, key).touch()
    if results["predictions"]:
        print(f"\n{describe(files.read_json(folder / 'fit.json'))}")
    print(f"\nThe results are in {folder}. Open {folder / 'report.html'}\n")


def _logs(store: Store, key: str) -> dict[str, list[Path]]:
    logs: dict[str, list[Path]] = {}
    for kind, entry in entries(store, "reports", key):
        logs.setdefault(f"logs/{STAGES[kind]}.log", []).extend(sorted(store.folder(kind, entry).glob("logs/*.log")))
    return logs
