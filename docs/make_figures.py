"""Run the tutorials, and draw the manual's figures from their results: `python docs/make_figures.py FOLDER [NAME ...]`.

Each runs in `FOLDER/NAME`. One that has run there before is only drawn again.
"""

import argparse
import io
import re
import subprocess
from pathlib import Path

import demes
import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from PIL import Image

from coalforge.io.genetic_map import read_genetic_map
from coalforge.report import figures
from coalforge.report.figures import BLUE, GREEN, GREY, ORANGE, GenomeAxis, panels
from coalforge.tasks.tables import read_table

DOCS = Path(__file__).parent
WIDTH = 7
# What config/data was simulated with.
SWEEP = pd.DataFrame({"chrom": ["chr2"], "position": [1_800_000]})
SPLIT = {"N_coast": 40_000, "N_inland": 15_000, "N_ancestor": 40_000, "T": 5000}
TRUTH = {"color": ORANGE, "label": "truth"}


def commands(tutorial: str) -> list[str]:
    """Those of its page, in order."""
    blocks = re.findall(r"```sh\n(.*?)```", (DOCS / f"tutorial-{tutorial}.md").read_text(), re.DOTALL)
    return "".join(blocks).replace("\\\n", "").splitlines()


def history(folder: Path) -> Figure:
    fitted = read_table(folder / "results/sizes/history.tsv")
    [truth] = demes.load(folder / "config/sweeps/histories/CEU.yml").demes
    figure, (axes,) = panels(1, height=3, width=WIDTH)
    times = np.geomspace(50, 150_000, 2000)
    epochs = fitted.iloc[np.searchsorted(fitted["end"], times)]
    axes.fill_between(times, epochs["size_q05"], epochs["size_q95"], alpha=0.2, linewidth=0, label="90% band")
    axes.loglog(times, epochs["size"], color=BLUE, linewidth=2, label="estimate")
    axes.plot(times, [truth.size_at(time) for time in times], **TRUTH)
    axes.set(xlabel="generations ago", ylabel="population size", xlim=times[[0, -1]])
    figure.legend(loc="outside upper right", ncols=3)
    return figure


def split(folder: Path) -> Figure:
    estimates = read_table(folder / "results/split/estimates.tsv").sort_values("model")
    figure, (axes,) = panels(1, height=2.6, width=WIDTH)
    for (model, own), shift, colour in zip(estimates.groupby("model"), (-0.15, 0.15), (BLUE, GREEN), strict=True):
        own, rows = own.set_index("parameter").loc[list(SPLIT)], np.arange(len(SPLIT)) + shift
        axes.hlines(rows, own["q05"], own["q95"], color=colour)
        axes.plot(own["median"], rows, "o", color=colour, markersize=4, label=model)
    axes.plot(list(SPLIT.values()), range(len(SPLIT)), "|", markersize=20, markeredgewidth=1.5, **TRUTH)
    axes.set_yticks(range(len(SPLIT)), SPLIT)
    axes.set(xscale="log", xlabel="individuals, or generations, with 90% intervals", ylim=(len(SPLIT) - 0.5, -0.5))
    figure.legend(loc="outside upper right", ncols=3)
    return figure


def sweeps(folder: Path) -> Figure:
    loci, called = (read_table(folder / "results/sweeps" / name) for name in ("predictions.tsv", "regions.bed"))
    figure, (axes,) = panels(1, height=2.6, width=WIDTH)
    genome = GenomeAxis(loci)
    axes.plot(genome.x(loci["chrom"], (loci["start"] + loci["end"]) / 2), loci["p_sweep"], ".", markersize=3)
    starts, ends = (genome.x(called["chrom"], called[edge]) for edge in ("start", "end"))
    for start, end, q_value in zip(starts, ends, called["q_value"], strict=True):
        axes.axvspan(start, end, color=BLUE, alpha=0.15, linewidth=0, label=f"called, q = {q_value:.2g}")
    axes.axvline(genome.x(SWEEP["chrom"], SWEEP["position"])[0], **TRUTH)
    axes.set(ylabel="p_sweep", ylim=(0, 1.05))
    genome.label(axes)
    figure.legend(loc="outside upper right", ncols=4)
    return figure


