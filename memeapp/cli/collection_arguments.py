"""The options of the commands that read a collection. Standard library only, as `arguments` is."""

import argparse
from pathlib import Path
from typing import Any

from memeapp.schema.options import DEVICES, PERIODS


def add_collection_commands(commands: Any) -> None:
    search = _command(commands, "search", "find memes in a collection")
    search.add_argument(
        "words", nargs="*", metavar="WORDS", help='all must occur; "a phrase" keeps its quotes'
    )
    order = search.add_mutually_exclusive_group()
    order.add_argument(
        "--shows", metavar="DESCRIPTION", help="the pictures that show this first; any language"
    )
    order.add_argument("--like", metavar="PICTURE", help="the most like this picture first")
    add_where(search)
    search.add_argument("--limit", type=int, default=20, metavar="N", help="default: 20")
    search.add_argument(
        "--format", type=str.lower, choices=("table", "jsonl", "csv"), default="table"
    )
    search.add_argument("--device", type=str.lower, choices=DEVICES, default="auto")
    search.add_argument("--offline", action="store_true", help="never download")

    export = _command(commands, "export", "write a collection's results, decisions or labels")
    export.add_argument(
        "-o", "--output", type=Path, required=True, metavar="FILE", help="its ending is its format"
    )
    what = export.add_mutually_exclusive_group()
    for name, help_ in (
        ("decisions", "who decided what, and when"),
        ("labels", "for memeapp adapt"),
        ("model-labels", "the same, with the second opinions' for the other memes"),
        ("sheet", "the validation sample, for a coder to fill in"),
        ("answers", "what each coder said of the sample"),
    ):
        what.add_argument(f"--{name}", dest="what", action="store_const", const=name, help=help_)

    report = _command(commands, "report", "write one HTML page about a collection")
    report.add_argument("-o", "--output", type=Path, required=True, metavar="FILE")
    report.add_argument("--no-pictures", action="store_true", help="leave the thumbnails out")
    report.add_argument(
        "--verdict", action="append", default=[], help="one to chart; repeat it for more"
    )
    add_grouping(report, "a column or verdict to chart by; repeat it for more")


def add_grouping(command: argparse.ArgumentParser, help_: str) -> None:
    command.add_argument("--by", action="append", default=[], metavar="COLUMN", help=help_)
    command.add_argument("--per", type=str.lower, choices=PERIODS, help="for a column of dates")


def add_where(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--where",
        action="append",
        default=[],
        metavar="CONDITION",
        help='on any column, such as channel=news or "date>=2024-03"; repeat it for more',
    )


def _command(commands: Any, name: str, help_: str) -> argparse.ArgumentParser:
    command: argparse.ArgumentParser = commands.add_parser(name, help=help_)
    command.add_argument("collection", type=Path, metavar="COLLECTION", help="or any result file")
    return command
