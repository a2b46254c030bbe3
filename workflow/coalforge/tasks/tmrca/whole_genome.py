"""A model of `pairwise_smc` on a genome, with all its samples. It reads the genome itself, block by block."""

import dataclasses
import logging
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd

from coalforge.core import files, places, seeds
from coalforge.core.errors import InputError
from coalforge.core.progress import counted
from coalforge.genomes import flaws
from coalforge.genomes.account import take_account
from coalforge.genomes.genome import Genome
from coalforge.stats.pairs.block import STEPS
from coalforge.stats.pairs.fitting import fit_prior
from coalforge.stats.pairs.smc import TIMES, Chain, Prior
from coalforge.tasks.tables import write_table
from coalforge.tasks.tmrca import histories
from coalforge.tasks.tmrca.answers import Answers
from coalforge.tasks.tmrca.layout import Layout, diversity, round_window, usual_density
from coalforge.tasks.tmrca.pair_choice import choose_pairs, enough_pairs, members_of, rows_by_populations
from coalforge.tasks.tmrca.settings import TmrcaPrediction
from coalforge.tasks.tmrca.stitching import Stretch
from coalforge.tasks.tmrca.threads import in_order
from coalforge.tasks.windows import batched

if TYPE_CHECKING:
    from coalforge.tasks.tmrca.smc_estimator import SmcEstimator

log = logging.getLogger(__name__)

# If more of the SNPs lack an ancestral allele, none is used, rather than lose those.
MOST_WITHOUT_ANCESTOR = 0.15
# A prior is fitted to so many pairs times blocks, and to at most so many pairs of a block.
_PRIOR_PAIR_BLOCKS, _PRIOR_PAIRS, _PRIOR_ROUNDS = 128, 32, 20
# A window has no estimate if less than this was seen of the windows around it, nor a pair with less of its calls.
_LEAST_SEEN, _AROUND, _LEAST_CALLED = 0.1, 21, 0.25
# A fitted value may lie beyond those of the simulations by this factor.
_MARGIN = 1.5


def with_ancestors(genome: Genome, path: Path) -> Genome:
    """Without the few sites that have no ancestral allele, if that leaves all others with one."""
    tally = genome.tally
    if genome.selection.ancestral and 0 < tally.unpolarised <= MOST_WITHOUT_ANCESTOR * tally.kept:
        take_account(
            genome.settings, genome.selection, dataclasses.replace(genome.use, ancestral=True), genome.packed, path
        )
        return Genome(genome.settings, genome.packed, path)
    if not genome.polarised:
        cause = f"{tally.unpolarised / tally.kept:.0%} of SNPs have no ancestral allele"
        log.info(
            "%s, so minor alleles are used", cause if genome.selection.ancestral else "No ancestral alleles are given"
        )
    return genome


