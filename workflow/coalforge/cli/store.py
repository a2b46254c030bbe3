"""Show what results/store holds, and remove what no experiment uses.

An experiment is a folder in results/. It uses the work behind its results, and that of its latest run.
"""

import argparse
import sys


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--clean", action="store_true", help="list, ask, and then remove what is unused")
    parser.add_argument("--yes", action="store_true", help="do not ask")


def run(arguments: argparse.Namespace) -> None:
    from coalforge.core.errors import InputError
    from coalforge.pipeline import inventory, lock
    from coalforge.pipeline.store import Store

    store = Store()
    if not store.root.is_dir():
        raise InputError(f"there is no {store.root} here. Run this in the folder where you ran your experiments")
    held = lock.take(store, "coalforge store --clean") if arguments.clean else None
    items = inventory.take_stock(store)
    print(f"{'kind':12} {'key':16} {'MB':>9}  used by")
    for item in items:
        print(f"{item.kind:12} {item.key:16} {item.size / 1e6:9.1f}  {', '.join(item.users) or '(unused)'}")
    unused = [item for item in items if not item.users]
    total, spare = (sum(item.size for item in group) / 1e6 for group in (items, unused))
    print(f"{total:,.1f} MB in all, of which {spare:,.1f} MB in {len(unused)} entries are unused.")
    if not unused:
        return
    if held and (arguments.yes or (sys.stdin.isatty() and input("Remove those? [y/N] ").lower() in ("y", "yes"))):
        for item in unused:
            inventory.remove(store, item)
        print(f"Removed {len(unused)} entries.")
    else:
        print("Nothing was removed. To remove them: coalforge store --clean --yes")
