"""The sections of a report on a model, and on what it made of a VCF."""

import numpy as np

from coalforge import tasks
from coalforge.core import files
from coalforge.pipeline import account_files
from coalforge.pipeline.fit import WINDOW_SUMMARIES
from coalforge.report.citations import cite
from coalforge.report.fit import comparison_section, verdict_section
from coalforge.report.page import Section
from coalforge.tasks.results import Results
from coalforge.trust.reference import Reference


def result_sections(results: Results, reference: Reference) -> list[Section]:
    """The verdict on the fit comes first, then the answer. Call it inside `figures.style`."""
    own, folder = tasks.get(results.card.task).sections(results), results.predictions
    if folder is None:
        return own
    verdict = files.read_json(folder / "fit.json")
    length = results.card.sampling.sequence_length
    # A table of regions leads, unless it is in doubt.
    n_leading = int("calls" in verdict and not verdict["mismatch"])
    return [
        *own[:n_leading],
        verdict_section(verdict, length),
        *own[n_leading:],
        comparison_section(verdict, reference, np.load(folder / WINDOW_SUMMARIES), length),
        *account_files.sections(folder),
    ]


def result_methods(results: Results) -> list[str]:
    """The sentences of a paper on the data, the simulations, the training and the task."""
    card, sentences = results.card, []
    if results.predictions is not None:
        sentences.append(account_files.sentence(results.predictions))
    sampling, sizes = card.sampling, card.split_sizes
    flaws = [f"{name} {value:g}" for name, value in card.observation.items() if value and name != "accessible"]
    flaws += ["slices of the data's mask"] * bool(card.observation.get("accessible"))
    simulator, engine = results.simulator, ""
    if simulator is not None and simulator.class_name != "Files":
        engine = f" with msprime {cite('baumdicker2022')}"
        parts = (part for scenario in simulator.scenarios(None) for part in scenario.simulator.components)
        if any(part.class_name == "StdPopSim" for part in parts):
            engine += f" and stdpopsim {cite('adrion2020')}"
    sentences += [
        f"We simulated {sum(sizes.values()):,} regions of {sampling.sequence_length / 1e3:,g} kb and "
        f"{sampling.n_haplotypes:,} haplotypes{engine}"
        + (f", and gave them the flaws of the data ({', '.join(flaws)})." if flaws else "."),
        f"The network {card.network['class_name']} was trained on the features ({card.processor['class_name']}) of "
        f"{sizes['train']:,} of them; {sizes['validation']:,} chose its epoch, and {sizes['test']:,} tested it.",
    ]
    return [*sentences, tasks.get(card.task).methods(results)]
