"""The keys that the `sweeps` task adds to `training` and `prediction`."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from coalforge.core.errors import InputError
from coalforge.core.settings import Count, NonNegative, Positive, Settings, Share, key
from coalforge.genomes.settings import GenomeSettings
from coalforge.training.settings import TrainingSettings

DEFAULT_STEP = 10_000


class DomainAdaptation(Settings):
    ramp_epochs: Count = key(30, "epochs over which the reversed gradient rises from 0; no earlier epoch is kept")
    max_lambda: NonNegative = key(1, "the reversed gradient's final weight")
    sweep_fraction: Share = key(0.05, "the share of the VCF's loci that you take to be swept")


class SweepTraining(TrainingSettings):
    batch_size: Count = key(64, "examples in a step, over all devices")
    learning_rate: Positive = key(1e-3, "AdamW's peak rate; it falls to 0 at `max_epochs`")
    max_epochs: Count = key(40, "passes over the training split, at most")
    patience: Count = key(10, "stop after this many epochs with no gain in validation loss")
    mirror: bool = key(True, "also read each grid of statistics from right to left, if its centres are symmetric")
    domain_adaptation: DomainAdaptation | None = key(
        None, "train the network not to tell the simulations from the loci of `prediction.vcf`"
    )

    @model_validator(mode="after")
    def _ramp_ends(self) -> Self:
        if self.domain_adaptation and self.domain_adaptation.ramp_epochs > self.max_epochs:
            raise InputError(
                f"domain_adaptation.ramp_epochs is {self.domain_adaptation.ramp_epochs}, and max_epochs only "
                f"{self.max_epochs}. Raise max_epochs, or shorten the ramp"
            )
        return self


class SweepPrediction(GenomeSettings):
    reads_map = True
    after_extraction = ("call_threshold", "fdr", "null_copies")

    normalise_with: Literal["model", "vcf"] = key(
        "model", "score statistics against the neutral simulations, or against the VCF's own loci (a whole genome's)"
    )
    fdr: Share = key(0.1, "`regions.bed` lists the regions whose `q_value` is at most this")
    null_copies: Annotated[Count, Field(le=100_000)] | None = key(
        None, "how many neutral copies of the genome are simulated: 20, up to 10 Gb, or 300 of a short region"
    )
    call_threshold: Share | None = key(
        None, "in place of `fdr`: a locus whose `p_sweep` is at least this is a call, and no null is simulated"
    )

    def step_for(self, locus_length: int) -> int:
        return self.step or min(DEFAULT_STEP, max(locus_length // 10, 1))
