"""A result file that grows as results come, and that the same command can pick up again."""

import hashlib
import json
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from filelock import FileLock, Timeout

from memeapp.batch.columns import printable
from memeapp.batch.formats import Lines, format_of, read_results, write_parquet
from memeapp.runtime.files import replacing
from memeapp.schema.errors import InputError
from memeapp.schema.results import Analysis

_ADVICE = "Choose another file, or pass --overwrite."


@dataclass(frozen=True)
class Run:
    """What all results in one file must have in common."""

    bundles: Mapping[str, str]
    options: Mapping[str, Any]
    custom: Sequence[str] = ()


@dataclass
class Output:
    file: IO[bytes]
    lines: Lines
    done: set[str] = field(default_factory=set)  # as `identity` gives them
    failed: int = 0

    def write(self, result: Analysis) -> None:
        line = self.lines.line(result).encode()
        while line:  # a filling disk takes part of a line, and only then fails
            line = line[self.file.write(line) :]
        self.file.flush()
        self.failed += result.status != "ok"


def identity(source: str | None) -> str:
    """The same for "a.jpg" and "./a.jpg", and after a trip through any format."""
    return os.path.abspath(printable(source or ""))


@contextmanager
def open_output(path: Path, format_: str, run: Run, overwrite: bool) -> Iterator[Output]:
    """Parquet cannot grow, so its results go to a JSON Lines file beside it until the run stops."""
    growing = path.with_name(f"{path.name}.partial.jsonl") if format_ == "parquet" else path
    lines = Lines("jsonl" if format_ == "parquet" else format_, run.custom)
    if path.exists() and not path.is_file():  # a pipe or a device has nothing to resume
        with path.open("wb") as stream:
            stream.write(lines.header().encode())
            yield Output(stream, lines)
        return
    with _alone(path):
        if overwrite:
            for old in (path, growing):
                old.unlink(missing_ok=True)
        elif path != growing and _filled(path) and not growing.exists():
            _earlier(path, format_, run, lines)
            with replacing(growing) as new, new.open("w", encoding="utf-8", newline="") as copy:
                copy.writelines(map(lines.line, _whole_results(path)))
        done, failed = _earlier(growing, lines.name, run, lines)
        # Unbuffered, so that closing the file after a failed write does not fail again.
        with growing.open("ab", buffering=0) as file:
            if not file.tell():
                file.write(lines.header().encode())
            try:
                yield Output(file, lines, done, failed)
            finally:
                if path != growing:
                    file.close()
                    with replacing(path) as new:
                        write_parquet(_whole_results(growing), new, run.custom)
                    growing.unlink()


def _whole_results(path: Path) -> Iterator[Analysis]:
    return (stored.result for stored in read_results(path) if stored.result)


def _earlier(path: Path, format_: str, run: Run, lines: Lines) -> tuple[set[str], int]:
    """The sources that the file already has, and how many failed. Cuts off an unfinished line."""
    done: set[str] = set()
    failed = 0
    if not _filled(path):
        return done, failed
    header = lines.header().encode()
    if path.stat().st_size < len(header) and header.startswith(path.read_bytes()):
        path.write_bytes(b"")
        return done, failed
    with path.open("rb") as file:
        if format_of(path) != format_ or (format_ == "csv" and file.read(len(header)) != header):
            raise InputError(
                f"{path} exists, and is not a {format_} file that can be resumed. {_ADVICE}"
            )
    try:
        for stored in read_results(path):
            row = stored.row
            bundles, options = json.loads(row["bundles"]), json.loads(row["options"])
            if options != run.options or not bundles.items() <= run.bundles.items():
                made = f"options {options}" if options != run.options else f"bundles {bundles}"
                raise InputError(f"{path} holds results made with other {made}.")
            done.add(identity(row["source"]))
            failed += row["status"] != "ok"
    except InputError as error:
        raise InputError(f"{error} {_ADVICE}") from error
    if format_ != "parquet":
        _end_on_a_line(path, lines)
    return done, failed


def _end_on_a_line(path: Path, lines: Lines) -> None:
    with path.open("r+b") as file:
        tail = b""
        for tail in file:  # noqa: B007 (the last line is wanted)
            pass
        if tail.endswith(b"\n"):
            return
        if lines.is_whole(tail):
            file.write(b"\n")
        else:
            file.truncate(file.tell() - len(tail))


def _filled(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


@contextmanager
def _alone(path: Path) -> Iterator[None]:
    name = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:16]
    try:
        with FileLock(Path(tempfile.gettempdir()) / f"memeapp-{name}.lock", timeout=0):
            yield
    except Timeout as error:
        raise InputError(f"Another memeapp is writing to {path}.") from error
