"""`memeapp shares`."""

import json
import sys
from argparse import Namespace
from collections.abc import Sequence

from memeapp.batch.columns import printable
from memeapp.cli import say
from memeapp.collection.collection import Collection
from memeapp.collection.study.shares import as_csv, shares_named
from memeapp.pages.wording import share_with_interval


def run(options: Namespace) -> int:
    with Collection.open(options.collection) as collection:
        found = shares_named(
            collection.database, options.verdicts, options.by, options.per, options.where
        )
    rows = [row for each in found for row in each.rows()]
    if options.format == "table":
        header = ["verdict", *(group.title for group in found[0].by), "memes", "model (95%)"]
        lines = [
            [
                *(each.verdict.name, *share.labels, f"{share.memes:,}"),
                *(share_with_interval(share.model), f"{share.coded:,}"),
                share_with_interval(share.corrected),
            ]
            for each in found
            for share in each.listed
        ]
        print_table([[*header, "coded", "corrected (95%)"], *lines])
    else:
        as_json = (json.dumps(row) + "\n" for row in rows)
        sys.stdout.buffer.write(
            (as_csv(found) if options.format == "csv" else "".join(as_json)).encode()
        )
    for remark in dict.fromkeys(remark for each in found for remark in each.remarks):
        say(remark)
    return 0


def print_table(rows: Sequence[Sequence[str]]) -> None:
    shown = [list(map(printable, row)) for row in rows]
    widths = [min(max(map(len, column)), 40) for column in zip(*shown, strict=True)]
    for row in shown:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
