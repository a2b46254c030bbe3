"""Predicting all 1,225 pairs of a VCF, beside the network's bare forward passes, and at ten times the length.

Give a model folder of 50 haplotypes and 1 Mb, or none: speed does not depend on how well a model was trained.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
import yaml

import coalforge
from coalforge.simulators import build
from coalforge.tasks.inference import restore
from coalforge.tasks.tables import read_table

COMMAND = [sys.executable, "-m", "coalforge"]
N_PAIRS, AT_ONCE = 1225, 7
CONFIG = {
    "name": "benchmark",
    "task": "tmrca",
    "simulator": {"class_name": "Constant"},
    "processor": {"class_name": "pairwise_sfs", "num_pairs": 4},
    "dataset": {"n_simulations": 30, "train_ratio": 0.7, "validation_ratio": 0.3},
    "training": {"max_epochs": 1},
}


def train(folder: Path) -> Path:
    (folder / "config.yaml").write_text(yaml.safe_dump(CONFIG))
    subprocess.run([*COMMAND, "run", "config.yaml", "--cores", "1"], cwd=folder, check=True, capture_output=True)
    return folder / "results/benchmark/model"


def write_vcf(path: Path, length: int) -> Path:
    ts, _ = build({"class_name": "Constant", "sequence_length": length})(1)
    path.write_text(ts.as_vcf(position_transform=lambda x: np.asarray(x, int) + 1))
    return path


def peak_mb(model: Path, vcf: Path, out: Path) -> float:
    process = subprocess.Popen([*COMMAND, "predict", model, "--vcf", vcf, "--out", out], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status or (read_table(out)["status"] != "ok").any():
        raise RuntimeError(f"not all of {vcf} was predicted")
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def seconds(model: Path, vcf: Path, out: Path) -> tuple[float, float]:
    """From the VCF to both tables, and the forward passes alone. The first of three rounds loads the kernels."""
    torch.set_num_threads(1)
    whole, estimator = coalforge.load_model(model), restore(model)
    x, rounds = torch.rand(AT_ONCE, *estimator.card.input_shape), []
    for _ in range(3):
        start = time.process_time()
        whole.predict(vcf, out=out)
        middle = time.process_time()
        with torch.no_grad():
            for _ in range(N_PAIRS // AT_ONCE):
                estimator.distribution(x)
        rounds.append((middle - start, time.process_time() - middle))
    return tuple(np.mean(rounds[1:], axis=0))


def main(model: Path | None = None) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model, out = model or train(folder), folder / "out.tsv"
        short, long = (write_vcf(folder / f"{length}.vcf", length) for length in (1_000_000, 10_000_000))
        small, large = (peak_mb(model, vcf, out) for vcf in (short, long))
        predicting, forward = seconds(model, short, out)
    print("| work | ours | beside | ratio |\n|---|---|---|---|")
    print(
        f"| 1,225 pairs of 1 Mb | {predicting:.2f} CPU-s | forward passes, {forward:.2f} | {predicting / forward:.2f} |"
    )
    print(f"| peak memory at 10 Mb | {large:.0f} MB | at 1 Mb, {small:.0f} | {large / small:.2f} |")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
