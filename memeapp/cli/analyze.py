"""`memeapp analyze`."""

import os
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from hashlib import sha256
from itertools import chain, tee
from pathlib import Path
from typing import Any

from tqdm import tqdm

from memeapp.analyzer import Analyzer, large_model_of, pipeline_of
from memeapp.batch.captions import UNLIKE, CaptionTable
from memeapp.batch.chat_exports import ChatExports, folder_of_export
from memeapp.batch.formats import Lines, format_for, holds_results
from memeapp.batch.inputs import Inputs, Item, with_wildcards
from memeapp.batch.metadata import MetadataTable
from memeapp.batch.names import SIDE_ENDINGS
from memeapp.batch.output import Output, Run, Stream, alone, open_output
from memeapp.batch.resuming import Edits, Plan, distinct, plan_for
from memeapp.batch.runner import Batch
from memeapp.cli import say
from memeapp.cli.opinion_arguments import opinion_arguments
from memeapp.cli.opinions import Opinions
from memeapp.cli.paths import skipped_notes, with_stdin
from memeapp.collection import joining
from memeapp.collection.database import Database, is_database
from memeapp.pipeline.pipeline import Pipeline
from memeapp.schema.errors import InputError, MemeappError, UsageError
from memeapp.schema.results import Analysis


def run(options: Namespace) -> int:
    metadata = MetadataTable(options.metadata, options.dates) if options.metadata else None
    if _is_about_collection(options):
        return _complete(options, metadata)
    paths = _paths(options)
    format_ = format_for(options.output, options.format)
    captions = CaptionTable(options.captions) if options.captions else None
    is_named = metadata and metadata.is_chat_export
    exports = ChatExports((path, None) for path in paths if not is_named)
    tables = [table for table in (exports.table(), metadata) if table]
    if sum(t.has_posts for t in (captions, *tables) if t) + (options.post is not None) > 1:
        raise UsageError(
            "Give the posts in one way: by --post, in one table's post column, or by Telegram's export."
        )
    collects = format_ == "db" or bool(options.output and is_database(options.output))
    analyzer = Analyzer(**_arguments(options), **opinion_arguments(options))
    pipeline, opinions = pipeline_of(analyzer), Opinions(options, large_model_of(analyzer))
    stamp = pipeline.recorded_options | _caption_stamp(options, captions)
    if tables and options.output and not collects:  # a collection takes any number of tables
        stamp["metadata"] = _digest([row for table in tables for row in table.content])
    bundles = pipeline.possible_bundles(bool(paths), options.text is None)
    columns = {title: kind for table in tables for title, kind in table.types.items()}
    job = Run(bundles, stamp, pipeline.own_labels, columns or None)
    with closing(Batch(pipeline)) as batch, _output(options, format_, job, collects) as output:
        batch.inputs.ignored = _own_files(options, tables) | exports.files
        items = _items(options, paths, batch.inputs, captions, bool(output.known or tables))
        plan, posted = Plan(), list[Item]()
        if isinstance(items, list):
            posted = items
            for table in tables:
                posted = table.given_to(table.memes_among(posted))
            items = _for_collection(options.output, posted) if collects else posted
            opinions.note(items)
            follows = not captions and (collects or not tables)
            plan = plan_for(items, output.known, batch.inputs, follow_moves=follows)
            plan.done += not paths and any(not each.place for each in output.known)
            output.check(plan.edits, adds=bool(plan.todo) or not (paths or plan.done))
            items = batch.with_comparisons(plan.todo)
        # A collection gets its opinions after its metadata.
        is_followed = not collects and bool(paths or output.is_for_people)
        if paths:
            results = _results(options, pipeline, batch, opinions.noted(items), output.resumable)
        else:
            beside = pipeline.beside(options.post)
            result = None if plan.done else beside.analyze(None, options.text or "")
            results = iter([result] if result and is_followed else opinions.of_text(result))
        stamped = (replace(result, options=stamp) for result in results)
        total = len(items) if isinstance(items, list) else None
        with opinions.following(output, batch, total) if is_followed else nullcontext(output) as to:
            counts = _write(stamped, to, plan.edits, total)
    notes = [
        *skipped_notes(batch.inputs),
        *(n for t in (captions, *tables) if t for n in t.notes()),
    ]
    if tables and collects:
        with closing(Database(options.output)) as database:
            notes += joining.join_items(database, posted, lambda: pipeline)
    for note in notes:
        say(note)
    _summarise(counts, plan, batch)
    opinions.finish(options.output if collects else None)
    return int(bool(counts["failed"] or plan.failed or plan.unreadable))


