"""The keys that say where the genome is, for a fit of its history."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from coalforge.core.errors import InputError
from coalforge.core.settings import NonNegative, key
from coalforge.genomes.settings import GenomeSettings, ThinnedSettings

_NOT_READ = {
    "windows": "the whole genome is used. To use a part, give it as `accessible`",
    "step": "the genome is not cut into windows",
    "min_snps_per_window": "the genome is not cut into windows",
    "recombination_map": "the spectrum does not depend on a map",
}


class DemographyPrediction(ThinnedSettings):
    min_maf: Annotated[NonNegative, Field(lt=0.4)] = key(
        0, "a frequency filter that was applied among samples that the VCF no longer has; any other is measured"
    )
    sequenced: bool = key(False, "vouches that SNPs which look like an array's were found in these very samples")
    keep_rare: bool = key(
        False,
        "also fit rare alleles that are too few for any history, or that inbreeding or clones doubled, so that "
        "simulations of the fit are like the VCF",
    )

    @model_validator(mode="after")
    def _all_are_read(self) -> Self:
        for name, reason in _NOT_READ.items():
            if getattr(self, name) != GenomeSettings.model_fields[name].default:
                raise InputError(f"{name}: the demography task has no use for this key, as {reason}")
        return self
