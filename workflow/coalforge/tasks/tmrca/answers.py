"""From the estimates of blocks to all that a user gets, whichever model made them."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from coalforge.core import files
from coalforge.io import masks
from coalforge.regions import genes_in
from coalforge.tasks.tables import write_table
from coalforge.tasks.tmrca import histories
from coalforge.tasks.tmrca.blocks import asked_for, lay_blocks
from coalforge.tasks.tmrca.layout import Layout, diversity, usual_density
from coalforge.tasks.tmrca.output import PairsWriter
from coalforge.tasks.tmrca.pair_choice import members_of, rows_by_populations
from coalforge.tasks.tmrca.settings import TmrcaPrediction
from coalforge.tasks.tmrca.stitching import Stretch, stitch
from coalforge.tasks.tmrca.summaries import LOG_MEAN_TIME, MEAN
from coalforge.tasks.tmrca.threads import in_order
from coalforge.tasks.tmrca.tracks import Tracks

FORMAT = 1
FACTS, CLOSE_UP = "times.json", ".close_up-{}.npz"
# A pair is recent where it is among this share of the genome's pairs and windows.
RECENT = 0.05
# That bound is taken from so many pairs times blocks, of so many blocks.
_SAMPLED_PAIR_BLOCKS, _SAMPLED_BLOCKS = 1000, 200
_MOST_CLOSE_UPS, _MOST_SHOWN_PAIRS = 4, 200

# Gives the estimate of a block, named by its contig, start and end, for some pairs.
BlockEstimator = Callable[[tuple[str, int, int], np.ndarray], Stretch]


class Answers:
    """Call `rows`, and then `finish`.

    Attributes:
        sets: the rows of `pairs` that are summarised together: all under "", then each of several populations.
    """

    def __init__(self, layout: Layout, pairs: np.ndarray, estimate: BlockEstimator, seed: int, threads: int = 1):
        self.layout, self.pairs, self.estimate, self.seed, self.threads = layout, pairs, estimate, seed, threads
        self.genome, members = layout.genome, members_of(layout.genome)
        self.sets = {"": np.arange(len(pairs))}
        if len(members) > 1:
            self.sets |= {a: rows for (a, b), rows in rows_by_populations(pairs, members).items() if a == b}
        self._tracks = {name: Tracks(layout.window_size) for name in self.sets}
        self.any_ok = False

    @cached_property
    def blocks(self) -> pd.DataFrame:
        return lay_blocks(self.genome, self.layout.n_windows * self.layout.window_size, self.layout.window_size)

    @cached_property
    def _sampled(self) -> dict[str, np.ndarray]:
        """For each set, the `MEAN` and `LOG_MEAN_TIME` of some of its pairs in blocks from all over the genome."""
        blocks = self.layout.sample(_SAMPLED_BLOCKS)
        each = min(-(-_SAMPLED_PAIR_BLOCKS // max(len(blocks), 1)), _MOST_SHOWN_PAIRS)
        rng, found = np.random.default_rng(self.seed), {}
        for name, rows in self.sets.items():
            pairs = self.pairs[rng.permutation(rows)]
            jobs = [(place, histories.taking_turns(pairs, each, i)) for i, place in enumerate(blocks)]
            stretches = in_order(lambda job: self.estimate(*job), jobs, self.threads)
            parts = [
                own.estimate[[MEAN, LOG_MEAN_TIME]][..., own.status == "ok"].reshape(2, -1)
                for own in stretches
                if own.estimate is not None
            ]
            times = np.concatenate([np.empty((2, 0)), *parts], axis=1)
            found[name] = times[:, ~np.isnan(times[0])]
        return found

    @cached_property
    def recent(self) -> dict[str, float]:
        """For each set, the log time below which a pair is recent."""
        return {name: float(pd.Series(own[0]).quantile(RECENT)) for name, own in self._sampled.items()}

    @property
    def mean_time(self) -> float:
        return float(pd.Series(np.exp(self._sampled[""][1])).mean())

    def rows(self, blocks: Iterable[Stretch], table_of_pairs: Path | None) -> Iterator[pd.DataFrame]:
        """Those of `predictions.tsv`: the windows that were asked for."""
        size, selection = self.layout.window_size, self.genome.selection
        asked_of = asked_for(self.genome, size)
        writer = table_of_pairs and PairsWriter(table_of_pairs, size, self.pairs, selection.samples, selection.ploidy)
        with writer or nullcontext():
            for chrom, first, n_snps, status, estimate in stitch(blocks):
                numbers = first + np.arange(len(status))
                if estimate is None:
                    estimate = np.full((4, len(self.pairs), 1), np.nan, np.float32)
                else:
                    status[np.isnan(estimate[MEAN]).all(axis=0)] = "masked"
                asked = masks.contains(asked_of[chrom], numbers)
                ok = np.flatnonzero(asked & (status == "ok"))
                self.any_ok |= bool(len(ok))
                if writer:
                    writer.add(chrom, numbers[ok], estimate[..., ok])
                columns = {"chrom": chrom, "start": numbers * size, "end": (numbers + 1) * size}
                columns |= {"n_snps": pd.arrays.IntegerArray(n_snps.astype(np.int64), n_snps < 0), "status": status}
                for name, values in self._summaries(chrom, numbers[ok], estimate, ok).items():
                    columns[name] = column = np.full(len(status), np.nan)
                    column[ok] = values
                if asked.any():
                    yield pd.DataFrame(columns)[asked]

    def _summaries(
        self, chrom: str, numbers: np.ndarray, estimate: np.ndarray, ok: np.ndarray
    ) -> dict[str, np.ndarray]:
        times = estimate[MEAN].T[ok]
        columns: dict[str, Any] = {"tmrca": np.nanmean(np.exp(estimate[LOG_MEAN_TIME].T[ok]), axis=1, dtype=np.float64)}
        for name, rows in self.sets.items():
            own = self._tracks[name].add(chrom, numbers, times[:, rows], self.recent[name])
            columns |= {column_name(track, name): values for track, values in own.items()}
        return columns

    def finish(self, folder: Path, mutation_rate: float, is_relative: bool, **facts: Any) -> None:
        """Write the tracks, the candidates, the histories and `times.json`. `mutation_rate` sets the unit of time."""
        genome, names = self.genome, [name for name in self.sets if name] or [""]
        label = {"unit": "relative"} if is_relative else {}
        for i, (name, tracks) in enumerate(self._tracks.items()):
            safe = re.sub(r"[^A-Za-z0-9-]", "_", name)[:40]
            tracks.write(folder, "" if not name else f"_{safe}" if safe == name else f"_{safe}_{i}")
        candidates = {name: self._tracks[name].candidates(genome) for name in names}
        parts = (
            own.assign(population=name, **label) if name else own.assign(**label) for name, own in candidates.items()
        )
        write_table(folder / "candidates.bed", parts)
        for i, (name, own) in enumerate(list(candidates.items())[:_MOST_CLOSE_UPS]):
            for best in own[:1].itertuples():
                np.savez(folder / CLOSE_UP.format(i), population=name, **self._close_up(best, self.sets[name]))
        curves = histories.fit_curves(Layout.usual(genome), mutation_rate, self.seed, self.threads)
        write_table(folder / "history.tsv", [histories.history_table(curves, is_relative).assign(**label)])
        if (between := histories.between_table(curves)) is not None:
            write_table(folder / "between.tsv", [between.assign(**label)])
        settings = cast(TmrcaPrediction, genome.settings)
        individuals = self.pairs // genome.selection.ploidy
        facts |= {
            "unit": "relative" if is_relative else "generations",
            "mutation_rate": settings.mutation_rate,
            "thinned": settings.callable_bases is not None,
            "by_density": usual_density(genome) is not None,
            "window_size": self.layout.window_size,
            "diversity": diversity(genome),
            "n_pairs": len(self.pairs),
            "within_individuals": bool((individuals[:, 0] == individuals[:, 1]).all()),
            "history_within_individuals": histories.is_within_individuals(genome),
            "phased": genome.is_phased(),
            "polarised": genome.polarised,
            "on_map": genome.use.genetic_map,
            "populations": {name: len(own) for name, own in members_of(genome).items()},
            "recent": {
                column_name("share_recent", name): float(np.exp(own)) for name, own in self.recent.items() if own == own
            },
        }
        files.write_json(folder / FACTS, {"format": FORMAT, **facts})

    def _close_up(self, region: Any, rows: np.ndarray) -> dict[str, Any]:
        """The log times of some pairs around a candidate, and the genes there."""
        size, blocks = self.layout.window_size, self.blocks
        reach = max(region.end - region.start, self.layout.n_windows * size // 2)
        start, end = (region.start + region.end) // 2 + np.array([-reach, reach])
        near = (blocks["chrom"] == region.chrom) & (blocks["end"] > start) & (blocks["start"] < end)
        places = blocks.loc[near & (blocks["status"] == "ok"), ["chrom", "start", "end"]].itertuples(index=False)
        pairs = self.pairs[np.random.default_rng(self.seed).permutation(rows)[:_MOST_SHOWN_PAIRS]]
        stretches = list(stitch(in_order(lambda place: self.estimate(place, pairs), places, self.threads)))
        first, stop = max(stretches[0].first, start // size), min(stretches[-1].stop, end // size)
        times = np.full((len(pairs), stretches[-1].stop - stretches[0].first), np.nan, np.float16)
        for own in stretches:
            if own.estimate is not None:
                at = slice(own.first - stretches[0].first, own.stop - stretches[0].first)
                times[:, at] = np.where(own.status == "ok", own.estimate[MEAN], np.nan)
        genes = genes_in(self.genome, region.chrom, first * size, stop * size)
        return {
            "chrom": region.chrom,
            "edges": np.arange(first, stop + 1) * size,
            "log_times": times[:, first - stretches[0].first : stop - stretches[0].first],
            "region": [region.start, region.end, region.peak],
            "genes": np.array([gene.symbol for gene in genes], str),
            "gene_edges": np.array([(gene.start, gene.end) for gene in genes], np.int64).reshape(-1, 2),
        }


def column_name(track: str, population: str) -> str:
    return f"{track}_{population}" if population else track
