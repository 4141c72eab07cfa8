"""A result file that grows as results come, and that the same command can pick up again."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from filelock import FileLock, Timeout
from tqdm import tqdm

from memeapp.batch.amending import Amendments
from memeapp.batch.columns import column_types, flat, printable
from memeapp.batch.formats import Lines, Stored, format_of, read_results
from memeapp.batch.names import LOCK_ENDING, PARTIAL_ENDING
from memeapp.batch.resuming import Edits, Known
from memeapp.batch.whole_files import amend_parquet, revise_parquet, write_xlsx
from memeapp.pipeline.notes import NO_MULTILINGUAL
from memeapp.runtime.files import check_place, is_stream, replacing
from memeapp.schema.errors import InputError
from memeapp.schema.results import Analysis
from memeapp.schema.tasks import Task

_ADVICE = "Choose another file, or pass --overwrite."


@dataclass(frozen=True)
class Run:
    """What all results in one file must have in common."""

    bundles: Mapping[str, str]
    options: Mapping[str, Any]
    custom: Sequence[Task] = ()
    metadata: Mapping[str, type] | None = None  # the columns of a table of posts

    @property
    def columns(self) -> dict[str, type]:
        return column_types(self.custom, self.metadata)


class Output:
    """Where a run's results go. What it holds stays untouched until `start`."""

    known: Sequence[Known] = ()
    resumable = True  # then results record where their files really are
    replaces = False  # `start` erases earlier results
    can_amend = False  # it has `written` and `amend`
    is_for_people = False  # a printed table, which has `add`

    def check(self, edits: Edits, adds: bool) -> None:
        """Refuses, before any work is done, what it cannot take."""

    def start(self, edits: Edits) -> None:
        """Called once, when the first result is ready or there is nothing to do."""

    def write(self, result: Analysis) -> None:
        raise NotImplementedError

    def add(self, text: str) -> None:
        """Lines that are no result."""
        raise NotImplementedError

    def written(self) -> Iterator[Stored]:
        """Ends the writing, and gives all that it holds."""
        raise NotImplementedError

    def amend(self, amendments: Amendments) -> None:
        raise NotImplementedError

    def close(self, complete: bool) -> None:
        """`complete` is false after an error or Ctrl-C."""


class Stream(Output):
    """Standard output, a pipe or a device."""

    resumable = False

    def __init__(self, file: IO[bytes], lines: Lines) -> None:
        self._file, self._lines, self.is_for_people = file, lines, lines.name == "table"
        self._beside_progress = tqdm.external_write_mode if file.isatty() else nullcontext

    def start(self, edits: Edits) -> None:
        self.add(self._lines.header())

    def write(self, result: Analysis) -> None:
        self.add(self._lines.line(result))

    def add(self, text: str) -> None:
        with self._beside_progress():
            _write_all(self._file, text)


