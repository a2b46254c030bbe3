"""Run an experiment, from any folder.

Flags after the config go to Snakemake: -n, --dag, --cores 4, --profile slurm, ...
"""

import argparse
from pathlib import Path


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", type=Path, help="the experiment's YAML file")
    parser.set_defaults(snakemake_flags=[])


def run(arguments: argparse.Namespace) -> None:
    from coalforge.pipeline.bundle import become_snakemake

    become_snakemake(arguments.config, arguments.snakemake_flags)
