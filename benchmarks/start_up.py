"""The CPU time of commands that do no work, beside Snakemake's own."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

TRIVIAL = 'rule all:\n    output: "x"\n    shell: "touch x"\n'


def seconds(folder: Path, *arguments: str) -> float:
    """The best of three."""
    times = []
    for _ in range(3):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([sys.executable, "-m", *arguments], cwd=folder, capture_output=True, check=True)
        times.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return min(times)


def main() -> None:
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        ours, theirs = Path(one), Path(other)
        (theirs / "Snakefile").write_text(TRIVIAL)
        seconds(ours, "coalforge", "init")
        trivial = seconds(theirs, "snakemake", "-n", "--cores", "1")
        million = ["config/posterior/variable_popnSize_windowed_afs_ld.yaml", "--profile", "slurm", "-n"]
        million += ["--config", "dataset={n_simulations: 1000000}"]
        rows = {
            "`coalforge --help`": (["--help"], "`snakemake --version`", seconds(theirs, "snakemake", "--version")),
            "a dry run of the quick start": (["run", "config/config.yaml", "-n"], "a trivial dry run", trivial),
            "a dry run of a million simulations, for Slurm": (["run", *million], "a trivial dry run", trivial),
        }
        print("| command | CPU seconds | beside | times that |\n|---|---|---|---|")
        for name, (arguments, beside, reference) in rows.items():
            own = seconds(ours, "coalforge", *arguments)
            print(f"| {name} | {own:.2f} | {beside} | {own / reference:.2f} |")


if __name__ == "__main__":
    main()
