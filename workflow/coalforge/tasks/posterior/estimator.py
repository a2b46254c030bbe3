"""An embedding and a normalising flow, trained end to end."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import torch

from coalforge.core import seeds
from coalforge.core.errors import InputError
from coalforge.datasets.chunks import Record
from coalforge.datasets.examples import Examples, Prepared
from coalforge.haplotypes import Arrays
from coalforge.networks.layers.embedding import Embedding
from coalforge.tasks.card import Card
from coalforge.tasks.estimator import Estimator
from coalforge.tasks.posterior import MAP, makes_map
from coalforge.tasks.posterior.flow import Flow
from coalforge.tasks.posterior.genetic_map import WindowRates, write_maps
from coalforge.tasks.posterior.parameters import at_edge, coverage, priors_of, r_squared, summarise
from coalforge.tasks.tables import read_table, write_table
from coalforge.tasks.windows import Extracted, Predicted, Window, batched
from coalforge.training.learner import Batch

DRAWS = 1000
TEST_DRAWS = 500
REGIONS_AT_ONCE = 16


class PosteriorEstimator(Estimator):
    """The flow models each parameter on the scale on which its prior is a standard normal."""

    def __init__(self, card: Card, tables: Arrays):
        super().__init__(card, tables)
        self.priors = priors_of(card)
        self.embedding = Embedding(self.network, tuple(card.input_shape), card.sampling)
        self.flow = Flow(len(self.priors), self.embedding.width)

    def prepare(self, record: Record) -> Arrays:
        theta = [prior.to_real(value) for prior, value in zip(self.priors.values(), self._truth(record), strict=True)]
        x = self.features(record.arrays, f"simulation {record.labels['simulation']}")
        return {"x": x, "theta": np.array(theta, np.float32)}

    def before_training(self, train: Prepared, validation: Prepared, vcf: Extracted | None) -> None:
        self.embedding.measure_scale(lambda: (example["x"] for example in train))

    def forward(self, batch: Batch) -> torch.Tensor:
        return self.flow.loss(batch["theta"], self.embedding(batch["x"]))

    def after_training(self, validation: Prepared) -> None:
        batches = (self.tensors(validation.stack(np.array(rows))) for rows in batched(range(len(validation)), 32))
        self.flow.calibrate(torch.cat([self.flow.latent(b["theta"], self.embedding(b["x"])) for b in batches]))

    def draws(self, inputs: list[np.ndarray], n: int, information: Sequence[float] = ()) -> np.ndarray:
        """`(regions, n, parameters)` in natural units. `information` is as in `Window`, for each region."""
        if not inputs:
            return np.empty((0, n, len(self.priors)))
        z = self.flow.sample(self.embedding(self.tensors({"x": np.array(inputs)})["x"]), n).cpu().numpy()
        for i, share in enumerate(information):
            if share < 1:
                z[i] = _widened(z[i], share)
        return np.stack([prior.from_real(z[..., i]) for i, prior in enumerate(self.priors.values())], axis=-1)

    def evaluate(self, test: Examples, folder: Path) -> dict[str, Any]:
        path = folder / "test_predictions.tsv"
        parts = [self._score(records) for records in batched(test, REGIONS_AT_ONCE)]
        write_table(path, [pd.DataFrame({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})])
        table = read_table(path)
        return {"parameters": {name: self._metrics(table, name) for name in self.priors}}

    def predict(self, windows: Extracted, settings: Any, folder: Path) -> Iterator[Predicted]:
        places = [("chrom", pa.string()), ("start", pa.int64()), ("end", pa.int64()), ("draw", pa.int32())]
        schema = pa.schema([*places, *((name, pa.float64()) for name in self.priors)])
        length = self.card.sampling.sequence_length
        middle = length - 2 * self.processor.flank(length)
        rates = WindowRates(self.priors, middle) if makes_map(self.processor) else None
        with pq.ParquetWriter(folder / "posterior_samples.parquet", schema) as samples:
            for group, ok, inputs in self.batches(windows, REGIONS_AT_ONCE):
                if rates:
                    draws = rates.add(ok, self.draws(inputs, DRAWS))
                else:
                    draws = self.draws(inputs, DRAWS, [window.information for window in ok])
                if ok:
                    samples.write_table(self._samples(ok, draws, schema))
                columns = summarise(draws, list(self.priors))
                yield group, columns | {"at_prior_edge": np.array(at_edge(columns, self.priors), object)}
        if rates and rates.places:
            write_maps(folder, MAP, rates.table())

    def _samples(self, windows: list[Window], draws: np.ndarray, schema: pa.Schema) -> pa.Table:
        """All windows share the flow's noise, so shuffle each: then draw k of one says nothing of another's."""
        shuffled = [
            seeds.generator(self.card.seed, "draws", window.chrom, window.start).permutation(own)
            for window, own in zip(windows, draws, strict=True)
        ]
        places = [np.repeat([window[i] for window in windows], DRAWS) for i in range(3)]
        return pa.table([*places, np.tile(np.arange(DRAWS), len(windows)), *np.concatenate(shuffled).T], schema=schema)

    def _truth(self, record: Record) -> list[float]:
        for name, prior in self.priors.items():
            value, slack = record.labels.get(name), 1e-6 * min(prior.high - prior.low, abs(record.labels.get(name, 0)))
            if value is None or not prior.low - slack <= value <= prior.high + slack:
                raise InputError(
                    f"simulation {record.labels['simulation']}: {name} is {value}, "
                    f"outside its prior [{prior.low:g}, {prior.high:g}]"
                )
        return [record.labels[name] for name in self.priors]

    def _score(self, records: list[Record]) -> dict[str, Any]:
        """For each test simulation: the truth, the estimates, and the share of draws below the truth."""
        truth = np.array([self._truth(record) for record in records])
        draws = self.draws([self.prepare(record)["x"] for record in records], TEST_DRAWS)
        ranks = (draws < truth[:, None]).mean(axis=1)
        columns: dict[str, Any] = {"simulation": [record.labels["simulation"] for record in records]}
        for i, name in enumerate(self.priors):
            columns |= {f"{name}_true": truth[:, i], f"{name}_rank": ranks[:, i]}
        return columns | summarise(draws, list(self.priors))

    def _metrics(self, table: pd.DataFrame, name: str) -> dict[str, Any]:
        truth, mean, median, rank = (table[f"{name}_{what}"].to_numpy() for what in ("true", "mean", "median", "rank"))
        metrics = {"r2": r_squared(truth, mean), "rmse": float(np.sqrt(np.mean((mean - truth) ** 2)))}
        if self.priors[name].kind == "log_uniform":
            metrics["r2_log"] = r_squared(np.log(truth), np.log(median))
        return metrics | {f"coverage_{level}": coverage(rank, level) for level in (50, 90, 95)}


def _widened(z: np.ndarray, share: float) -> np.ndarray:
    """Draws whose prior is a standard normal, with only this share of the precision that the data added to it."""
    mean, variance = z.mean(axis=0), np.minimum(z.var(axis=0), 1)
    return mean + (z - mean) / np.sqrt(variance + share * (1 - variance))
