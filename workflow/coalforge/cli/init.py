"""Copy the example configs and the profiles to a folder.

A file that is already there is left as it is.
"""

import argparse
from pathlib import Path


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, nargs="?", default=Path(), help="by default the working directory")


def run(arguments: argparse.Namespace) -> None:
    from coalforge.pipeline.bundle import copy_examples

    copied, kept = copy_examples(arguments.folder)
    print(
        f"Copied {copied} files to {arguments.folder.absolute()}"
        + (f", and left {kept} that were there." if kept else ".")
    )
    print("In that folder, start with: coalforge run config/config.yaml")
