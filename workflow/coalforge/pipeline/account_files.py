"""The account of a genome among a task's results: written, and read back for the report."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from coalforge.core import files
from coalforge.core.parts import plain
from coalforge.genomes import statement
from coalforge.genomes.genome import Genome
from coalforge.report.genome import data_section, unseen_section
from coalforge.report.methods import data_sentence
from coalforge.tasks.tables import read_table, write_table

if TYPE_CHECKING:
    from coalforge.report.page import Section

FORMAT = 1
# The last holds the `chrom`, `start` and `end` of the data.
_ACCOUNT, _UNSEEN, _SPANS = "genome.json", "unseen.bed", ".spans.tsv"


def write(folder: Path, genome: Genome, account: dict[str, Any]) -> None:
    """`account` is what `statement.log_account` gave, and anything else for `genome.json`."""
    write_table(folder / _UNSEEN, [statement.unseen([genome])])
    write_table(folder / _SPANS, [statement.spans(genome)])
    files.write_json(folder / _ACCOUNT, {"format": FORMAT, "selection": plain(genome.selection), **account})


def sections(folder: Path, with_unseen: bool = True) -> list["Section"]:
    account = files.read_json(folder / _ACCOUNT)
    data = data_section(account, account["selection"]["samples"], _ACCOUNT)
    if not with_unseen:
        return [data]
    return [unseen_section(account, read_table(folder / _UNSEEN), read_table(folder / _SPANS)), data]


def sentence(folder: Path, callable_bases: int | str | None = None) -> str:
    """That on the data, for the methods."""
    account = files.read_json(folder / _ACCOUNT)
    n_samples = len(account["selection"]["samples"])
    if callable_bases is None:
        return data_sentence(account, n_samples)
    length = "an unknown length" if callable_bases == "unknown" else f"{callable_bases:,} callable bases"
    return f"We used {account['sites']['kept']:,} biallelic SNPs of {n_samples:,} samples, from {length}."
