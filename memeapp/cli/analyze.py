"""`memeapp analyze`."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from hashlib import sha256
from typing import Any

from tqdm import tqdm

from memeapp.analyzer import Analyzer, pipeline_of
from memeapp.batch.formats import Lines
from memeapp.batch.inputs import Item
from memeapp.batch.matching import RowIndex
from memeapp.batch.output import Output, Run, identity, open_output
from memeapp.batch.runner import Batch
from memeapp.batch.tables import TEXT_COLUMNS, read_table
from memeapp.cli import say
from memeapp.schema.errors import InputError, MemeappError, UsageError
from memeapp.schema.results import Analysis

_ENDINGS = {".csv": "csv", ".parquet": "parquet", ".txt": "table"}


def run(options: Namespace) -> int:
    paths = _paths(options)
    captions = _captions(options)
    arguments = {
        name: getattr(options, name)
        for name in ("only", "method", "ocr", "ocr_languages", "device", "offline")
    }
    arguments["thresholds"] = dict(options.threshold)
    pipeline = pipeline_of(Analyzer(**arguments))
    bundles = pipeline.bundles(bool(paths), options.text is None)
    stamp = pipeline.recorded_options | _caption_stamp(options)
    with closing(Batch(pipeline)) as batch:
        items: Iterable[Item] = _captioned(
            batch.inputs.expand(_with_stdin(paths)), options.text, captions
        )
        if "-" not in paths or options.ray:
            items = list(items)
            if paths and not items:
                raise InputError(f"Found no pictures there ({batch.inputs.skipped} other files).")
        with _output(options, Run(bundles, stamp, pipeline.own_labels)) as output:
            earlier = len(output.done)
            pending = _new(items, output.done)
            items = list(pending) if isinstance(items, list) else pending
            total = len(items) if isinstance(items, list) else None
            results: Iterable[Analysis]
            if not paths:
                results = [] if earlier else [pipeline.analyze(None, options.text)]
            elif options.ray:
                from memeapp.batch.cluster import run_on_ray

                results = run_on_ray(options.ray, list(items), arguments, pipeline.bundles())
            else:
                results = batch.run(items)
            count = _write(results, output, stamp, total, shown=bool(paths) and total != 1)
        if total is None or total + earlier + batch.inputs.skipped > 1:
            parts = {
                "already done": earlier,
                "identical to another": batch.repeats,
                "failed": output.failed,
                "skipped (not pictures)": batch.inputs.skipped,
            }
            say(
                ", ".join(
                    [f"{count:,} analysed", *(f"{n:,} {what}" for what, n in parts.items() if n)]
                )
                + "."
            )
    for row in captions.unmatched.values() if captions else ():
        say(f'{options.captions}, line {row.line}: no picture matches "{row.file}".')
    return int(output.failed > 0)


def _paths(options: Namespace) -> list[str]:
    paths = options.paths or (["-"] if options.text is None and not sys.stdin.isatty() else [])
    if paths == ["-"] and not options.paths and not sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        paths = []
    if not paths and options.text is None:
        raise UsageError("Give a picture, a folder, a ZIP archive or --text.")
    if options.ray == "":
        raise UsageError('--ray needs an address, "auto" or "local".')
    if options.text is not None and options.captions:
        raise UsageError("Give --text or --captions, not both.")
    if options.format == "parquet" and not options.output:
        raise UsageError("Parquet needs a file: add -o FILE.")
    return list(paths)


def _with_stdin(paths: list[str]) -> Iterator[str]:
    for path in paths:
        if path == "-":
            lines = (
                os.fsdecode(line).removeprefix("\ufeff").rstrip("\r\n") for line in sys.stdin.buffer
            )
            yield from filter(str.strip, lines)
        else:
            yield path


def _captions(options: Namespace) -> RowIndex | None:
    if not options.captions:
        return None
    rows = read_table(options.captions)
    if rows and rows[0].first(TEXT_COLUMNS) is None:
        raise InputError(
            f"{options.captions} has no caption column. Call it one of: {', '.join(TEXT_COLUMNS)}."
        )
    # Other columns may differ between two rows for one picture without making them disagree.
    return RowIndex(
        (replace(row, cells={"text": row.first(TEXT_COLUMNS) or ""}) for row in rows),
        options.captions,
    )


def _caption_stamp(options: Namespace) -> dict[str, str]:
    """Makes a run with other given captions count as another run."""
    if options.captions:
        given = sorted(
            (row.file, row.first(TEXT_COLUMNS) or "") for row in read_table(options.captions)
        )
    elif options.text is not None and options.output:
        given = options.text
    else:
        return {}
    return {"captions": sha256(ascii(given).encode()).hexdigest()[:12]}


def _captioned(
    items: Iterable[Item], text: str | None, captions: RowIndex | None
) -> Iterator[Item]:
    items = list(items) if captions else items
    rows = captions.match(item.source for item in items) if captions else {}
    for item in items:
        row = rows.get(item.source)
        yield replace(item, text=row.cells["text"] or None if row else text)


def _new(items: Iterable[Item], done: set[str]) -> Iterator[Item]:
    for item in items:
        if (key := identity(item.source)) not in done:
            done.add(key)
            yield item


def _output(options: Namespace, run: Run) -> AbstractContextManager[Output]:
    if options.output:
        format_ = options.format or _ENDINGS.get(options.output.suffix.lower(), "jsonl")
        return open_output(options.output, format_, run, options.overwrite)
    lines = Lines(options.format or "table", run.custom)
    sys.stdout.buffer.write(lines.header().encode())
    return nullcontext(Output(sys.stdout.buffer, lines))


def _write(
    results: Iterable[Analysis],
    output: Output,
    stamp: dict[str, Any],
    total: int | None,
    shown: bool,
) -> int:
    count = 0
    interval = 0.2 if sys.stderr.isatty() else 10
    with tqdm(
        total=total, unit=" memes", disable=not shown, mininterval=interval, smoothing=0.05
    ) as bar:
        on_screen = output.file.isatty()
        try:
            for count, result in enumerate(results, 1):  # noqa: B007 (the last count is wanted)
                with bar.external_write_mode() if on_screen else nullcontext():
                    output.write(replace(result, options=stamp))
                bar.update()
        except BrokenPipeError:
            raise
        except OSError as error:
            raise MemeappError(
                f"Could not write: {error}. Once that is fixed, the same command resumes."
            ) from error
    return count
