"""A trained model, in the workflow and outside it."""

import logging
import os
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from coalforge import tasks
from coalforge.core import files
from coalforge.core.cores import n_threads
from coalforge.core.errors import InputError
from coalforge.core.plugins import source, using
from coalforge.genomes import statement
from coalforge.genomes.reading import parts_of, read_parts
from coalforge.genomes.settings import GenomeSettings
from coalforge.outputs.tables import deliver, outputs_for
from coalforge.pipeline import account_files, dating, vcf
from coalforge.pipeline.fit import Fit, require_a_window
from coalforge.pipeline.null import null_of
from coalforge.pipeline.sections import result_methods, result_sections
from coalforge.pipeline.shares import write_shares
from coalforge.regions import write_bedgraph
from coalforge.report import figures
from coalforge.report.methods import methods_section
from coalforge.report.page import write_report
from coalforge.tasks.card import Card
from coalforge.tasks.estimator import Estimator
from coalforge.tasks.inference import inference, restore
from coalforge.tasks.results import Results
from coalforge.tasks.sweeps.calls import write_calls
from coalforge.tasks.sweeps.estimator import SweepEstimator
from coalforge.tasks.sweeps.settings import SweepPrediction
from coalforge.tasks.tables import read_table, window_rows, write_table
from coalforge.tasks.tmrca.settings import TmrcaPrediction
from coalforge.tasks.tmrca.smc_estimator import SmcEstimator
from coalforge.tasks.windows import Extracted
from coalforge.trust.causes import describe
from coalforge.trust.reference import Reference

log = logging.getLogger(__name__)


def predict_into(
    folder: Path,
    estimator: Estimator,
    reference: Reference,
    windows: Extracted,
    null: pd.DataFrame | None = None,
    only_table: bool = False,
) -> None:
    """Write `predictions.tsv`, the task's other outputs, the verdict on the fit and the account of the genome.

    `null` holds the scores of the neutral contigs against which sweeps are called.
    """
    folder.mkdir()
    fit, statuses = Fit(reference, windows, has_null=null is not None), Counter[str]()

    def parts() -> Iterator[pd.DataFrame]:
        for rows, columns in estimator.predict(windows, windows.genome.settings, folder):
            statuses.update(row.status for row in rows)
            yield window_rows(rows, {"fit_p": np.array([fit.p(row) for row in rows if row.status == "ok"])} | columns)

    with inference(estimator):
        write_table(folder / "predictions.tsv", parts())
    require_a_window(statuses)
    fit.save(folder)
    if not only_table:
        _write_tracks(folder, estimator.card, windows.genome.settings)
    if isinstance(estimator, SweepEstimator) and not only_table:
        with inference(estimator):
            write_calls(folder, estimator, windows, null)
    account_files.write(folder, windows.genome, statement.log_account([windows.genome]) | {"windows": statuses})


def _write_tracks(folder: Path, card: Card, settings: GenomeSettings) -> None:
    task = tasks.get(card.task)
    for name, column in task.tracks(card).items():
        windows = read_table(folder / "predictions.tsv", ["chrom", "start", "end", column])
        write_bedgraph(folder / name, task.on_track(card, settings, windows), column)


class Model:
    """A trained model. `card` describes it."""

    def __init__(self, estimator: Estimator, reference: Reference, sources: Sequence[Path] = ()):
        self._estimator, self._reference, self._sources = estimator, reference, sources
        self.card = estimator.card

    def predict(
        self, vcf: Any, *, out: str | os.PathLike | None = None, threads: int | None = None, **prediction: Any
    ) -> pd.DataFrame:
        """The table of `predictions.tsv` for a VCF. The other arguments are the keys of a `prediction` block.

        Its `attrs["fit"]` is the verdict of `fit.json`. With `out`, the table is also written there, and the
        task's other outputs, `unseen.bed` and `report.html` beside it. `threads` is by default the cores in reach.
        """
        settings = tasks.get(self.card.task).prediction_settings.parse({"vcf": vcf, **prediction})
        place = None if out is None else Path(out).expanduser()
        outputs = place and outputs_for(place, [settings, self._sources])
        with outputs.scratch() if outputs else tempfile.TemporaryDirectory(prefix="coalforge-") as scratch:
            folder = Path(scratch) / "result"
            self._predict_into(folder, settings, n_threads(threads), only_table=out is None)
            table = read_table(folder / "predictions.tsv")
            table.attrs["fit"] = verdict = files.read_json(folder / "fit.json")
            log.log(logging.WARNING if verdict["mismatch"] else logging.INFO, "%s", describe(verdict))
            if outputs and place:
                self._report(folder, settings, place.name)
                deliver(folder, outputs, place)
        return table

    def _predict_into(self, folder: Path, settings: GenomeSettings, threads: int, only_table: bool) -> None:
        if isinstance(self._estimator, SmcEstimator):
            dating.date_vcf(folder, self._estimator, cast(TmrcaPrediction, settings), threads, only_table)
            return
        card, processor, task = self.card, self._estimator.processor, tasks.get(self.card.task)
        selection, use = vcf.check_vcf(task, card, processor, settings)
        with read_parts(settings, selection, parts_of(settings, threads), threads) as reading:
            genome = reading.genome(use)
            table = vcf.lay_windows(task, genome, processor)
            extractor = vcf.Extractor(genome, processor, card.snp_rule, card.observed)
            # A user's processor need not be safe for threads.
            threads = 1 if source(processor.defining_class) else threads
            chunks = write_shares(
                lambda *rows: extractor.records(table.iloc[slice(*rows)]), len(table), threads, folder.parent
            )
            windows, null = Extracted(genome, chunks, card.extremes), None
            if isinstance(settings, SweepPrediction) and settings.call_threshold is None and not only_table:
                require_a_window(Counter(labels["status"] for labels in windows.labels()))
                null = null_of(self._estimator, genome, threads, folder.with_name("null"))
            predict_into(folder, self._estimator, self._reference, windows, null, only_table)

    def _report(self, folder: Path, settings: GenomeSettings, title: str) -> None:
        with figures.style():
            if isinstance(self._estimator, SmcEstimator):
                sections = dating.report_sections(folder, self.card)
            else:
                results = Results(self.card, folder, settings)
                sections = [*result_sections(results, self._reference), methods_section(result_methods(results))]
            write_report(folder, title, f"{self.card.task}: {settings.vcf[0].name}", sections, alone=True)


def load_model(folder: str | os.PathLike, plugins: str | os.PathLike | Sequence[str | os.PathLike] = ()) -> Model:
    """Open a model folder. No code in it is run: pass the plugin files that the model was trained with."""
    card = Card.load(Path(folder))
    plugins = [plugins] if isinstance(plugins, str | os.PathLike) else plugins
    given = {files.digest(Path(path)): Path(path) for path in plugins}
    for name, digest in card.plugins.items():
        if digest not in given:
            found = "none of those given has the same contents" if given else "none was given"
            raise InputError(
                f"this model needs the plugin {name} as it was in training, and {found}. "
                f"Pass it as `--plugins {name}`, or as `plugins=[...]` in Python"
            )
    with using([given[digest] for digest in card.plugins.values()]):
        sources = [Path(folder, "model.json"), *Path(folder).glob("*.safetensors"), *given.values()]
        return Model(restore(Path(folder)), Reference.load(Path(folder)), [path.absolute() for path in sources])
