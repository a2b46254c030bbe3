"""`coalforge preprocess` on 1 Mb files of 50 haplotypes and 200 pairs, beside writing X and a plain tskit loop."""

import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tskit

from coalforge.datasets.pair_arrays import SCALES, PairArrays
from coalforge.simulators import build
from coalforge.tools.preprocess import preprocess

N_FILES, N_PAIRS, WINDOW, LENGTH = 8, 200, 2000, 1_000_000
LOOPED_PAIRS = 10


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def plain_pair(ts: tskit.TreeSequence, genotypes: np.ndarray, a: int, b: int) -> tuple[np.ndarray, np.ndarray]:
    """One pair's spectra with NumPy, and its times by a walk over the trees."""
    n_windows, n = LENGTH // WINDOW, ts.num_samples
    keep = (genotypes.max(axis=1) < 2) & (genotypes.min(axis=1) == 0)
    agrees, windows = (genotypes[keep, a] == genotypes[keep, b]) * 1, (ts.sites_position[keep] // WINDOW).astype(int)
    counts = np.zeros((2, n_windows + 1, n))
    np.add.at(counts, (agrees, windows + 1, genotypes[keep].sum(axis=1)), 1)
    np.add.at(counts, (1 - agrees, windows + 1, 0), 1)
    sums, starts = counts.cumsum(axis=1), np.arange(n_windows)
    x = np.stack([sums[:, np.minimum(starts + m, n_windows)] - sums[:, :-1] for m in SCALES], axis=1)
    areas = np.cumsum([0, *(tree.tmrca(a, b) * tree.span for tree in ts.trees())])
    y = np.log(np.diff(np.interp(np.arange(n_windows + 1) * WINDOW, ts.breakpoints(as_array=True), areas)) / WINDOW)
    return x.astype(np.float16), y.astype(np.float16)


def main() -> None:
    simulator, arrays = build({"class_name": "Constant"}), PairArrays(WINDOW, LENGTH, N_PAIRS, 50)
    with tempfile.TemporaryDirectory() as name:
        folder, out = Path(name) / "trees", Path(name) / "out"
        folder.mkdir()
        for i in range(N_FILES):
            simulator(i)[0].dump(folder / f"{i}.trees")
        ours, saving = [], []
        for _ in range(6):  # the best round counts: the first loads the kernels, and fresh pages of cache cost more
            ours.append(cpu_seconds(lambda: preprocess(folder, out, arrays, num_workers=1, train_ratio=0.5)))
            first = next(out.glob("*/0"))
            x, pairs = np.load(first / "X.npy"), np.load(first / "pairs.npy")
            shutil.rmtree(out)
            out.mkdir()
            saving.append(sum(cpu_seconds(lambda i=i, x=x: np.save(out / f"{i}.npy", x)) for i in range(N_FILES)))
            shutil.rmtree(out)
        ts = tskit.load(folder / "0.trees")
    genotypes = ts.genotype_matrix()
    np.testing.assert_array_equal(plain_pair(ts, genotypes, *pairs[0])[0], x[0])
    loop = cpu_seconds(lambda: [plain_pair(ts, genotypes, *pair) for pair in pairs[:LOOPED_PAIRS]])
    per_file = min(ours) / N_FILES
    print("| work, per file | CPU seconds | preprocess takes this many times as long |\n|---|---|---|")
    for work, seconds in (
        ("`coalforge preprocess`", per_file),
        ("`numpy.save` of its X", min(saving) / N_FILES),
        (f"a tskit loop over pairs, scaled up from {LOOPED_PAIRS}", loop * N_PAIRS / LOOPED_PAIRS),
    ):
        print(f"| {work} | {seconds:.3f} | {per_file / seconds:.3g} |")


if __name__ == "__main__":
    main()
