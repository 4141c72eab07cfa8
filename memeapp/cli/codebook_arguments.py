"""The options of the commands for themes and codebooks. Standard library only, as `arguments` is."""

import argparse
from pathlib import Path
from typing import Any


def add_codebook_commands(commands: Any) -> None:
    themes = _command(commands, "themes", "group a collection into topics")
    themes.add_argument("--count", type=int, metavar="N", help="default: by its size, up to 30")

    rescore = _command(commands, "rescore", "judge a collection with other heads, from its vectors")
    rescore.add_argument("--method", default="default", metavar="NAME", help="your own bundle")
    _offline(rescore)

    codebook = _command(commands, "codebook", "define, teach and apply labels of your own")
    actions = codebook.add_subparsers(dest="action", required=True, metavar="ACTION")
    actions.add_parser("list", help="show the labels, with cross-validated scores")
    define = _action(actions, "define", "define a label in words, and show a first ranking")
    define.add_argument("description", nargs="?", default="", metavar="DESCRIPTION")
    define.add_argument(
        "--category",
        action="append",
        default=[],
        metavar="NAME[:DESCRIPTION]",
        help="repeat it for each, in place of the description",
    )
    _offline(define)
    rank = _action(actions, "rank", "show the likeliest memes")
    rank.add_argument("--category", metavar="NAME", help="default: each in turn")
    following = _action(actions, "next", "show the memes whose answers would teach most")
    for action in (define, rank, following):
        action.add_argument("--limit", type=int, default=10, metavar="N", help="default: 10")
    label = _action(actions, "label", "give an answer to some memes")
    label.add_argument("answer", metavar="ANSWER", help="yes, no, or a category")
    label.add_argument("memes", nargs="+", type=int, metavar="ID")
    _action(actions, "apply", "write its verdict into every result")
    _action(actions, "remove", "remove its definition and its verdicts")
    bundle = actions.add_parser("bundle", help="make a bundle of the labels, for --method")
    bundle.add_argument("name", metavar="NAME")
    _offline(bundle)


def _command(commands: Any, name: str, help_: str) -> argparse.ArgumentParser:
    command: argparse.ArgumentParser = commands.add_parser(name, help=help_)
    command.add_argument("collection", type=Path, metavar="COLLECTION")
    return command


def _action(actions: Any, name: str, help_: str) -> argparse.ArgumentParser:
    action: argparse.ArgumentParser = actions.add_parser(name, help=help_)
    action.add_argument("label", metavar="LABEL")
    return action


def _offline(command: argparse.ArgumentParser) -> None:
    command.add_argument("--offline", action="store_true", help="never download")
