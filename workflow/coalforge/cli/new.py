"""Measure a VCF, and write a config that fits it.

KIND is the question: history (the size of one population through time), split (when two populations parted, and
whether they have exchanged migrants), sweeps, or recombination (a genetic map). All that the VCF cannot tell is
asked for in one message. Then `coalforge run` gives the answer.
"""

import argparse
from pathlib import Path

from coalforge.cli import add_keys, given_keys

KEYS = {
    "mutation_rate": "per base and generation; sizes, times and rates are in inverse proportion to it",
    "population": "the map's population to use; for split, two with a comma between them",
    "callable_bases": "for RAD or thinned data, in place of --accessible: the length that gave these SNPs, or unknown",
    "min_maf": "a frequency filter that was applied among samples that the VCF no longer has",
    "sequenced": "true vouches that SNPs which look like an array's were found in these very samples",
    "recombination_map": "sweeps: a genetic map",
    "demography": "sweeps, recombination: a demes file, a stdpopsim model or a size, in place of a fitted history",
    "fdr": "sweeps: the false discovery rate of the regions (default 0.1)",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kind", metavar="KIND", choices=["history", "split", "sweeps", "recombination"])
    parser.add_argument("--vcf", nargs="+", required=True, help="VCF or BCF files, or a folder of them")
    parser.add_argument("--out", type=Path, required=True, help="the config to write, such as history.yaml")
    add_keys(parser, KEYS)


def run(arguments: argparse.Namespace) -> None:
    from coalforge.tools.new import write_config

    vcf = arguments.vcf[0] if len(arguments.vcf) == 1 else arguments.vcf
    print(write_config(arguments.kind, {"vcf": vcf, **given_keys(arguments, KEYS)}, arguments.out, arguments.threads))
