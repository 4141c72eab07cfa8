"""The command line's options. It uses the standard library alone, as the launcher reads it too."""

import argparse
from pathlib import Path

from memeapp import __version__
from memeapp.cli.codebook_arguments import add_codebook_commands
from memeapp.cli.collection_arguments import add_collection_commands
from memeapp.cli.opinion_arguments import add_opinion_options
from memeapp.cli.study_arguments import add_study_commands
from memeapp.schema.options import DATE_ORDERS, DEVICES, FORMATS, OCR_ENGINES, PARTS


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="memeapp",
        description="Sentiment, emotion type, misogyny and faces in memes, on your own machine.",
    )
    top.add_argument("--version", action="version", version=f"memeapp {__version__}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")
    add_app_options(commands.add_parser("app", help="open the app"))
    _analyze(
        commands.add_parser("analyze", help="analyse pictures, folders, ZIP archives or a text")
    )
    _bundles(commands.add_parser("bundles", help="manage the models"))
    _blocklist(commands.add_parser("blocklist", help="flag known memes and their reposts"))
    _machine(commands.add_parser("doctor", help="check the device, for a bug report"))

    add_collection_commands(commands)
    add_codebook_commands(commands)
    add_study_commands(commands)

    adapt = commands.add_parser("adapt", help="refit the heads to your own labels")
    adapt.add_argument(
        "labels",
        nargs="?",
        type=Path,
        metavar="LABELS",
        help="a table with a file column and label columns",
    )
    adapt.add_argument("--refit", metavar="NAME", help="use the labels that a bundle of yours kept")
    adapt.add_argument("--name", required=True, help="of the new bundle, for --method")
    adapt.add_argument(
        "--results",
        type=Path,
        metavar="FILE",
        help="earlier results, so that no picture is read again",
    )
    adapt.add_argument("--base", default="heads", metavar="NAME", help="the bundle to start from")
    _machine(adapt)
    return top


def add_app_options(app: argparse.ArgumentParser) -> None:
    app.add_argument(
        "--share", action="store_true", help="also give a public Gradio link, with a password"
    )
    app.add_argument(
        "--auth",
        action="append",
        metavar="USER:PASSWORD",
        help="an account; repeat it for more, or set MEMEAPP_AUTH, with one on each line",
    )
    app.add_argument(
        "--owner", action="append", metavar="USER", help="an account that may download bundles"
    )
    app.add_argument("--root-path", metavar="/PREFIX", help="where a proxy shows the app")
    app.add_argument("--host", default="127.0.0.1")
    app.add_argument("--port", type=int, help="default: the first free one from 7860")
    app.add_argument(
        "--public", action="store_true", help="no password, even on a link or a network"
    )
    app.add_argument("--no-browser", action="store_true")
    add_opinion_options(app)
    _machine(app)


def _analyze(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "paths",
        nargs="*",
        metavar="PATH",
        help='pictures, folders or ZIPs; "-" reads paths from stdin',
    )
    command.add_argument("--text", help="a caption: alone, or in place of OCR")
    command.add_argument("--post", help="the text posted beside the meme, judged with its caption")
    command.add_argument(
        "--captions", type=Path, metavar="FILE", help="a table of file names, and captions or posts"
    )
    command.add_argument(
        "--metadata", type=Path, metavar="FILE", help="a table of posts, or Telegram's result.json"
    )
    command.add_argument(
        "--dates", type=str.lower, choices=DATE_ORDERS, help="how its 01/02/2024 is meant"
    )
    command.add_argument("--only", metavar="PART,...", help=", ".join(PARTS))
    command.add_argument(
        "--format", type=str.lower, choices=FORMATS, help="default: by the ending of -o, or a table"
    )
    command.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="the same command resumes it"
    )
    command.add_argument("--overwrite", action="store_true", help="start the output file afresh")
    command.add_argument("--method", metavar="NAME", help="a paper's method, or your own bundle")
    command.add_argument("--ocr", type=str.lower, choices=OCR_ENGINES, default="default")
    command.add_argument(
        "--ocr-languages", metavar="CODE,...", help="for easyocr (en,id) or tesseract (eng,ind)"
    )
    command.add_argument(
        "--threshold",
        type=_threshold,
        action="append",
        default=[],
        metavar="TASK=SCORE",
        help="such as misogyny=0.2, or risk=0.7",
    )
    command.add_argument("--ray", metavar="ADDRESS", help='a Ray cluster, "auto" or "local"')
    add_opinion_options(command, budget=True)
    _machine(command)


def _bundles(command: argparse.ArgumentParser) -> None:
    actions = command.add_subparsers(dest="action", required=True, metavar="ACTION")
    _machine(actions.add_parser("list", help="show the bundles, and the device in use"))
    pull = actions.add_parser("pull", help="download and assemble bundles, or repair them")
    pull.add_argument(
        "names", nargs="*", metavar="NAME", help="default: those of the default analysis"
    )
    pull.add_argument(
        "--from",
        dest="origin",
        metavar="REPO[@REVISION]",
        help="finished bundles: a Hub repo or a folder",
    )
    pull.add_argument("--offline", action="store_true")
    actions.add_parser("verify", help="check every installed file")
    export = actions.add_parser("export", help="write the bundles to one ZIP")
    import_ = actions.add_parser("import", help="install such a ZIP")
    for action in (export, import_):
        action.add_argument("file", type=Path, metavar="FILE")
    for action in (pull, import_):
        action.add_argument("--overwrite", action="store_true", help="replace a bundle of your own")
    push = actions.add_parser("push", help="publish bundles to a Hub repo")
    push.add_argument("repo", metavar="REPO")
    push.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help="default: the installed ones that come with memeapp",
    )
    push.add_argument("--public", action="store_true", help="a new repo is private without this")
    push.add_argument(
        "--with-labels", action="store_true", help="also the labels that your own bundles keep"
    )


def _blocklist(command: argparse.ArgumentParser) -> None:
    actions = command.add_subparsers(dest="action", required=True, metavar="ACTION")
    add = actions.add_parser("add", help="block memes; their pictures are not kept")
    add.add_argument("paths", nargs="+", metavar="PATH", help="pictures, folders or ZIPs")
    add.add_argument("--note", help="shown with every match")
    _machine(add)
    actions.add_parser("list", help="show the entries")
    actions.add_parser("remove", help="remove an entry").add_argument("id", type=int, metavar="ID")
    for name, help_ in (
        ("export", "write PDQ hashes to a .txt file, or whole entries to .csv or .jsonl"),
        ("import", "add the entries or PDQ hashes in a file"),
    ):
        actions.add_parser(name, help=help_).add_argument("file", type=Path, metavar="FILE")


def _machine(command: argparse.ArgumentParser) -> None:
    command.add_argument("--device", type=str.lower, choices=DEVICES, default="auto")
    command.add_argument("--offline", action="store_true", help="never download")


def _threshold(text: str) -> tuple[str, float]:
    task, _, score = text.partition("=")
    try:
        return task.strip().lower(), float(score)
    except ValueError:
        raise argparse.ArgumentTypeError("write it as TASK=SCORE, such as misogyny=0.2") from None