class LinesFile(Output):
    """One line a result, so a kill costs at most an unfinished line."""

    def __init__(self, path: Path, format_: str, run: Run, overwrite: bool) -> None:
        self.path, self._lines = path, Lines(format_, run.custom, run.metadata)
        self._file: IO[bytes] | None = None
        self.is_for_people, self.can_amend = format_ == "table", format_ != "table"
        self.replaces = overwrite and _filled(path)
        self._fresh = overwrite or self._holds_no_result()
        if not self._fresh:
            self._check_opening()
            self.known = _known(path, run)

    def start(self, edits: Edits) -> None:
        if not self._fresh:
            self._end_on_a_line()
            if edits:
                self._revise(edits)
        # Unbuffered, so that closing the file after a failed write does not fail again.
        self._file = self.path.open("wb" if self._fresh else "ab", buffering=0)
        if self._fresh:
            _write_all(self._file, self._lines.header())

    def write(self, result: Analysis) -> None:
        self.add(self._lines.line(result))

    def add(self, text: str) -> None:
        assert self._file
        _write_all(self._file, text)

    def written(self) -> Iterator[Stored]:
        self.close(True)
        return read_results(self.path)

    def amend(self, amendments: Amendments) -> None:
        def amended(index: int, line: bytes) -> bytes:
            if (change := amendments.get(index)) is None:
                return line
            is_flat = bool(self._lines.header())
            return self._lines.changed(line, **change.cells if is_flat else change.keys)

        self._rewrite(amended)

    def close(self, complete: bool) -> None:
        if self._file:
            self._file.close()

    def _holds_no_result(self) -> bool:
        header = self._lines.header().encode()
        return not _filled(self.path) or (
            self.path.stat().st_size < len(header) and header.startswith(self.path.read_bytes())
        )

    def _check_opening(self) -> None:
        opening = self._lines.header().encode() or b"{"
        with self.path.open("rb") as file:
            is_ours = file.read(3 + len(opening)).startswith((opening, b"\xef\xbb\xbf" + opening))
        if self._lines.name == "table" or not is_ours:
            raise _not_resumable(self.path, self._lines.name)

    def _end_on_a_line(self) -> None:
        with self.path.open("r+b") as file:
            tail = b""
            for tail in file:  # noqa: B007 (the last line is wanted)
                pass
            if tail.endswith(b"\n"):
                return
            if self._lines.is_whole(tail):
                file.write(b"\n")
            else:
                file.truncate(file.tell() - len(tail))

    def _revise(self, edits: Edits) -> None:
        def revised(index: int, line: bytes) -> bytes:
            if item := edits.get(index):
                return self._lines.changed(line, source=item.source, path=item.place)
            return b"" if index in edits else line

        self._rewrite(revised)

    def _rewrite(self, change: Callable[[int, bytes], bytes]) -> None:
        """A line at a time, so that whatever the user added to one stays."""
        with replacing(self.path) as new, new.open("wb") as copy, self.path.open("rb") as file:
            copy.write(file.readline() if self._lines.header() else b"")
            for index, line in enumerate(self._lines.records(file)):
                copy.write(change(index, line))


class WholeFile(Output):
    """A format that cannot grow. New results wait in a JSON Lines file beside it."""

    format_: str
    can_amend = True

    def __init__(self, path: Path, run: Run, overwrite: bool) -> None:
        self.path, self._run, self._overwrite, self._started = path, run, overwrite, False
        partial = path.with_name(path.name + PARTIAL_ENDING)
        self.replaces = overwrite and (_filled(path) or _filled(partial))
        self._finished: list[Known] = []
        if not overwrite and _filled(path):
            if format_of(path) != self.format_:
                raise _not_resumable(path, self.format_)
            self._finished = _known(path, run)
        try:
            self._waiting = LinesFile(partial, "jsonl", run, overwrite)
        except InputError as error:
            reason = str(error).removesuffix(_ADVICE)
            raise InputError(
                f"{reason}An unfinished run left it. Finish that run, or delete this file."
            ) from error
        # A finished result wins over one that an earlier run left waiting.
        places = {printable(each.place) for each in self._finished}
        self._left = [
            i for i, k in enumerate(self._waiting.known) if printable(k.place) not in places
        ]
        self.known = [*self._finished, *(self._waiting.known[index] for index in self._left)]

    def start(self, edits: Edits) -> None:
        count = len(self._finished)
        waiting: Edits = dict.fromkeys(set(range(len(self._waiting.known))) - set(self._left))
        waiting |= {self._left[i - count]: item for i, item in edits.items() if i >= count}
        if self._overwrite:
            self.path.unlink(missing_ok=True)
        self._waiting.start(waiting)
        if finished := {index: item for index, item in edits.items() if index < count}:
            self._revise(finished)
        self._started = True

    def write(self, result: Analysis) -> None:
        self._waiting.write(result)

    def close(self, complete: bool) -> None:
        self._waiting.close(complete)
        is_whole = _filled(self.path) and not _filled(self._waiting.path)
        if self._started and (is_whole or self._finish(complete)):
            self._waiting.path.unlink()

    def _new_results(self) -> Iterator[Analysis]:
        return (stored.result for stored in read_results(self._waiting.path) if stored.result)

    def _revise(self, edits: Edits) -> None:
        raise NotImplementedError

    def _finish(self, complete: bool) -> bool:
        """Whether the waiting results are now in the file."""
        raise NotImplementedError


