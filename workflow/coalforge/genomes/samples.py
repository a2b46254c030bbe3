"""Which of a VCF's samples stand for which of the simulator's populations."""

import functools
import json
import logging
from collections.abc import Sequence

from coalforge.core import seeds
from coalforge.core.errors import InputError, located, unknown
from coalforge.genomes.settings import GenomeSettings
from coalforge.genomes.survey import Survey
from coalforge.haplotypes import Sampling
from coalforge.io.contigs import natural
from coalforge.io.populations import read_population_map
from coalforge.io.text import some
from coalforge.io.vcf import Vcf

log = logging.getLogger(__name__)

Groups = dict[str, list[str]]


def require_same_samples(vcfs: Sequence[Vcf]) -> None:
    for vcf in vcfs[1:]:
        if set(vcf.samples).isdisjoint(vcfs[0].samples):
            raise InputError(
                f"{vcfs[0].path} and {vcf.path} have no sample in common. Several files must hold the same samples "
                "on different contigs. Call all samples together, or join their all-sites files with `bcftools merge`"
            )


def group_samples(settings: GenomeSettings, samples: Sequence[str]) -> Groups:
    """`samples` by population, in their order: those that the map lists, narrowed and renamed by `population`.

    The outgroup is not among them.
    """
    if settings.population_map is None:
        if settings.population is not None:
            raise InputError("`population` names a population of the map, so give `population_map` too")
        return {"pop": list(samples)}
    listed = read_population_map(settings.population_map)
    if settings.outgroup is not None and settings.outgroup not in listed.values():
        with located(f"outgroup: {settings.population_map}"):
            raise unknown("population", settings.outgroup, set(listed.values()))
    groups: Groups = {}
    for sample in samples:
        if sample in listed:
            groups.setdefault(listed[sample], []).append(sample)
    n_shared = sum(map(len, groups.values()))
    if not n_shared:
        raise InputError(
            f"{settings.population_map} and {settings.vcf[0]} have no sample in common. The map has {some(listed)}; "
            f"the VCF has {some(samples)}. The map's columns are sample, then population"
        )
    if n_shared < max(len(samples), len(listed)):
        _log_once(
            settings.population_map,
            f"samples: {n_shared} in both the VCF and the population map, {len(samples) - n_shared} only in the VCF, "
            f"{len(listed) - n_shared} only in the map",
        )
    groups.pop(settings.outgroup or "", None)
    if not groups:
        raise InputError(f"all samples in use are of the `outgroup`, {settings.outgroup!r}. Name another population")
    if settings.population is None:
        return groups
    wanted = {settings.population: settings.population} if isinstance(settings.population, str) else settings.population
    if not wanted or len(set(wanted.values())) < len(wanted):
        raise InputError(f"population: expected a different population of the map for each name, found {wanted}")
    with located(f"{settings.population_map}, among the VCF's samples"):
        for name in wanted.values():
            if name == settings.outgroup:
                raise InputError(f"{name!r} is the `outgroup`, so it cannot be studied too")
            if name not in groups:
                raise unknown("population", name, groups)
    return {name: groups[theirs] for name, theirs in wanted.items()}


def outgroup_samples(settings: GenomeSettings, samples: Sequence[str]) -> list[str]:
    if settings.outgroup is None or settings.population_map is None:
        return []
    listed = read_population_map(settings.population_map)
    found = [sample for sample in sorted(samples, key=natural) if listed.get(sample) == settings.outgroup]
    if not found:
        raise InputError(f"{settings.vcf[0]} has no sample of the `outgroup`, {settings.outgroup!r}")
    return found


@functools.cache
def _log_once(source: object, message: str) -> None:
    """For each file, however often it is checked."""
    log.info("%s", message)


def choose_samples(
    settings: GenomeSettings, samples: Sequence[str], sampling: Sampling | None, seed: int, survey: Survey
) -> tuple[Groups, list[str]]:
    """The chosen samples of each population, and the surplus. Both are sorted by name, so no file's order matters."""
    groups = group_samples(settings, sorted(samples, key=natural))
    if sampling is None:
        if len(groups) > 1 and settings.population is None:
            raise InputError(f"the VCF's samples are of several populations: {some(groups, 30)}. Give `population`")
        return groups, []
    groups = _under_simulated_names(settings, groups, list(sampling.populations))
    chosen, left_out = {}, []
    for name, size in sampling.populations.items():
        if len(groups[name]) < size:
            raise InputError(
                f"{settings.vcf[0]} has {len(groups[name])} samples for the population {name!r}, and the simulator has "
                f"{size}. Simulate as many, with `samples: {json.dumps(_sizes(sampling, groups), ensure_ascii=False)}`"
            )
        ranked = sorted(groups[name], key=lambda sample: seeds.derive(seed, "sample", sample))
        if len(ranked) > size:
            ranked.sort(key=dict(zip(ranked, survey.flaws(ranked), strict=True)).__getitem__)
        drawn = set(ranked[:size])
        chosen[name] = [sample for sample in groups[name] if sample in drawn]
        left_out += [sample for sample in groups[name] if sample not in drawn]
    if left_out:
        message = (
            f"{len(left_out)} surplus samples are left out, the worst first and then by a seeded draw: {some(left_out)}"
        )
        if settings.population_map is None:
            message += (
                f"\nAll {len(samples)} are taken to be of one population. If they are not, give a `population_map`"
            )
        _log_once(settings.vcf[0], message)
    return chosen, left_out


def _sizes(sampling: Sampling, groups: Groups) -> dict[str, int]:
    return {name: min(size, len(groups[name])) for name, size in sampling.populations.items()}


def _under_simulated_names(settings: GenomeSettings, groups: Groups, simulated: list[str]) -> Groups:
    is_mapping = isinstance(settings.population, dict)
    if len(groups) == len(simulated) == 1 and not is_mapping:
        return {simulated[0]: next(iter(groups.values()))}
    if set(simulated) == set(groups) or (set(simulated) < set(groups) and not is_mapping):
        return groups
    if settings.population_map is None:
        raise InputError(f"the simulator has the populations {some(simulated, 30)}, so give a `population_map`")
    example = next(iter(groups)) if len(simulated) == 1 else "{" + ", ".join(f"{name}: ..." for name in simulated) + "}"
    raise InputError(
        f"the simulator has the populations {some(simulated, 30)}, and "
        f"{'`population`' if settings.population else settings.population_map} gives {some(groups, 30)}. "
        f"Say which of the map's to use, as in `population: {example}`"
    )
