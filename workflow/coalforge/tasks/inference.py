"""Opening a model folder, and running the model."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from coalforge import tasks
from coalforge.tasks.card import Card
from coalforge.tasks.estimator import Estimator
from coalforge.training.devices import choose_device


def restore(folder: Path) -> Estimator:
    card = Card.load(folder)
    return tasks.get(card.task).estimator().restore(card, folder)


@contextmanager
def inference(estimator: Estimator) -> Iterator[None]:
    """On a GPU if there is one, and otherwise with the threads of training, so that the digits repeat."""
    threads = torch.get_num_threads()
    torch.set_num_threads(estimator.card.training["threads"])
    estimator.to(choose_device("cpu" if estimator.card.training["accelerator"] == "cpu" else "auto"))
    try:
        with torch.no_grad():
            yield
    finally:
        torch.set_num_threads(threads)
