"""Fit the processor's tables and the network, and write the model folder."""

import importlib.metadata
import subprocess
import sys
from pathlib import Path

import torch

from coalforge import processors, tasks
from coalforge.core import plugins, seeds
from coalforge.core.errors import InputError
from coalforge.core.version import __version__
from coalforge.datasets.examples import Prepared
from coalforge.pipeline import lock
from coalforge.pipeline.job import Job
from coalforge.pipeline.sources import open_splits, open_windows
from coalforge.tasks.card import Card
from coalforge.training import devices
from coalforge.training.loop import Trainer

RECORDED_VERSIONS = ("msprime", "numba", "numpy", "stdpopsim", "torch", "tskit", "zuko")


def train(job: Job) -> None:
    n_workers = job.settings["card"]["training"]["devices"]
    if n_workers == 1:
        _train_as_worker(job)
        return
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    workers = [f"--nproc-per-node={n_workers}", "-m", __name__, str(job.target), str(job.output)]
    if subprocess.run([*torchrun, *workers], check=False).returncode:
        raise InputError("a training process failed")


def _train_as_worker(job: Job) -> None:
    card = Card.from_json(job.settings["card"])
    task, processor = tasks.get(card.task), processors.build(card.processor)
    settings = task.training_settings.parse(card.training)
    with devices.join(settings.accelerator, settings.devices, settings.threads) as worker:
        splits, card.extremes = open_splits(job.graph, job.settings)
        tables = processor._fit((record.labels, record.arrays) for record in splits["train"])
        card.input_shape = list(task.input_shape(processor, splits["train"][0], tables))
        card.split_sizes = {name: len(examples) for name, examples in splits.items()}
        card.versions = {"coalforge": __version__} | {
            name: importlib.metadata.version(name) for name in RECORDED_VERSIONS
        }

        torch.manual_seed(seeds.derive(card.seed, "weights"))
        estimator = task.estimator()(card, tables)
        training, validation = (Prepared(splits[name], estimator.prepare) for name in ("train", "validation"))
        vcf = job.settings["windows"] and open_windows(job.graph, job.settings["windows"], card.extremes)
        estimator.before_training(training, validation, vcf)
        if job.settings["parent"]:
            estimator.start_from(job.store.result("models", job.settings["parent"]))
        elif job.settings["parent_folder"]:
            estimator.start_from(Path(job.settings["parent_folder"]))

        checkpoint = job.target.with_name("checkpoint.safetensors")
        with plugins.blamed(f"{estimator.network.class_name} failed"):
            card.history = Trainer(settings, card.seed, worker, checkpoint).fit(estimator, training, validation)
        if worker.rank == 0:
            with torch.no_grad():
                estimator.after_training(validation)
            job.output.mkdir()
            estimator.save(job.output)
            checkpoint.unlink(missing_ok=True)


if __name__ == "__main__":
    lock.end_with_owner()
    started_by_torchrun = Job(Path(sys.argv[1]), Path(sys.argv[2]))
    with started_by_torchrun.context():
        _train_as_worker(started_by_torchrun)
