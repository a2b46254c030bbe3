"""The keys that only this task has, and its defaults."""

from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import Field, PlainValidator, field_validator

from coalforge.core.errors import InputError
from coalforge.core.settings import NUMBER, Count, ExistingFile, Positive, key, parse_number
from coalforge.genomes.settings import ThinnedSettings
from coalforge.training.settings import TrainingSettings

SHIPPED = Path(__file__).parent / "model"


def _pairs(given: Any) -> str | int | Path | None:
    if given in (None, "all", "within_individuals"):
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
    pairs_per_epoch: Count = key(
        4, "pairs of each simulation, or of each of its studies, in an epoch, drawn anew from those stored"
    )

    @field_validator("init_from", mode="before")
    @classmethod
    def _shipped(cls, given: Any) -> Any:
        return SHIPPED if given == "shipped" else given


class TmrcaPrediction(ThinnedSettings):
    windows_of_any_length: ClassVar[bool] = True
    after_extraction = ("mutation_rate", "window_size", "callable_bases")

    windows: ExistingFile | None = key(None, "BED of the regions to report, of any length; without one, all the data")
    step: Count | None = key(None, "bases between the starts of blocks; by default 80% of the simulated length")
    pairs: Annotated[str | int | Path | None, PlainValidator(_pairs)] = key(
        None,
        "for `pairs.parquet`: `all`, `within_individuals` (needs no phase), a number to draw, or a file with two "
        "samples a line; by default all for `pairwise_sfs`, and else enough for the summaries, with no such table",
    )
    mutation_rate: Annotated[Positive, Field(le=1e-3)] | None = key(
        None,
        "per base and generation; without it, times are relative, or for `pairwise_sfs` assume the simulations' rate",
    )
    window_size: Count | None = key(
        None, "`pairwise_smc`: bases; by default, enough for a pair to differ once or twice"
    )

    @property
    def is_relative(self) -> bool:
        return self.mutation_rate is None or self.callable_bases == "unknown"
