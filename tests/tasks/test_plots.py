"""Figures along the genome stay readable at any scale."""

import io
import itertools

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from PIL import Image

from coalforge.core.priors import parse_prior
from coalforge.report import figures
from coalforge.tasks.posterior import plots as posterior
from coalforge.tasks.sweeps import plots as sweeps
from coalforge.tasks.tmrca import plots as tmrca

GENOMES = {
    "human": {f"chr{i}": 250_000_000 - 9_500_000 * i for i in range(22)},
    "scaffolds": {"1": 50_000_000} | {f"a_rather_long_name_of_scaffold_{i}": 900_000 for i in range(4)},
}


def short_windows(lengths):
    """Twenty on each contig, far apart."""
    rows = [(name, start) for name, length in lengths.items() for start in range(0, length, length // 20)]
    return pd.DataFrame(rows, columns=["chrom", "start"]).eval("end = start + 2000").assign(status="ok")


def close_peaks(windows, n):
    places = {"chrom": windows["chrom"][0], "peak": 1000 * np.arange(n), "start": 0, "end": 2000}
    return pd.DataFrame(places | {"rank": 1 + np.arange(n), "genes": "ENSG00000115850,MCM6"})


def pixels(figure):
    return np.asarray(Image.open(io.BytesIO(figures.as_png(figure))).convert("RGB")).astype(int)


@pytest.mark.parametrize(("task", "genome"), [("posterior", "human"), ("sweeps", "scaffolds"), ("tmrca", "human")])
def test_short_windows_show_and_no_labels_collide(task, genome):
    windows = short_windows(GENOMES[genome])
    with figures.style():
        if task == "posterior":
            windows = windows.assign(a_median=0.5, a_q05=0.4, a_q95=0.6, at_prior_edge="")
            figure = posterior.along_genome(windows, {"a": parse_prior([0, 1])})
        elif task == "sweeps":
            figure = sweeps.along_genome(windows.assign(p_sweep=0.5), 1000, close_peaks(windows, 10), None)
        else:
            windows = windows.assign(tmrca_median=1000.0 + windows.index, share_recent=0.05)
            figure = tmrca.scan(windows, "", close_peaks(windows, 5), False)
        red, _, blue = pixels(figure)[100:].T
    assert (blue - red > 100).sum() > 3 * len(windows)
    words = [*figure.axes[0].texts, *figure.axes[0].get_xticklabels()]
    boxes = [Text.get_window_extent(own) for own in words]
    assert len(boxes) > 10 and not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def test_a_locus_of_one_window_shows_its_statistics():
    table = pd.DataFrame({"rank": [1], "chrom": "1", "size": 5000, "centre": 2_000_000, "pi": -3.0, "h12": 3.0})
    with figures.style():
        red, _, blue = pixels(sweeps.behind_regions(table)).T
    assert (blue - red > 100).mean() > 0.05 and (red - blue > 100).mean() > 0.05
