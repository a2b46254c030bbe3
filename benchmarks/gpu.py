"""How much faster some networks train on a GPU than on one CPU thread, and how long the loop waits for its batches.

The workflow makes the features of each example config. Then the training loop is timed on them, in elapsed time, after
a first epoch. A GPU may still be at work while the loop waits, so it is idle for at most that share of the time.
"""

import argparse
import contextlib
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from benchmarks import experiments
from benchmarks.timing import table
from coalforge import tasks
from coalforge.core.errors import InputError
from coalforge.pipeline.config import parse_experiment
from coalforge.pipeline.plan import Plan
from coalforge.pipeline.stages.train import Train
from coalforge.pipeline.store import Store
from coalforge.tasks.card import Card
from coalforge.tasks.inference import start_training
from coalforge.training import devices
from coalforge.training.loop import Trainer
from coalforge.training.state import State

# Each with its number of simulations.
CONFIGS = {
    "posterior/AraTha_2epoch_cnn_short.yaml": 2000,
    "posterior/AraTha_2epoch_rnn_short.yaml": 2000,
    "sweeps/sorted_haplotypes.yaml": 1000,
    "tmrca/narrow.yaml": 100,
}


@dataclass(frozen=True)
class TimedTrainer(Trainer):
    waits: list[float] = field(default_factory=list)

    def batches(self, *arguments: Any) -> Iterator[Any]:  # type: ignore[override]
        asked = time.perf_counter()
        for batch in super().batches(*arguments):
            self.waits.append(time.perf_counter() - asked)
            yield batch
            asked = time.perf_counter()


def timed(stage: Train, accelerator: str, seconds: float) -> tuple[float, float]:
    """The seconds of a step, and the share of them spent waiting, over whole epochs that last at least `seconds`."""
    card = Card.from_json(stage.card)
    settings = tasks.get(card.task).training_settings.parse(card.training | {"max_epochs": 10**6})
    with devices.join(accelerator, 1, 1) as worker:
        splits, card.extremes = stage.splits()
        model, examples, _ = start_training(card, splits["train"], splits["validation"], None)
        state = State(model.to(worker.device), settings)
        trainer = TimedTrainer(settings, card.seed, worker, stage.folder / "unused")
        trainer.train_epoch(model, state, examples, 0)  # it returns the loss, and so waits for the device
        trainer.waits.clear()
        start, epoch, elapsed = time.perf_counter(), 0, 0.0
        while elapsed <= seconds:
            epoch += 1
            trainer.train_epoch(model, state, examples, epoch)
            elapsed = time.perf_counter() - start
    return elapsed / len(trainer.waits), sum(trainer.waits) / elapsed


def row(config: dict[str, Any], folder: Path, accelerator: str, seconds: float) -> list[str]:
    experiments.run(config, folder, "--until", "preprocess")
    with contextlib.chdir(folder):
        stage = Plan(parse_experiment(config), Store()).get(Train)
        (on_cpu, _), (on_device, waiting) = (timed(stage, own, seconds) for own in ("cpu", accelerator))
    times = [f"{1000 * on_cpu:.3g}", f"{1000 * on_device:.3g}", f"{on_cpu / on_device:.3g}", f"{waiting:.0%}"]
    return [config["name"], f"`{stage.card['network']['class_name']}`", *times]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--device", choices=["cuda", "mps", "cpu"], default="cuda", help="cpu only tries the benchmark")
    parser.add_argument("--seconds", type=float, default=10, help="the least time for each network on each device")
    arguments = parser.parse_args()
    try:
        device = devices.choose_device(arguments.device)
    except InputError:
        sys.exit(f"torch {torch.__version__} sees no {arguments.device} GPU here, so nothing was measured.")
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    rows = []
    for path, n_simulations in CONFIGS.items():
        config = experiments.shipped(path, dataset={"n_simulations": n_simulations})
        with tempfile.TemporaryDirectory() as scratch:
            rows.append(row(config, Path(scratch), arguments.device, arguments.seconds))
    print(table(["config", "network", "ms a step, CPU", f"ms a step, {name}", "speed-up", "waiting"], rows))


if __name__ == "__main__":
    main()
