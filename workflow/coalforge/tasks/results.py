"""What a report is drawn from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coalforge.simulators import BaseSimulator
from coalforge.tasks.card import Card


@dataclass(frozen=True)
class Results:
    """
    Attributes:
        evaluation: the folder that `Estimator.evaluate` wrote in.
        predictions: the folder that `Estimator.predict` wrote in, or None if there was no VCF.
        prediction: the config's `prediction` block, or None.
    """

    card: Card
    simulator: BaseSimulator
    metrics: dict[str, Any]
    evaluation: Path
    predictions: Path | None
    prediction: Any
