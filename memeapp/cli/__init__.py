"""The `memeapp` command."""

import argparse
import io
import os
import sys
from collections.abc import Callable, Sequence
from importlib import import_module

from memeapp.cli.arguments import parser
from memeapp.schema.errors import MemeappError, UsageError


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a Windows code page lacks most characters
            stream.reconfigure(errors="backslashreplace")
    options = parser().parse_args(arguments)
    return run_reporting(import_module(f"memeapp.cli.{options.command}").run, options)


def run_reporting(command: Callable[[argparse.Namespace], int], options: argparse.Namespace) -> int:
    """0 when all went well, 1 when something failed, 2 for a wrong call."""
    try:
        return command(options)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (MemeappError, OSError) as error:
        say(f"memeapp: {error}")
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        say("Stopped.")
        return 130


def say(message: str) -> None:
    """To stderr. A message may quote a file name, which must not steer the terminal."""
    from memeapp.batch.columns import printable

    print(printable(message), file=sys.stderr)