def times(folder: Path) -> Figure:
    windows, (chrom, site) = read_table(folder / "times/predictions.tsv"), SWEEP.iloc[0]
    figure, (upper, lower) = panels(2, columns=1, height=2.1, width=WIDTH)
    genome = GenomeAxis(windows)
    upper.semilogy(genome.x(windows["chrom"], windows["start"]), windows["tmrca_median"], linewidth=0.5)
    upper.axvline(genome.x(SWEEP["chrom"], SWEEP["position"])[0], color=ORANGE, linewidth=1, label="the sweep")
    genome.label(upper)
    upper.set(xlabel="", ylabel="median (generations)")
    figure.legend(loc="outside upper right")
    pairs = pd.read_parquet(folder / "times/pairs.parquet")
    pairs = pairs[(pairs["chrom"] == chrom) & (abs(pairs["start"] - site) < 1_000_000)]
    grid = pairs.pivot(index=["haplotype_a", "haplotype_b"], columns="start", values="log_tmrca")
    order = np.argsort(grid.loc[:, site - 300_000 : site + 300_000].mean(axis=1).to_numpy())
    extent = (pairs["start"].min() / 1e6, pairs["end"].max() / 1e6, len(grid), 0)
    image = lower.imshow(np.exp(grid.iloc[order]), "magma", LogNorm(300, 100_000), aspect="auto", extent=extent)
    lower.set(xlabel=f"position on {chrom} (Mb)", ylabel="pairs")
    figure.colorbar(image, ax=lower, label="generations", pad=0.01)
    return figure


def recombination(folder: Path) -> Figure:
    truth = read_table(folder / "config/data/quick_start.truth.tsv")
    edges = np.append(truth["start"], truth["end"].iloc[-1])
    made = read_genetic_map(folder / "results/map/recombination_map.txt")
    figure, (axes,) = panels(1, height=2.6, width=WIDTH)
    fine = np.arange(0, edges[-1] + 1, 20_000)
    for at, colour, width in ((fine, GREY, 0.5), (edges, BLUE, 2)):
        rates = np.diff(made.centimorgans("chr1", at)) / np.diff(at / 1e6)
        label = f"the map, at {at[1] / 1e3:g} kb"
        axes.stairs(rates, at / 1e6, baseline=None, color=colour, linewidth=width, label=label)
    axes.stairs(1e8 * truth["recombination_rate"], edges / 1e6, baseline=None, linewidth=1.2, **TRUTH)
    axes.set(xlabel="position (Mb)", ylabel="cM/Mb", yscale="log", xlim=(0, edges[-1] / 1e6))
    figure.legend(loc="outside upper right", ncols=3)
    return figure


def method() -> Figure:
    figure, (axes,) = panels(1, height=2.3, width=WIDTH + 1)
    boxes = {
        "priors": (0, 1, "priors", BLUE),
        "simulations": (1, 1, "simulated genomes,\nwith known answers", BLUE),
        "known": (2, 1, "features", BLUE),
        "estimator": (3, 1, "a calibrated\nestimator", BLUE),
        "vcf": (0, 0, "your VCF", ORANGE),
        "seen": (1, 0, "the bases and SNPs\nthat were seen", ORANGE),
        "yours": (2, 0, "the same\nfeatures", ORANGE),
        "answer": (3, 0, "an answer, with\nits uncertainty", ORANGE),
    }
    drawn = {}
    for name, (x, y, words, colour) in boxes.items():
        frame = {"boxstyle": "round,pad=0.7", "facecolor": (colour, 0.12), "edgecolor": colour}
        drawn[name] = axes.text(x, y, words, ha="center", va="center", bbox=frame)

    def arrow(source: str, target: str, words: str = "", style: str = "-|>") -> None:
        ends = {"patchA": drawn[source].get_bbox_patch(), "patchB": drawn[target].get_bbox_patch()}
        line = {"arrowstyle": style, "color": "#444444", "shrinkA": 4, "shrinkB": 4, **ends}
        axes.annotate("", boxes[target][:2], boxes[source][:2], arrowprops=line)
        axes.text(boxes[source][0] + 0.05, 0.5, words, va="center", style="italic")

    for row in (list(boxes)[:4], list(boxes)[4:]):
        for source, target in zip(row, row[1:], strict=False):
            arrow(source, target)
    arrow("vcf", "priors", "diversity")
    arrow("seen", "simulations", "samples, flaws")
    arrow("yours", "known", "alike?", "<|-|>")
    arrow("estimator", "answer")
    axes.set(xlim=(-0.35, 3.45), ylim=(-0.3, 1.3))
    axes.set_axis_off()
    return figure


TUTORIALS = {"history": (history, split), "sweeps": (sweeps,), "times": (times,), "recombination": (recombination,)}


def save(figure: Figure, path: Path) -> None:
    """With few colours, the file is small."""
    image = Image.open(io.BytesIO(figures.as_png(figure))).convert("RGB")
    image.quantize(128, dither=Image.Dither.NONE).save(path, optimize=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=list(TUTORIALS), help=f"of {', '.join(TUTORIALS)}; by default all")
    arguments = parser.parse_args()
    with figures.style():
        save(method(), DOCS / "figures/method.png")
        for name in arguments.names:
            drawings, folder = TUTORIALS[name], arguments.folder / name
            if not folder.exists():
                folder.mkdir(parents=True)
                subprocess.run(["bash", "-ec", "\n".join(commands(name))], cwd=folder, check=True)
            for draw in drawings:
                save(draw(folder), DOCS / f"figures/{draw.__name__}.png")


if __name__ == "__main__":
    main()