def _is_about_collection(options: Namespace) -> bool:
    """Whether it has no memes of its own, and is about those that the output has."""
    if options.paths or not (options.output and is_database(options.output)):
        return False
    has_words = options.text is not None or options.post is not None
    return bool(options.metadata or (options.second_opinion and not (has_words or _is_piped())))


def _complete(options: Namespace, table: MetadataTable | None) -> int:
    """Adds a table's columns, and then second opinions, to the memes that the collection has."""
    if options.captions or options.text is not None or options.post is not None:
        raise UsageError("--captions, --text and --post need pictures to analyse.")
    analyzer = Analyzer(
        device=options.device, offline=options.offline, **opinion_arguments(options)
    )
    opinions = Opinions(options, large_model_of(analyzer))
    if table:
        with alone(options.output.resolve()), closing(Database(options.output)) as database:
            for note in joining.join_table(database, table, lambda: pipeline_of(analyzer)):
                say(note)
    opinions.about_all(options.output)
    return 0


def _is_piped() -> bool:
    return not sys.stdin.isatty() and bool(sys.stdin.buffer.peek(1))  # type: ignore[union-attr]


def _for_collection(path: Path, items: list[Item]) -> list[Item]:
    """Their metadata is joined after the run, to those that were done before as well."""
    with closing(Database(path)) as database:
        return joining.with_stored_posts(database, (replace(i, metadata=None) for i in items))


def _arguments(options: Namespace) -> dict[str, Any]:
    names = ("only", "method", "ocr", "ocr_languages", "device", "offline")
    return {name: getattr(options, name) for name in names} | {
        "thresholds": dict(options.threshold)
    }


def _paths(options: Namespace) -> list[str]:
    has_words = options.text is not None or options.post is not None
    paths = list(map(folder_of_export, with_wildcards(options.paths)))
    if not (paths or has_words) and _is_piped():
        paths = ["-"]
    if not (paths or has_words or options.metadata):
        raise UsageError("Give a picture, a folder, a ZIP archive or --text.")
    if options.metadata and not paths:
        raise UsageError("--metadata needs pictures, or -o with a collection that has them.")
    if options.ray == "":
        raise UsageError('--ray needs an address, "auto" or "local".')
    if options.text is not None and options.captions:
        raise UsageError("Give --text or --captions, not both.")
    for table in filter(None, (options.captions, options.metadata)):
        _check_not_output(table, options.output)
    for path in () if _holds_results(options.output) else paths:
        _check_not_output(path, options.output)
    return paths


def _holds_results(path: Path | None) -> bool:
    return bool(path and path.is_file() and (is_database(path) or holds_results(path)))


def _own_files(options: Namespace, tables: list[MetadataTable]) -> set[str]:
    """The run's tables and results, which `*` or `find` lists among the pictures."""
    files = [*filter(None, (options.captions, options.policy)), *(table.path for table in tables)]
    if output := options.output:
        is_ours = _holds_results(output) or not output.exists()
        files += [output] if is_ours else []
        files += [f"{os.path.realpath(output)}{ending}" for ending in SIDE_ENDINGS]
    return set(map(os.path.realpath, files))


def _check_not_output(given: str | Path, output: Path | None) -> None:
    if output and output.is_file() and os.path.exists(given) and output.samefile(given):
        raise UsageError(f"The results would overwrite the input {given}. Give -o another file.")


