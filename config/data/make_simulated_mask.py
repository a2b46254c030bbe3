"""Writes simulated_mask.bed: 3 Mb, of which about 30% is hidden in runs from tens of bases to tens of kb."""

from pathlib import Path

import numpy as np

LENGTH, N_RUNS = 3_000_000, 1000

if __name__ == "__main__":
    rng = np.random.default_rng(1)
    kept, hidden = rng.exponential(size=N_RUNS), rng.lognormal(sigma=1.5, size=N_RUNS)
    runs = np.column_stack([0.3 * hidden / hidden.sum(), 0.7 * kept / kept.sum()])
    edges = np.round(LENGTH * runs.cumsum()).astype(int).reshape(-1, 2)
    lines = (f"simulated\t{start}\t{end}\n" for start, end in edges if start < end)
    Path(__file__).with_name("simulated_mask.bed").write_text("".join(lines))