class ParquetFile(WholeFile):
    format_ = "parquet"

    def written(self) -> Iterator[Stored]:
        self.close(True)
        self._started = False
        return read_results(self.path)

    def amend(self, amendments: Amendments) -> None:
        amend_parquet(self.path, amendments)

    def _revise(self, edits: Edits) -> None:
        revise_parquet(self.path, edits, (), self._run.columns)

    def _finish(self, complete: bool) -> bool:
        revise_parquet(self.path, {}, self._new_results(), self._run.columns)
        return True


class Workbook(WholeFile):
    """Written once, when the run is complete."""

    format_ = "xlsx"

    def check(self, edits: Edits, adds: bool) -> None:
        if self._finished and (edits or adds or self._left):
            raise InputError(
                f"{self.path} lacks some of these results, and adding to a workbook would lose "
                f"what you did in it. {_ADVICE}"
            )

    def written(self) -> Iterator[Stored]:
        return read_results(self.path) if self._finished else self._waiting.written()

    def amend(self, amendments: Amendments) -> None:
        if not self._finished:
            self._waiting.amend(amendments)
        elif any(each.keys["second_opinion"] for each in amendments.values()):
            raise InputError(
                f"{self.path} lacks some of these second opinions, and adding to a workbook would "
                f"lose what you did in it. The answers are kept. {_ADVICE}"
            )

    def _finish(self, complete: bool) -> bool:
        if complete:
            with replacing(self.path) as new:
                write_xlsx(map(flat, self._new_results()), self._run.columns, new)
        return complete


@contextmanager
def open_output(path: Path, format_: str, run: Run, overwrite: bool) -> Iterator[Output]:
    check_place(path)
    whole = {"parquet": ParquetFile, "xlsx": Workbook}.get(format_)
    if is_stream(path):
        if whole:
            raise InputError(f"{format_} needs a plain file, and {path} is none.")
        with path.open("wb") as stream:
            yield Stream(stream, Lines(format_, run.custom, run.metadata))
        return
    path = path.resolve() if path.is_symlink() else path  # all its names share one lock
    with alone(path):
        output = whole(path, run, overwrite) if whole else LinesFile(path, format_, run, overwrite)
        complete = False
        try:
            yield output
            complete = True
        finally:
            output.close(complete)


@contextmanager
def alone(path: Path) -> Iterator[None]:
    """The lock lies beside the file, as that is the one place that all its writers share."""
    lock = path.with_name(f".{path.name}{LOCK_ENDING}")
    try:
        held = FileLock(lock).acquire(timeout=0)
    except Timeout as error:
        raise InputError(f"Another memeapp is writing to {path}.") from error
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error
    with held:
        try:
            yield
        finally:
            with suppress(OSError):
                lock.unlink()


def _known(path: Path, run: Run) -> list[Known]:
    known = []
    try:
        for stored in read_results(path):
            row = stored.row
            bundles, options = json.loads(row["bundles"]), json.loads(row["options"])
            if options != run.options or not bundles.items() <= run.bundles.items():
                made = f"options {options}" if options != run.options else f"bundles {bundles}"
                raise InputError(f"{path} holds results made with other {made}.")
            place = stored.result.path if stored.result else row.get("path")
            if row["source"] and not place:
                raise InputError(
                    f"{path} does not say where its files are, as those of 1.0.0 and of standard "
                    "output do not."
                )
            provisional = NO_MULTILINGUAL in (row.get("notes") or "")
            known.append(Known(place or "", row.get("sha256"), row["status"] != "ok", provisional))
    except InputError as error:
        raise InputError(f"{error} {_ADVICE}") from error
    return known


def _not_resumable(path: Path, format_: str) -> InputError:
    return InputError(f"{path} exists, and is not a {format_} file that can be resumed. {_ADVICE}")


def _write_all(file: IO[bytes], text: str) -> None:
    left = text.encode()
    while left:  # a filling disk takes part of a line, and only then fails
        left = left[file.write(left) :]
    file.flush()


def _filled(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0
