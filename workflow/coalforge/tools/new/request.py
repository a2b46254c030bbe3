"""What `coalforge new` is given, and what it must still ask."""

from collections.abc import Mapping
from typing import Any

from coalforge.core.errors import InputError
from coalforge.core.settings import Positive, Share, key
from coalforge.demography.settings import DemographyPrediction
from coalforge.genomes.questions import question
from coalforge.genomes.settings import GenomeSettings
from coalforge.io.text import some

# The flags that only some kinds take.
OWN_KEYS = {
    "history": ("callable_bases", "min_maf", "sequenced"),
    "split": ("callable_bases", "min_maf", "sequenced"),
    "sweeps": ("callable_bases", "min_maf", "recombination_map", "demography", "fdr", "genes"),
    "recombination": ("min_maf", "demography"),
}
# Beyond this, it is more likely a rate for each genome, or a slip of the exponent.
HIGHEST_MUTATION_RATE = 1e-4


class Request(GenomeSettings):
    """`population` is a mapping of each chosen one to itself."""

    mutation_rate: Positive | None = key(None, "per base and generation")
    callable_bases: Any = key(None, "as in the demography task")
    min_maf: Share = key(0, "a frequency filter that the VCF does not show")
    sequenced: bool = key(False, "as in the demography task")
    demography: Any = key(None, "the history of the simulator")
    fdr: Share | None = key(None, "as in the sweeps task")

    @property
    def is_relative(self) -> bool:
        return self.callable_bases == "unknown"


def parse_request(kind: str, given: Mapping[str, Any]) -> Request:
    for name in given:
        if name not in OWN_KEYS[kind] and (kinds := [own for own, names in OWN_KEYS.items() if name in names]):
            raise InputError(f"--{name} is of no use to `{kind}`, only to {' and '.join(kinds)}. Leave it out")
    keys = dict(given)
    if "population" in keys:
        names = [name.strip() for name in keys["population"].split(",")] if kind == "split" else [keys["population"]]
        keys["population"] = {name: name for name in names}
    if "sequenced" in keys:
        keys["sequenced"] = {"true": True, "false": False}.get(keys["sequenced"].lower(), keys["sequenced"])
    if "callable_bases" in keys:
        own = {name: keys[name] for name in ("vcf", "callable_bases", "accessible") if name in keys}
        keys |= {"callable_bases": DemographyPrediction.parse(own).callable_bases, "accessible": "all"}
    request = Request.parse(keys)
    if (request.mutation_rate or 0) > HIGHEST_MUTATION_RATE:
        raise InputError(f"--mutation_rate is per base and generation, such as 1.25e-8; found {given['mutation_rate']}")
    return request


def own_questions(kind: str, request: Request, populations: list[str]) -> list[str]:
    found, wanted = [], 2 if kind == "split" else 1
    if request.population_map is None and wanted > 1:
        line = "population_map: samples.tsv", "a sample and its population on each line"
        found.append(question("Which samples are of which population?", line))
    elif len(populations) < wanted:
        raise InputError(f"a split needs two populations, and the samples are all of {some(populations)}")
    elif len(populations) > wanted:
        line = f"population: {','.join(populations[:wanted])}", "for example"
        found.append(question(f"Which {('one', 'two')[wanted - 1]} of the populations {some(populations, 30)}?", line))
    if request.mutation_rate is None and not request.is_relative and kind != "sweeps":
        answers = [("mutation_rate: 1.25e-8", "for humans; every size, time and rate depends on it")]
        if "callable_bases" in OWN_KEYS[kind]:
            answers.append(("callable_bases: unknown", "do without: sizes and times are then relative"))
        found.append(question("What is the mutation rate, per base and generation?", *answers))
    return found
