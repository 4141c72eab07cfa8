"""The options of the second opinion. Standard library only, as `arguments` is."""

import argparse
from pathlib import Path
from typing import Any

from memeapp.schema.options import OLLAMA, SHARE


def add_opinion_options(command: argparse.ArgumentParser, budget: bool = False) -> None:
    group = command.add_argument_group("a second opinion from a large model")
    group.add_argument("--second-opinion", metavar="MODEL", help="as its server calls it")
    group.add_argument("--second-opinion-url", metavar="URL", help=f"default: Ollama's, {OLLAMA}")
    group.add_argument("--policy", type=Path, metavar="FILE", help="your own rules, in plain words")
    if budget:
        group.add_argument(
            "--second-opinion-share",
            type=_share,
            metavar="SHARE",
            help=f"of the memes, the riskiest first; default: {SHARE}",
        )
        group.add_argument(
            "--second-opinion-seconds", type=float, metavar="N", help="stop asking after so long"
        )


def opinion_arguments(options: argparse.Namespace) -> dict[str, Any]:
    """As `Analyzer` takes them."""
    return {
        name: getattr(options, name) for name in ("second_opinion", "second_opinion_url", "policy")
    }


def _share(text: str) -> float:
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError("write it as 0.3 or 30%") from None
