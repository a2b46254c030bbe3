"""Running a whole experiment, as a user does, for the other benchmarks."""

import json
import resource
import subprocess
import sys
from pathlib import Path
from typing import Any

import yaml

from coalforge.core.parts import plain


def run(config: dict[str, Any], folder: Path, cores: int = 2) -> tuple[Path, float]:
    """`results/<name>`, and the CPU seconds of Snakemake and all its jobs."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "experiment.yaml").write_text(yaml.safe_dump(plain(config), sort_keys=False))
    before = _children_seconds()
    command = [sys.executable, "-m", "coalforge", "run", "experiment.yaml", "--cores", str(cores)]
    finished = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if finished.returncode:
        sys.exit(finished.stderr)
    return folder / "results" / config["name"], _children_seconds() - before


def read(results: Path, name: str) -> Any:
    return json.loads((results / f"{name}.json").read_text())


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
