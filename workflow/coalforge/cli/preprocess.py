"""Export a folder of tree sequences as arrays for times of coalescence, with cxt's flags and layout.

Each file becomes <out_subdir>/<train|test>/<scenario>/<name>/, which holds X.npy, y.npy, pairs.npy and meta.json.
"""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from coalforge.cli import flag
from coalforge.core.errors import InputError


def _whole(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        value = float(text)
        if not (math.isfinite(value) and value.is_integer() and value >= least):
            raise argparse.ArgumentTypeError(f"expected a whole number of at least {least}, found {text}")
        return int(value)

    return whole_number


def configure(parser: argparse.ArgumentParser) -> None:
    def add(name: str, meaning: str, **options: Any) -> None:
        shown = " (default: %(default)s)" if "default" in options else ""
        parser.add_argument(*flag(name), help=meaning + shown, **options)

    add("base_dir", "the folder of tree sequences, searched at any depth", type=Path, required=True)
    add("out_subdir", "the output folder, within base_dir unless it is absolute", type=Path, default="processed")
    add("window_size", "bases in a window", type=_whole(1), default=2000)
    add("sequence_length", "use this many leading bases of each file", type=_whole(1), default=1_000_000)
    add("num_pairs", "pairs of haplotypes drawn from each file", type=_whole(1), default=200)
    add("simplify_first_n_samples", "keep this many leading haplotypes; 0 keeps all", type=_whole(0), default=50)
    add("train_ratio", "the share of files in train", type=float, default=0.9)
    add("global_seed", "seeds the split, the pairs and the slices of the mask", type=int, default=12345)
    add("num_workers", "processes; by default, and at most, one for each CPU", type=_whole(1))
    add("skip_existing", "keep outputs that were made from the same file and settings", action="store_true")
    add("bitmask", "an .npz with a boolean for each base, true where it is accessible", type=Path)
    add("bitmask_key", "the array to read from it; by default access_2L, or the only one")
    add("group_by", "what goes to a split as a whole", choices=["simulation", "scenario"], default="simulation")


def run(arguments: argparse.Namespace) -> None:
    from coalforge.datasets.pair_arrays import PairArrays
    from coalforge.tools.preprocess import preprocess

    if not 0 <= arguments.train_ratio <= 1:
        raise InputError(f"--train_ratio must be from 0 to 1, found {arguments.train_ratio:g}")
    if arguments.bitmask_key is not None and arguments.bitmask is None:
        raise InputError("--bitmask_key needs --bitmask")
    preprocess(
        arguments.base_dir,
        arguments.base_dir / arguments.out_subdir,
        PairArrays(
            arguments.window_size, arguments.sequence_length, arguments.num_pairs, arguments.simplify_first_n_samples
        ),
        train_ratio=arguments.train_ratio,
        global_seed=arguments.global_seed,
        group_by=arguments.group_by,
        bitmask=arguments.bitmask,
        bitmask_key=arguments.bitmask_key,
        num_workers=arguments.num_workers,
        skip_existing=arguments.skip_existing,
    )
