"""From a VCF to the features of its windows: the steps that the workflow, a loaded model and the tools share."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from coalforge.core import plugins
from coalforge.core.errors import InputError, located
from coalforge.datasets.chunks import Record
from coalforge.datasets.observation import Observation
from coalforge.genomes.settings import GenomeSettings, Selection, Use
from coalforge.haplotypes import Arrays, Haplotypes, Needs
from coalforge.haplotypes.sampling import naming_alternatives
from coalforge.pipeline.features import finished
from coalforge.processors import Processor
from coalforge.simulators.base import SnpRule
from coalforge.tasks import Task
from coalforge.tasks.card import Card
from coalforge.trust.summaries import summarise

if TYPE_CHECKING:
    import pandas as pd

    from coalforge.genomes.genome import Genome

log = logging.getLogger(__name__)

# Overlapping windows are read, and processed, together up to this length.
STRETCH = 10_000_000
MAX_SITES = 2_000_000
# A window has no features if it keeps less than this share of the SNPs that a simulation would.
LEAST_KEPT = 0.25
# Features that cannot make up for a loss bear this much of one, beside what chance gives the simulations.
MOST_UNCORRECTED = 0.1
_ROWS_AT_ONCE = 10_000


def use_of(processor: Processor, needs: Needs, settings: GenomeSettings, **more: Any) -> Use:
    """What a processor wants of a VCF."""
    if needs.trees:
        raise InputError(
            "the processor needs true trees, which a VCF lacks. Use one that reads genotypes (`mode: site`)"
        )
    on_map = processor.uses_map(given=settings.recombination_map is not None)
    if settings.recombination_map and not on_map and not settings.reads_map:
        log.warning(
            "warning: `recombination_map` changes nothing, as these features of %s read none", processor.class_name
        )
    return Use(phase=needs.phase, ancestral=needs.ancestral, genetic_map=on_map, calls="most", **more)


def check_vcf(task: Task, card: Card, processor: Processor, settings: GenomeSettings) -> tuple[Selection, Use]:
    """How to read a VCF for a model, trained or planned. Refuses what does not fit."""
    from coalforge.genomes.check import check_genome

    observation = card.observed
    if observation.accessible is not None and settings.mask is None and not processor.reads_mask:
        raise InputError(
            f"the simulations lose their SNPs under the mask {Path(observation.accessible).name}, and the VCF would "
            "keep all of its own. Give the VCF's mask as `accessible`, also if it has been applied already"
        )
    use = use_of(
        processor,
        task.needs(processor, settings),
        settings,
        absolute=task.is_absolute,
        min_maf=observation.min_maf,
        missing_rate=observation.missing_rate,
        lost_rate=None if processor.makes_up_for_loss else observation.unknown_ancestral_rate,
        sequence_length=card.sampling.sequence_length,
    )
    with naming_alternatives(processor.require):
        selection = check_genome(settings, card.sampling, use, card.seed)
    task.check_prediction(card, processor, settings, selection)
    return selection, use


def lay_windows(task: Task, genome: "Genome", processor: Processor) -> "pd.DataFrame":
    length = genome.use.sequence_length
    assert length is not None
    table = task.windows(genome, length, processor, genome.settings)
    if table.empty:
        raise InputError(
            f"no contig of the VCF has records over {length:,} bases, the length of a window. "
            "Simulate a shorter sequence_length"
        )
    return table


@dataclass(frozen=True)
class Extractor:
    """Turns windows of a genome into records, with the processor that the simulations went through.

    Attributes:
        observation: the simulations' flaws. A window's loss of SNPs counts only beyond theirs.
    """

    genome: "Genome"
    processor: Processor
    snp_rule: SnpRule = SnpRule()
    observation: Observation = field(default_factory=Observation)
    judges_fit: bool = True

    def records(self, table: "pd.DataFrame") -> Iterator[Record]:
        """A record for each of these rows of `chrom`, `start`, `end` and `status`."""
        parts = (table.iloc[first : first + _ROWS_AT_ONCE] for first in range(0, len(table), _ROWS_AT_ONCE))
        windows = (row for part in parts for row in part[["chrom", "start", "end", "status"]].to_dict("records"))
        results = (result for stretch in _stretches(windows) for result in self._extract(stretch))
        return (Record(number, *result) for number, result in enumerate(results))

    def _extract(self, windows: list[dict[str, Any]]) -> Iterator[tuple[dict[str, Any], Arrays]]:
        if windows[0]["status"] != "ok":
            yield windows[0] | {"n_snps": None}, {}
            return
        chrom, origin = windows[0]["chrom"], windows[0]["start"]
        edges = np.array([(window["start"], window["end"]) for window in windows])
        if flank := self.processor.flank(self.genome.use.sequence_length or 0):
            h, within = self.genome.flanked(chrom, edges, flank)
        else:
            h, within = self.genome.region(chrom, origin, int(edges.max())), edges - origin
        h = h.replace(seen_share=h.seen_share / self._simulated_share)
        spans, in_holes = within.tolist(), self.genome.in_holes(chrom, *edges.T)
        rows, parts = [], []
        for window, span, n_hidden in zip(windows, spans, in_holes, strict=True):
            labels, part = self._measure(h.window(*span), n_hidden)
            rows.append(window | labels)
            if labels["status"] == "ok":
                parts.append(span if self.processor.reads_mask else part)
        results = (
            self.processor.store_along(h, parts) if self.processor.reads_mask else map(self.processor.store, parts)
        )
        for row in rows:
            stored = {}
            if row["status"] == "ok":
                place = f"{chrom}:{row['start'] + 1}-{row['end']}"
                with located(place), plugins.blamed(f"{self.processor.class_name} failed"):
                    stored = finished(next(results), self.processor, self._rate(row))
            yield row, stored

    @property
    def _simulated_share(self) -> float:
        return self.observation.kept_share(len(self.genome.samples))

    def _measure(self, h: Haplotypes, in_holes: int) -> tuple[dict[str, Any], Any]:
        """A window's labels, and the window as a processor that reads no mask must get it.

        To such a processor, hidden bases are lost SNPs, unless its simulations lay under the same mask.
        """
        if h.n_sites > MAX_SITES:
            raise InputError(f"a window has {h.n_sites:,} SNPs, and the limit is {MAX_SITES:,}. Use shorter windows")
        labels: dict[str, Any] = {"n_snps": h.n_sites, "accessible": 1.0}
        if self.judges_fit:
            labels["summaries"] = summarise(h, self.processor.needs(), self.genome.use.sequence_length)
        visible, kept = int(h.accessible_before(h.sequence_length)), float(h.kept_share())
        expected = visible + int(in_holes) if self.observation.accessible else h.sequence_length
        if not self.processor.reads_mask:
            labels["accessible"] = expected / h.sequence_length
            h = h.replace(seen_share=h.seen_share * (visible / max(expected, 1)))
        # Lost SNPs leave the genealogies of the stretch in sight, so they cost less than hidden bases.
        labels["information"] = min(visible / max(expected, 1) * kept**0.5, 1)
        enough = h.n_sites >= self.genome.settings.min_snps_per_window and self.snp_rule.accepts(h)
        return labels | {"status": "masked" if self._has_lost_too_much(h) else "ok" if enough else "too_few_snps"}, h

    def _has_lost_too_much(self, h: Haplotypes) -> bool:
        if self.processor.makes_up_for_loss:
            return h.kept_share() < LEAST_KEPT
        by_chance = np.sqrt(max(1 - self._simulated_share, self.genome.lost_rate) / max(h.n_sites, 1))
        return abs(h.kept_share() - 1) > MOST_UNCORRECTED + 3 * by_chance

    def _rate(self, window: dict[str, Any]) -> float | None:
        """In cM/Mb."""
        if not self.genome.use.genetic_map:
            return None
        start, end = self.genome.centimorgans(window["chrom"], np.array([window["start"], window["end"]]))
        return (end - start) / (window["end"] - window["start"]) * 1e6


def _stretches(windows: Iterator[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    """Runs of windows, each of which starts within the one before."""
    run: list[dict[str, Any]] = []
    for window in windows:
        if run and not (
            window["status"] == run[-1]["status"] == "ok"
            and window["chrom"] == run[-1]["chrom"]
            and run[-1]["start"] <= window["start"] < run[-1]["end"]
            and window["start"] - run[0]["start"] < STRETCH
        ):
            yield run
            run = []
        run.append(window)
    if run:
        yield run
