"""The keys that only this task has, and its defaults."""

from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import Field, PlainValidator

from coalforge.core.errors import InputError
from coalforge.core.settings import NUMBER, Count, ExistingFile, Positive, key, parse_number
from coalforge.genomes.settings import GenomeSettings
from coalforge.training.settings import TrainingSettings


def _pairs(given: Any) -> str | int | Path:
    if given in ("all", "within_individuals"):
        return given
    if NUMBER.match(str(given)):
        if isinstance(number := parse_number(str(given)), int) and number > 0:
            return number
    elif isinstance(given, str | Path) and (path := Path(given).expanduser().absolute()).is_file():
        return path
    raise InputError(f"expected all, within_individuals, a number of pairs or an existing file, found {given!r:.80}")


class TmrcaTraining(TrainingSettings):
    batch_size: Count = key(8, "pairs in a step, over all devices")
    learning_rate: Positive = key(4e-3, "AdamW's peak rate; it falls to 0 at `max_epochs`")
    max_epochs: Count = key(10, "passes over the training split, at most")
    pairs_per_epoch: Count = key(4, "pairs of each simulation in an epoch, drawn anew from those stored")


class TmrcaPrediction(GenomeSettings):
    windows_of_any_length: ClassVar[bool] = True
    after_extraction = ("mutation_rate",)

    windows: ExistingFile | None = key(None, "BED of the regions to report, of any length; without one, all the data")
    step: Count | None = key(None, "bases between the starts of blocks; by default 80% of the simulated length")
    pairs: Annotated[str | int | Path, PlainValidator(_pairs)] = key(
        "all", "`all`, `within_individuals` (needs no phase), a number to draw, or a file with two samples a line"
    )
    mutation_rate: Annotated[Positive, Field(le=1e-3)] | None = key(
        None, "per base and generation; each pair's times are scaled so that they imply its differences"
    )
