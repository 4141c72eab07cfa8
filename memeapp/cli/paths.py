"""The paths that a command is given, on its line or on stdin, and the files that it passes over."""

import io
import os
import re
import sys
from codecs import BOM_UTF16_LE
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from memeapp.batch.inputs import Inputs
from memeapp.media.decoding import looks_like_picture
from memeapp.schema.errors import UsageError

_NAMED = 10  # skipped files, of each ending


def with_stdin(paths: Iterable[str]) -> Iterator[str]:
    for path in paths:
        yield from _listed(sys.stdin.buffer) if path == "-" else [path]  # type: ignore[arg-type]


def skipped_notes(inputs: Inputs) -> Iterator[str]:
    by_ending = defaultdict(list)
    for source in inputs.skipped_sources:
        by_ending[Path(source).suffix.lower()].append(source)
    for ending, sources in by_ending.items():
        yield from (f"Skipped, as it is not a picture: {source}" for source in sources[:_NAMED])
        if more := len(sources[_NAMED:]):
            yield f"Skipped {more:,} more " + (
                f"{ending} files." if ending else "without an ending."
            )


def _listed(stream: io.BufferedReader) -> Iterator[str]:
    """One a line, as they come; or as `find -print0` or PowerShell's ">" wrote them."""
    start = stream.peek(1)
    first = re.split(rb"[\0\r\n]", start)[0]
    if b"\0" in start and looks_like_picture(start) and not os.path.lexists(first):
        raise UsageError("stdin takes a list of paths, and this is a picture. Give its path.")
    lines: Iterable[str]
    if start.startswith(BOM_UTF16_LE):
        lines = stream.read().decode("utf-16", "replace").splitlines()
    elif b"\0" in start and not start.endswith(b"\n"):
        lines = map(os.fsdecode, stream.read().split(b"\0"))
    else:
        lines = (os.fsdecode(line).removeprefix("\ufeff").rstrip("\r\n") for line in stream)
    return filter(str.strip, lines)
