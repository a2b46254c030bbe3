"""Running a whole experiment, as a user does."""

import functools
import json
from pathlib import Path
from typing import Any

from benchmarks.timing import Usage, command
from coalforge.core.parts import plain
from coalforge.io.yaml import load_yaml
from coalforge.pipeline.config import merged
from coalforge.pipeline.inventory import LATEST_RUN
from coalforge.pipeline.stages.report import Report
from coalforge.pipeline.store import Store

REPOSITORY = Path(__file__).resolve().parents[1]
# Loci and features as Flex-sweep has them.
FLAT = {"hotspots": "flat", "mutation_spread": 0}
AS_FLEXSWEEP = {"simulator": FLAT, "processor": {"stats": "flexsweep"}}
# With a threshold for calls, no null is simulated.
NO_NULL = {"call_threshold": 0.9}


def shipped(name: str, *blocks: dict[str, Any], **changes: Any) -> dict[str, Any]:
    """An example config, with the changes of `blocks` and then the others."""
    return functools.reduce(merged, [*blocks, changes], load_yaml(REPOSITORY / "config" / name))


def run(config: dict[str, Any], folder: Path, *flags: str, cores: int = 2) -> tuple[Path, Usage]:
    """`results/<name>`, and what Snakemake and all its jobs used."""
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "config").exists():
        (folder / "config").symlink_to(REPOSITORY / "config")
    (folder / "experiment.yaml").write_text(json.dumps(plain(config), default=str))
    usage = command(folder, "-m", "coalforge", "run", "experiment.yaml", "--cores", cores, *flags)
    return folder / "results" / config["name"], usage


def read(results: Path, name: str) -> Any:
    return json.loads((results / f"{name}.json").read_text())


def stored(results: Path) -> tuple[Report, Store]:
    """The report behind these results, and its store."""
    store = Store(results.with_name("store"))
    return store.load(store.root / "report" / (results / LATEST_RUN).read_text()), store
