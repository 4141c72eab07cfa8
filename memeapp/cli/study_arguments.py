"""The options of `shares` and `sample`. Standard library only, as `arguments` is."""

import argparse
from pathlib import Path
from typing import Any

from memeapp.cli.collection_arguments import add_grouping, add_where


def add_study_commands(commands: Any) -> None:
    shares = commands.add_parser("shares", help="count a verdict over time and by group")
    shares.add_argument("collection", type=Path, metavar="COLLECTION", help="or any result file")
    shares.add_argument(
        "verdicts", nargs="+", metavar="VERDICT", help="such as flagged, hate or sentiment=negative"
    )
    add_grouping(shares, "a column of the metadata, a verdict or theme_id; give two to cross them")
    add_where(shares)
    shares.add_argument(
        "--format", type=str.lower, choices=("table", "jsonl", "csv"), default="table"
    )

    sample = commands.add_parser("sample", help="check the model against coders of your own")
    actions = sample.add_subparsers(dest="action", required=True, metavar="ACTION")
    draw = _action(actions, "draw", "draw a random sample, or enlarge it")
    draw.add_argument("verdicts", nargs="*", metavar="VERDICT", help="what the coders are asked")
    draw.add_argument("--size", type=int, default=200, metavar="N", help="default: 200")
    draw.add_argument("--seed", type=int, metavar="N", help="default: a random one")
    read = _action(actions, "import", "take in sheets that coders have filled")
    read.add_argument("sheets", nargs="+", type=Path, metavar="SHEET")
    read.add_argument("--coder", metavar="NAME", help="for a sheet that names none")
    _action(actions, "agreement", "show how far the coders and the model agree")
    _action(actions, "forget", "remove a coder's answers").add_argument("coder", metavar="NAME")


def _action(actions: Any, name: str, help_: str) -> argparse.ArgumentParser:
    action: argparse.ArgumentParser = actions.add_parser(name, help=help_)
    action.add_argument("collection", type=Path, metavar="COLLECTION")
    return action
