"""The posterior's part of the report."""

from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq

from coalforge.core import files
from coalforge.core.priors import Prior
from coalforge.report.figures import number
from coalforge.report.page import Plot, Section
from coalforge.tasks.posterior import MAP, plots
from coalforge.tasks.posterior.parameters import is_learned, priors_of, r_squared
from coalforge.tasks.posterior.truth import read_truth
from coalforge.tasks.results import Results
from coalforge.tasks.tables import read_table

_ON_SHARED = (
    "No median, mean or product of windows estimates what they all share, such as a size, a split time or a "
    "migration rate: each window leans towards the prior. For the genome's history, use `task: demography`."
)
_ON_MAP = (
    f"The map is {MAP}. Linkage tells 4Nr, so all rates are in inverse proportion to the sizes N of the simulated "
    "history. They are effective rates, which inbreeding or selection lowers: the pattern is surer than the level."
)


def sections(results: Results) -> list[Section]:
    priors = priors_of(results.card)
    answer = [] if results.predictions is None else _answer(results, results.predictions, priors)
    return answer if results.evaluation is None else [*answer, _accuracy(results.evaluation, priors)]


def _answer(results: Results, folder: Path, priors: dict[str, Prior]) -> list[Section]:
    windows = read_table(folder / "predictions.tsv")
    if results.prediction.truth:
        truth = read_truth(results.prediction.truth, list(priors))
        windows = windows.merge(truth, how="left", on=["chrom", "start", "end"])
    ok = windows[windows["status"] == "ok"]
    caption = "Each window's posterior median and 90% interval. Dotted lines are the prior's bounds, where in view."
    notes = [f"{len(ok):,} of {len(windows):,} windows were predicted, each on its own. predictions.tsv has them all."]
    is_map = (folder / MAP).exists()
    notes.append(_ON_MAP if is_map else _ON_SHARED)
    if unlearned := [name for name, prior in priors.items() if not is_learned(ok, name, prior)]:
        notes.append(f"Not learned: {', '.join(unlearned)}. The estimates of these mostly repeat the prior.")
    if n_at_edge := ok["at_prior_edge"].notna().sum():
        remedy = ", where linkage tells no more" if is_map else ": widen it"
        notes.append(f"In {n_at_edge:,} an estimate lies at the edge of its prior. The truth may lie beyond{remedy}.")
    estimates = Section(
        "Estimates",
        notes,
        tables=[pd.DataFrame([_across_windows(ok, name, prior) for name, prior in priors.items()])],
        plots=[Plot("estimates", plots.along_genome(windows, priors), caption)],
    )
    return [estimates, _one_window(results, folder, ok, priors)]


def _across_windows(ok: pd.DataFrame, name: str, prior: Prior) -> dict[str, object]:
    row: dict[str, object] = {
        "parameter": name,
        "prior": f"{prior.kind.replace('_', '-')}, {number(prior.low)} to {number(prior.high)}".replace("e-", "e−"),
        "learned": "yes" if is_learned(ok, name, prior) else "no",
        "windows at the prior's edge": int(plots.is_at_edge(ok, name).sum()),
    }
    if f"{name}_true" in ok and len(known := ok.dropna(subset=f"{name}_true")):
        truth = known[f"{name}_true"]
        inside = truth.between(known[f"{name}_q05"], known[f"{name}_q95"])
        row["R² with the truth"] = r_squared(truth.to_numpy(), known[f"{name}_median"].to_numpy())
        row["truth in the interval"] = f"{inside.sum():,} of {len(known):,}"
    return row


def _one_window(results: Results, folder: Path, ok: pd.DataFrame, priors: dict[str, Prior]) -> Section:
    """The joint posterior of the middle window, as an example."""
    window = ok.iloc[len(ok) // 2]
    chosen = [(column, "=", window[column]) for column in ("chrom", "start", "end")]
    draws = pq.read_table(folder / "posterior_samples.parquet", columns=list(priors), filters=chosen).to_pandas()
    place = f"{window['chrom']}:{window['start'] + 1:,}-{window['end']:,}"
    caption = f"Draws for {place}. Parameters that trade off make a ridge."
    if len(priors) > plots.MAX_JOINT:
        caption += f" The first {plots.MAX_JOINT} parameters are shown."
    figures = [Plot("joint_posterior", plots.joint(draws, priors, window), caption)]
    simulator = results.simulator
    if simulator and (histories := [simulator.size_history(draw) for draw in draws.head(300).to_dict("records")])[0]:
        caption = f"The median and 90% interval from {place} alone. This is not the genome's history."
        figures.append(Plot("size_history", plots.size_history(histories, place), caption))
    return Section("One window", [f"As an example, here is all that {place} tells on its own."], plots=figures)


def _accuracy(folder: Path, priors: dict[str, Prior]) -> Section:
    test = read_table(folder / "test_predictions.tsv")
    headings = {"r2": "R²", "r2_log": "R² of the log", "rmse": "RMSE"}
    headings |= {f"coverage_{level}": f"{level}% intervals cover" for level in (50, 90, 95)}
    metrics = files.read_json(folder / "metrics.json")["parameters"]
    table = pd.DataFrame([{"parameter": name, **values} for name, values in metrics.items()])
    table["learned"] = ["yes" if is_learned(test, name, priors[name]) else "no" for name in metrics]
    against_truth = "Posterior medians against the truth, with 90% intervals for a few."
    calibration = (
        "How often central intervals hold the truth. An honest posterior stays in the grey band, "
        "which spans two standard errors; below it, intervals are too narrow."
    )
    return Section(
        "Accuracy on simulations",
        [f"On {len(test):,} test simulations, which played no part in training. R² and RMSE score the posterior mean."],
        tables=[
            table[["parameter", "learned", *(name for name in headings if name in table)]].rename(columns=headings)
        ],
        plots=[
            Plot("estimate_against_truth", plots.against_truth(test, priors), against_truth),
            Plot("calibration", plots.calibration(test, priors), calibration),
        ],
    )