class Dating:
    """All that is settled before the first block: the window, the pairs, and each kind of pair's prior and panel."""

    def __init__(self, estimator: "SmcEstimator", genome: Genome, threads: int):
        self.estimator, self.genome, self.threads, self.card = estimator, genome, threads, estimator.card
        self.settings = settings = cast(TmrcaPrediction, genome.settings)
        found = diversity(genome)
        self.filtered = flaws.frequency_filter(genome.specimen(), 0)
        self.rate = self._rate() or found / 2
        self.layout = Layout(genome, self._window_size(found), self.card.input_shape[0])
        self.members = members_of(genome)
        if settings.pairs is None:
            self.pairs = enough_pairs(genome, self.card.seed)
            if not genome.is_phased():
                log.info("Phase is absent or broken, so only the two haplotypes of each individual are compared")
        else:
            self.pairs = choose_pairs(settings.pairs, genome.samples, genome.selection.ploidy, self.card.seed)
        self.chains = {name: Chain(prior, genome.use.genetic_map) for name, prior in self._priors().items()}
        self.panels = {name: self._panel(*name) for name in self.chains}

    def _rate(self) -> float | None:
        """Of the mutations that the VCF shows, per base seen; None where times can only be relative."""
        genome, settings = self.genome, self.settings
        if settings.mutation_rate is None or settings.callable_bases == "unknown":
            return None
        if self.filtered:
            raise InputError(
                f"{genome.source}: {self.filtered.reason}. Times in generations need every SNP, and would be too "
                "young. Give the file as it was called, or `callable_bases: unknown` for relative times"
            )
        visible = places.n_bases(genome.visible)
        if (settings.callable_bases or 0) > places.n_bases(genome.extents):
            raise InputError(
                f"`callable_bases` is {settings.callable_bases:,}, and the records span only "
                f"{places.n_bases(genome.extents):,}. Give the length that gave the SNPs of this file"
            )
        if settings.callable_bases and (density := usual_density(genome)):
            n_snps = genome.tally.kept / (1 - genome.lost_rate)
            return settings.mutation_rate * density * settings.callable_bases / n_snps
        return settings.mutation_rate * min((settings.callable_bases or visible) / visible, 1)

    def _window_size(self, diversity: float) -> int:
        least, usual, most = np.array(self.card.fitted["differences"]) / diversity
        size = self.settings.window_size or round_window(usual)
        if self.settings.window_size and not least <= size <= most:
            raise InputError(
                f"window_size: a pair differs at {size * diversity:.2g} sites in {size:,} bases of this genome, which "
                f"the model has not seen. Give {np.ceil(least):,.0f} to {np.floor(most):,.0f}, or leave it out"
            )
        return size

    def _priors(self) -> dict[histories.Populations, Prior]:
        """Each is fitted to pairs like those that it will serve, so that it has their errors too."""
        genome, rng = self.genome, seeds.generator(self.card.seed, "prior")
        blocks, shortest = self.layout.sample(_PRIOR_PAIR_BLOCKS), self.layout.fewest_windows
        if not blocks:
            raise InputError(
                f"no contig of {genome.source} has data over {shortest * self.layout.window_size:,} bases, which are "
                f"{shortest} windows. Times are read from long stretches. For RAD loci, use the demography task"
            )
        kinds = rows_by_populations(self.pairs, self.members)
        across = genome.selection.ploidy != 2 or bool(np.diff(self.pairs // 2).any())
        pairs = {name: histories.some_pairs(genome, *name, rng, across) for name in kinds}
        each = min(-(-_PRIOR_PAIR_BLOCKS // len(blocks)), _PRIOR_PAIRS)
        steps = histories.sample_steps(self.layout, blocks, pairs, dict.fromkeys(pairs, each))
        priors = in_order(lambda regions: fit_prior(regions, _PRIOR_ROUNDS), steps.values(), self.threads)
        return dict(zip(steps, priors, strict=True))

    def _panel(self, *populations: str) -> np.ndarray:
        """Whole individuals, with at most as many haplotypes as the simulations have."""
        ploidy, rng = self.genome.selection.ploidy, seeds.generator(self.card.seed, "panel")
        individuals = np.unique([i for name in populations for i in self.members[name]]).reshape(-1, ploidy)
        return np.sort(rng.permutation(individuals)[: max(self.card.sampling.n_haplotypes // ploidy, 1)], axis=None)

    def estimate(self, place: tuple[str, int, int], pairs: np.ndarray) -> Stretch:
        from scipy.ndimage import uniform_filter1d

        (chrom, start, end), size = place, self.layout.window_size
        region = self.layout.region(*place)
        first, n = start // size, (end - start) // size
        if n < self.layout.n_windows and not self.estimator.takes_any_length:
            return Stretch.without_estimate(chrom, first, first + n, "short")
        if region.h.n_sites < self.settings.min_snps_per_window:
            was_seen = region.h.seen_bases() > _LEAST_SEEN * (end - start)
            return Stretch.without_estimate(chrom, first, first + n, "too_few_snps" if was_seen else "masked")
        estimate = np.empty((4, len(pairs), n), np.float32)
        for name, rows in rows_by_populations(pairs, self.members).items():
            block = region.block(pairs[rows], self.panels[name])
            own = self.estimator.estimate(block, pairs[rows], self.chains[name])
            if region.h.missing is not None:
                own[:, block.called_shares(pairs[rows]) < _LEAST_CALLED] = np.nan
            estimate[:, rows] = own - np.float32(np.log(2 * self.rate * size))
        edges = start + size * np.arange(n + 1)
        hidden = self.genome.in_holes(chrom, edges[:-1], edges[1:]) > size / 2
        hidden |= uniform_filter1d(block.seen.reshape(n, STEPS).mean(axis=1), _AROUND) < _LEAST_SEEN
        n_snps = np.bincount(region.h.positions // size, minlength=n)
        return Stretch(chrom, first, n_snps, np.where(hidden, "masked", "ok").astype(object), estimate)

    def write(self, folder: Path, only_table: bool) -> Counter[str]:
        """All of the task's outputs. Gives the count of windows by status."""
        settings, size, statuses = self.settings, self.layout.window_size, Counter[str]()
        log.info("Dating %s pairs in windows of %s bases", f"{len(self.pairs):,}", f"{size:,}")
        answers = Answers(self.layout, self.pairs, self.estimate, self.card.seed, self.threads)
        label = {"unit": "relative"} if settings.is_relative else {}

        table_of_pairs = folder / "pairs.parquet" if settings.pairs and not only_table else None

        def block(row: Any) -> Stretch:
            if row.status == "ok":
                return self.estimate(row[:3], self.pairs)
            return Stretch.without_estimate(row.chrom, row.start // size, row.end // size, row.status)

        def parts() -> Iterator[pd.DataFrame]:
            blocks = in_order(
                block, counted(answers.blocks.itertuples(index=False), len(answers.blocks), "dating"), self.threads
            )
            for some in batched(answers.rows(blocks, table_of_pairs), 100):
                table = pd.concat(some).assign(**label)
                statuses.update(table["status"].value_counts().to_dict())
                yield table

        write_table(folder / "predictions.tsv", parts())
        if answers.any_ok and not only_table:
            ratios = {a: float(np.exp(chain.prior.log_ratio)) for (a, b), chain in self.chains.items() if a == b}
            answers.finish(folder, self.rate, settings.is_relative, recombination_over_mutation=ratios)
        causes = list(self._causes())
        verdict = {"format": 1, "mismatch": bool(causes), "causes": causes, "n_windows": statuses["ok"]}
        files.write_json(folder / "fit.json", verdict)
        return statuses

    def _causes(self) -> Iterator[str]:
        """Ways in which the genome lies beyond the simulations."""
        if self.filtered:
            yield f"In the VCF, {self.filtered.reason}. Recent times and recent sizes are then too small."
        if not self.genome.is_phased() and (deficit := flaws.inbreeding(self.genome.specimen())) >= flaws.INBRED:
            yield (
                f"Heterozygotes are too few (F = {deficit:.2f}), and without phase only an individual's own haplotypes "
                "are compared. Times and sizes are then below the population's. Phase the VCF."
            )
        ratios, log_rates = self.card.fitted["ratio"], np.array(self.card.fitted["log_rates"])
        for (a, b), chain in self.chains.items():
            where = "" if len(self.members) == 1 else f" in {a}" if a == b else f" between {a} and {b}"
            ratio = np.exp(chain.prior.log_ratio)
            if not ratios[0] / _MARGIN <= ratio <= ratios[2] * _MARGIN:
                yield (
                    f"Recombination{where} is {ratio:.2g} times as frequent as mutation, and {ratios[0]:.2g} to "
                    f"{ratios[2]:.2g} times in the simulations."
                    + (" Thinned SNPs, or haplotypes with a random phase, look like that." if ratio > ratios[1] else "")
                )
            beyond = np.maximum(log_rates[0] - chain.prior.log_rates, chain.prior.log_rates - log_rates[2])
            # Only the epochs in which pairs coalesce matter.
            if (beyond := np.where(chain.masses > 0.01, beyond, 0)).max() > 2 * np.log(_MARGIN):
                yield (
                    f"The size history{where} is unlike those simulated, most of all at {TIMES[beyond.argmax()]:.2g} "
                    "of the mean time. Tune the model on simulations that have it."
                )
