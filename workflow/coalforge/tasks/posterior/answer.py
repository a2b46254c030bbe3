"""What a prediction found, in a few lines, and how."""

from pathlib import Path

from coalforge.core import files
from coalforge.io.text import some
from coalforge.report.citations import cite
from coalforge.tasks.card import Card
from coalforge.tasks.posterior import MAP
from coalforge.tasks.posterior.parameters import is_learned, priors_of
from coalforge.tasks.results import Results
from coalforge.tasks.tables import read_table

# These differ from window to window. What all windows share cannot be told from their estimates.
LOCAL = ("recombination_rate", "mutation_rate")


def answer(card: Card, folder: Path) -> str:
    priors, windows = priors_of(card), read_table(folder / "predictions.tsv")
    ok = windows[windows["status"] == "ok"]
    learned = [name for name, prior in priors.items() if is_learned(ok, name, prior)]
    lines = [f"{len(ok):,} of {len(windows):,} windows have a posterior, in predictions.tsv."]
    for name in (name for name in LOCAL if name in learned):
        low, high = ok[f"{name}_median"].quantile([0.05, 0.95])
        lines.append(f"  {name}: from {low:.2g} to {high:.2g} in nine of ten windows")
    if (folder / MAP).exists():
        lines.append(f"  The map is {MAP}, and relate/ has each contig's in Relate's form.")
    if unlearned := [name for name in priors if name not in learned]:
        lines.append(f"  Not learned, so the estimates repeat the prior: {some(unlearned, 8)}")
    if set(learned).difference(LOCAL):
        lines.append("  For sizes and times that the whole genome shares, use `task: demography`.")
    return "\n".join(lines)


def methods(results: Results) -> str:
    priors = priors_of(results.card).items()
    listed = "; ".join(f"{name}, {own.kind.replace('_', '-')} from {own.low:g} to {own.high:g}" for name, own in priors)
    sentences = [
        f"A neural spline flow {cite('durkan2019')} gave each window's posterior, under these priors: {listed}."
    ]
    if results.evaluation is not None:
        metrics = files.read_json(results.evaluation / "metrics.json")["parameters"].values()
        covered = sum(own["coverage_90"] for own in metrics) / len(metrics)
        sentences.append(f"On the test simulations, its 90% intervals held the truth in {covered:.0%} of cases.")
    if results.predictions is not None and (results.predictions / MAP).exists():
        sentences.append(
            f"The features count the signs of crossovers {cite('hudson1985', 'myers2003')} and the decay of r² among "
            "unphased genotypes, within a window and between its flanks. Windows were laid on the visible bases, so "
            "the linkage across a short hole gave its genetic length; a long one got the contig's mean rate. The map "
            "averages overlapping windows' posterior means, under a distribution of rates fitted to all windows."
        )
    return " ".join(sentences)
