"""Copy an experiment's results from the store to `results/<name>/`."""

import shutil
from pathlib import Path

from coalforge.core import files
from coalforge.pipeline.store import Store
from coalforge.pipeline.usage import STAGES, entries

CONTENTS = ".contents.json"


def stamp(store: Store, key: str) -> Path:
    """The file that exists only while the folder holds this report's results, all of them."""
    return store.root.parent / store.settings("reports", key)["config"]["name"] / f".report-{key}"


def publish(store: Store, key: str) -> None:
    folder = stamp(store, key).parent
    results = {kind: k and store.result(kind, k) for kind, k in store.settings("reports", key)["results"].items()}
    sources = {"model": results["models"]}
    for source in filter(None, (results["evaluations"], results["predictions"], store.result("reports", key))):
        sources |= {path.name: path for path in source.iterdir() if not path.name.startswith(".")}

    # Take away what an earlier config left, and nothing that the user put here.
    earlier = files.read_json(folder / CONTENTS)["names"] if (folder / CONTENTS).exists() else []
    for path in [*folder.glob(".report-*"), *(folder / name for name in earlier)]:
        path.unlink(missing_ok=True)
    copies = {name: source for top, path in sources.items() for name, source in _files(top, path)}
    logs = _logs(store, key)
    files.write_json(folder / CONTENTS, {"format": 1, "names": [*copies, *logs]})
    for name, source in copies.items():
        with files.atomic(folder / name) as draft:
            shutil.copyfile(source, draft)
    for name, parts in logs.items():
        files.write_text(folder / name, "".join(part.read_text(encoding="utf-8") for part in parts))
    stamp(store, key).touch()
    print(f"\nThe results are in {folder}. Open {folder / 'report.html'}\n")


def _files(name: str, source: Path) -> list[tuple[str, Path]]:
    if source.is_file():
        return [(name, source)]
    return [(f"{name}/{path.name}", path) for path in sorted(source.iterdir()) if not path.name.startswith(".")]


def _logs(store: Store, key: str) -> dict[str, list[Path]]:
    logs: dict[str, list[Path]] = {}
    for kind, entry in entries(store, "reports", key):
        logs.setdefault(f"logs/{STAGES[kind]}.log", []).extend(sorted(store.folder(kind, entry).glob("logs/*.log")))
    return logs
