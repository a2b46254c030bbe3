"""Moving a prediction's files to where the user asked, without overwriting another prediction's."""

import logging
from pathlib import Path

from coalforge.core import files

log = logging.getLogger(__name__)


def deliver(folder: Path, out: Path) -> None:
    """`predictions.tsv` becomes `out`, and the other files of `folder` go beside it under their own names.

    Files of those names that belong to another table there are kept, with its name in front of theirs.
    """
    account = out.with_name("genome.json")
    owner = files.read_json(account).get("table", "predictions.tsv") if account.exists() else "earlier"
    files.write_json(folder / account.name, files.read_json(folder / account.name) | {"table": out.name})
    (folder / "predictions.tsv").replace(out)
    for path in sorted(folder.glob("[!.]*"), key=lambda path: path.name == account.name):
        place = out.with_name(path.name)
        if place.exists() and owner != out.name:
            kept = place.replace(place.with_name(f"{owner}.{place.name}"))
            log.info("%s belonged to another table, and is now %s", place, kept)
        path.replace(place)
