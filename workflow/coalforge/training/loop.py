"""Gradient descent with early stopping. A run that resumes ends exactly as an unbroken one."""

import logging
import math
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from coalforge.core import progress, seeds
from coalforge.core.errors import InputError
from coalforge.datasets.examples import Prepared
from coalforge.haplotypes import Arrays
from coalforge.training.devices import Worker
from coalforge.training.learner import Learner
from coalforge.training.settings import TrainingSettings
from coalforge.training.state import State

log = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 5
MAX_GRADIENT_NORM = 5.0
LOADER_THREADS = 3


@dataclass(frozen=True)
class Trainer:
    settings: TrainingSettings
    seed: int
    worker: Worker
    checkpoint: Path

    def run(self, model: Learner, train: Prepared, validation: Prepared) -> dict:
        """Leave `model` with its best weights. Returns the losses of each epoch, and the best epoch."""
        state = State(model.to(self.worker.device), self.settings)
        log.info("Training on %s, as worker %d of %d", self.worker.device, self.worker.rank + 1, self.worker.n_workers)
        if self.checkpoint.exists():
            state.restore(self.checkpoint)
            log.info("Resuming after epoch %d", len(state.history))
        stepper: torch.nn.Module = model
        if self.worker.n_workers > 1:
            stepper = torch.nn.parallel.DistributedDataParallel(model, find_unused_parameters=True)
        saved_at = time.monotonic()
        epochs = range(len(state.history), self.settings.max_epochs)
        for epoch in epochs if self.worker.rank else progress.counted(epochs, len(epochs), "training"):
            if state.best_epoch is not None and epoch - state.best_epoch > self.settings.patience:
                break
            torch.manual_seed(seeds.derive(self.seed, "epoch", epoch, self.worker.rank))
            model.begin_epoch(epoch)
            self._validate(state, validation, self.train_epoch(stepper, state, train, epoch))
            if self.worker.rank == 0 and time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                state.save(self.checkpoint)
                saved_at = time.monotonic()
        model.load_state_dict(state.best)
        model.eval()
        return {"losses": state.history, "best_epoch": state.best_epoch}

    def train_epoch(self, stepper: torch.nn.Module, state: State, examples: Prepared, epoch: int) -> float:
        """Returns the mean loss. `stepper` is the state's model, or DDP's wrapper of it."""
        model = state.model.train()
        rows = model.rows(examples, seeds.generator(self.seed, "order", epoch))
        n_steps = math.ceil(len(rows) / self.settings.batch_size)
        total = torch.zeros((), device=self.worker.device)
        for step, (batch, share) in enumerate(self.batches(model, examples, rows, epoch), epoch * n_steps):
            with torch.autocast(self.worker.device.type, torch.bfloat16, enabled=self.settings.mixed_precision):
                loss = stepper(model.tensors(batch)) * share
            (loss * self.worker.n_workers).backward()  # DDP takes the mean over workers
            torch.nn.utils.clip_grad_norm_(state.weights, MAX_GRADIENT_NORM, foreach=self.worker.device.type != "mps")
            state.optimiser.step(self.settings.learning_rate * _schedule(step, n_steps * self.settings.max_epochs))
            state.update_average(step)
            total += loss.detach()
        return self.worker.total(total) / n_steps

    @torch.no_grad()
    def _validate(self, state: State, examples: Prepared, train_loss: float) -> None:
        model, epoch = state.model.eval(), len(state.history)
        rows = model.rows(examples, None)
        state.swap_average()
        total = torch.zeros((), device=self.worker.device)
        for i, (batch, share) in enumerate(self.batches(model, examples, rows, None)):
            size = min(self.settings.batch_size, len(rows) - i * self.settings.batch_size)
            total += model(model.tensors(batch)) * share * size
        loss = self.worker.total(total) / len(rows)
        if not math.isfinite(loss + train_loss):
            raise InputError(f"the loss is not finite in epoch {epoch + 1}. Lower training.learning_rate")
        eligible = epoch >= min(model.first_eligible_epoch, self.settings.max_epochs - 1)
        if eligible and (state.best_epoch is None or loss < state.history[state.best_epoch]["validation"]):
            state.keep_as_best(epoch)
        state.swap_average()
        state.history.append({"train": train_loss, "validation": loss})
        if self.worker.rank == 0:
            log.info("Epoch %d: training loss %.4f, validation loss %.4f", epoch + 1, train_loss, loss)

    def batches(
        self, model: Learner, examples: Prepared, rows: np.ndarray, epoch: int | None
    ) -> Iterator[tuple[Arrays, float]]:
        """This worker's part of each batch, with its share. `epoch` is None in validation."""

        def load(start: int) -> tuple[Arrays, float]:
            own, share = self.worker.share(rows[start : start + self.settings.batch_size])
            rng = None if epoch is None else seeds.generator(self.seed, "batch", epoch, start, self.worker.rank)
            return model.load(examples, own, rng), share

        starts = range(0, len(rows), self.settings.batch_size)
        if self.worker.device.type == "cpu":
            yield from map(load, starts)
            return
        with ThreadPoolExecutor(LOADER_THREADS) as pool:
            ahead: deque[Future] = deque()
            for start in starts:
                ahead.append(pool.submit(load, start))
                if len(ahead) > 2 * LOADER_THREADS:
                    yield ahead.popleft().result()
            yield from (future.result() for future in ahead)


def _schedule(step: int, n_steps: int) -> float:
    """The share of the peak learning rate: a short rise, then a straight fall to 0."""
    return min(1.0, (step + 1) / min(100, n_steps / 20)) * (1 - step / n_steps)
