"""Before a long run: do its simulations resemble the VCF, and what will it cost?

This runs a pilot of about 100 simulations, in about a minute. It writes check.json, check.png and check.pdf
in results/NAME/.
"""

import argparse
from pathlib import Path


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", type=Path, help="the experiment's YAML file")


def run(arguments: argparse.Namespace) -> None:
    from coalforge.pipeline.config import read_experiment
    from coalforge.tools.pilot import check

    print(check(read_experiment(arguments.config)))
