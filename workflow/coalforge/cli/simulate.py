"""Export an experiment's simulations as tree sequences, with a table of their labels.

Flags that are not listed here go to Snakemake: -n, --cores 4, --profile slurm, ...
"""

import argparse
import os
from pathlib import Path


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", type=Path, help="the experiment's YAML file; it needs no more than `simulator`")
    parser.add_argument("--out", type=Path, required=True, help="gets <scenario>/<n>.trees and labels.tsv")
    parser.set_defaults(snakemake_flags=[])


def run(arguments: argparse.Namespace) -> None:
    from coalforge.pipeline.bundle import EXPORT_TO, become_snakemake

    os.environ[EXPORT_TO] = str(arguments.out.expanduser().absolute())
    become_snakemake(arguments.config, ["export", *arguments.snakemake_flags])
