"""Flex-sweep's CPU seconds on the inputs of sweep_statistics.py, which runs this in Flex-sweep's environment."""

import json
import sys
import time
from pathlib import Path

from flexsweep import fv


def seconds(function, *arguments, **options):
    start = time.process_time()
    result = function(*arguments, **options)
    return time.process_time() - start, result


def per_locus(paths, length, stats):
    """Raw statistics, less the time to parse the ms file. The first call compiles, and is not counted."""
    times = []
    for path in [paths[0], *paths]:
        total, (_, windows) = seconds(fv.calculate_stats_simulations, path, locus_length=length, stats=stats)
        if windows is None:
            raise RuntimeError(f"Flex-sweep gave no statistics for {path}")
        times.append(total - seconds(fv.parse_ms_numpy, path, seq_len=length)[0])
    return sum(times[1:]) / len(paths)


def main():
    folder = Path(sys.argv[1])
    job = json.loads((folder / "job.json").read_text())
    result = {name: per_locus(job["loci"], job["length"], stats) for name, stats in job["sets"].items()}
    fv.summary_statistics(job["warm_up"], vcf=True, nthreads=1)
    result["vcf"], _ = seconds(fv.summary_statistics, job["vcf"], vcf=True, nthreads=1)
    (folder / "flexsweep.json").write_text(json.dumps(result))


if __name__ == "__main__":
    main()
