"""Print breakpoints of recombination rate, for the `r_bins` of sweep_statistics.

They part the loci of a VCF into strata of equal size, in cM/Mb. The last is the highest rate, rounded up.
"""

import argparse

from coalforge.cli import flag

KEYS = {
    "bins": "the number of strata (default 10)",
    "min_rate": "loci below this rate, in cM/Mb, are left out (default 0.01)",
    "locus_length": "bases in a locus (default 1200000)",
    "step": "bases between the starts of loci (default 10000)",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(*flag("vcf_path"), "--vcf", nargs="+", required=True, help="VCF or BCF files, or a folder")
    parser.add_argument(*flag("recombination_map"), nargs="+", required=True, help="genetic maps, or a folder")
    for name, meaning in KEYS.items():
        parser.add_argument(*flag(name), help=meaning)


def run(arguments: argparse.Namespace) -> None:
    from coalforge.tools.strata import StrataSettings, breakpoints

    keys = {name: value for name in KEYS if (value := getattr(arguments, name)) is not None}
    settings = StrataSettings.parse(
        {"vcf": arguments.vcf_path, "recombination_map": arguments.recombination_map, **keys}
    )
    print(",".join(map(str, breakpoints(settings))))