def _items(
    options: Namespace,
    paths: list[str],
    inputs: Inputs,
    captions: CaptionTable | None,
    needs_all: bool,
) -> Iterable[Item]:
    """A list, unless paths that come on stdin can be analysed as they come."""
    found = distinct(inputs.expand(with_stdin(paths)))
    items = (replace(item, text=options.text, post=options.post) for item in found)
    if "-" in paths and not (options.ray or captions or needs_all or options.overwrite):
        return items
    listed = list(items)
    if paths and not listed:
        for note in skipped_notes(inputs):
            say(note)
        raise InputError(f"Found no pictures there ({inputs.skipped} other files).")
    for item in listed if options.overwrite else ():
        _check_not_output(item.path, options.output)
    return captions.given_to(listed) if captions else listed


def _caption_stamp(options: Namespace, captions: CaptionTable | None) -> dict[str, str]:
    """Makes a run with other given words count as another run."""
    given: dict[str, object] = {"captions": captions.content} if captions else {}
    if options.output:
        words = {"captions": options.text, "post": options.post}
        given |= {name: text for name, text in words.items() if text is not None}
    return {name: _digest(what) for name, what in given.items()}


def _digest(given: object) -> str:
    return sha256(ascii(given).encode()).hexdigest()[:12]


def _output(
    options: Namespace, format_: str, run: Run, collects: bool
) -> AbstractContextManager[Output]:
    if collects:
        from memeapp.collection.output import open_collection_output

        return open_collection_output(options.output, run, options.overwrite)
    if options.output:
        return open_output(options.output, format_, run, options.overwrite)
    return nullcontext(Stream(sys.stdout.buffer, Lines(format_, run.custom, run.metadata)))


def _results(
    options: Namespace, pipeline: Pipeline, batch: Batch, items: Iterable[Item], placed: bool
) -> Iterator[Analysis]:
    items, again = tee(items)
    if options.ray:
        from memeapp.batch.cluster import run_on_ray

        results = run_on_ray(options.ray, list(items), _arguments(options), pipeline.bundles())
    else:
        results = batch.run(items)
    for result, item in zip(results, again, strict=True):
        yield replace(result, path=item.place if placed else None, metadata=item.metadata)


def _write(
    results: Iterator[Analysis], output: Output, edits: Edits, total: int | None
) -> Counter[str]:
    counts, interval = Counter[str](), 0.2 if sys.stderr.isatty() else 10
    hidden = total is not None and total < 2
    with tqdm(
        total=total, unit=" memes", disable=hidden, mininterval=interval, smoothing=0.05
    ) as bar:
        try:
            first = _first(results, output)
            output.start(edits)
            for result in chain(first, results):
                output.write(result)
                counts["analysed"] += 1
                counts["failed"] += result.status != "ok"
                counts["unlike"] += any(note.startswith(UNLIKE) for note in result.notes)
                bar.update()
        except BrokenPipeError:
            raise
        except OSError as error:
            raise MemeappError(
                f"Could not write: {error}. Once that is fixed, the same command resumes."
            ) from error
    return counts


def _first(results: Iterator[Analysis], output: Output) -> list[Analysis]:
    """Enough results to show that the run works, before any earlier ones are erased."""
    first = []
    for result in results:
        first.append(result)
        if result.status == "ok" or not output.replaces:
            return first
    if output.replaces and first:
        raise InputError(
            f"Nothing could be analysed, so the earlier results stay. {first[0].source or 'The text'}: "
            f"{first[0].error}"
        )
    return first


def _summarise(counts: Counter[str], plan: Plan, batch: Batch) -> None:
    for item in plan.unreadable:
        say(f"{item.source} cannot be read now, and keeps its earlier result.")
    if counts["unlike"]:
        say(
            f"{UNLIKE} in {counts['unlike']:,} of {counts['analysed']:,}, and only the given one was "
            'judged. Text that was posted beside a meme belongs in --post, or a column called "post".'
        )
    parts = {
        "changed since the last run": plan.changed,
        "already done": plan.done,
        "of those moved or renamed": plan.moved,
        "identical to another": batch.repeats,
        "failed": counts["failed"] + plan.failed,
        "skipped (not pictures)": batch.inputs.skipped,
    }
    if counts["analysed"] != 1 or plan.done or plan.changed or batch.inputs.skipped:
        others = (f"{count:,} {what}" for what, count in parts.items() if count)
        say(", ".join([f"{counts['analysed']:,} analysed", *others]) + ".")
