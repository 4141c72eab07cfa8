"""Carries out one of the app's jobs: imports results, analyses pictures, and joins tables."""

import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from memeapp.batch.chat_exports import ChatExports
from memeapp.batch.formats import holds_results
from memeapp.batch.inputs import Inputs, Item
from memeapp.batch.metadata import MetadataTable
from memeapp.batch.output import Run, alone
from memeapp.batch.resuming import distinct, plan_for
from memeapp.batch.runner import Batch
from memeapp.batch.telegram import NAME
from memeapp.collection import joining
from memeapp.collection.collection import Collection
from memeapp.collection.database import CollectionError
from memeapp.collection.groups import Grouper
from memeapp.collection.importing import holds_collection, import_file
from memeapp.collection.memes import Meme
from memeapp.collection.output import CollectionOutput
from memeapp.collection.pictures import has_shape
from memeapp.collection.words import file_name
from memeapp.media.decoding import decode
from memeapp.pipeline.pipeline import Pipeline
from memeapp.runtime.workers import in_order
from memeapp.schema.errors import InputError
from memeapp.schema.results import Analysis

MAX_SHARED_MEMES = 20_000  # of one job, on a shared server
_DATA_FILES = tuple(".jsonl .ndjson .json .csv .tsv .xlsx .xls .ods .parquet .db".split())
_NAMED = 10  # skipped files
_DATES_OPTION = re.compile("with --dates .*")
Tables = Sequence[tuple[MetadataTable, str]]  # each with its name


class Cancelled(Exception):
    pass


@dataclass
class Progress:
    stage: str = "Waiting"
    done: int = 0
    total: int | None = None
    problem: str | None = None  # why it stopped
    stop: threading.Event = field(default_factory=threading.Event)

    def begin(self, stage: str, total: int | None = None) -> None:
        self.stage, self.done, self.total = stage, 0, total

    def advance(self, count: int = 1) -> None:
        self.done += count
        if self.stop.is_set():
            raise Cancelled


class Adding:
    """Done again after a kill or a cancel, it repeats no analysis and adds nothing twice."""

    def __init__(
        self, collection: Collection, pipeline: Pipeline, progress: Progress, trusted: bool
    ) -> None:
        """A job that is not `trusted` is a visitor's: it is limited, and names no local path."""
        self._collection, self._pipeline, self._progress = collection, pipeline, progress
        self._trusted, self._remarks = trusted, list[str]()
        self._placed: set[int] = set()  # imported memes whose picture this job has found

    def run(
        self,
        inputs: Sequence[tuple[str, str | None]],
        turns: threading.Semaphore,
        dates: str | None = None,
    ) -> list[str]:
        """Each input is a path, and an upload's name. Returns what to tell the user."""
        data = [
            (Path(p), name or p) for p, name in inputs if (name or p).lower().endswith(_DATA_FILES)
        ]
        results = [each for each in data if holds_collection(*each) or holds_results(each[0])]
        others = [each for each in inputs if not (each[1] or each[0]).lower().endswith(_DATA_FILES)]
        others = sorted(set(others), key=lambda each: each[1] or each[0])
        with (
            alone(Path(self._collection.database.path or "")),
            closing(Batch(self._pipeline)) as batch,
        ):
            for path, name in results:
                self._import(path, name)
            exports = ChatExports(others)
            batch.inputs.ignored = exports.files
            items, tables = self._items(others, batch.inputs), []
            for path, name in (each for each in data if each not in results):
                with self._remarking(path, name):
                    tables.append((MetadataTable(path, dates), name))
            with self._remarking(Path(NAME), NAME):
                if exported := exports.table():
                    tables.insert(0, (exported, str(exported.path)))
            for table, _ in tables:
                items = table.memes_among(items)
            if results:
                self._progress.begin("Matching pictures to results", len(items))
                items = [item for item in items if not self._attached(item, batch.inputs)]
                if self._placed:
                    self._remarks.append(f"Pictures matched to results: {len(self._placed):,}.")
            self._progress.begin("Finding reposts")
            Grouper(self._collection.database).catch_up(self._progress.advance)
            if items and not results:
                self._analyse_posted(items, tables, batch, turns)
            else:
                self._analyse_posted(items, [], batch, turns)
                self._join(tables)
            self._collection.corrections.link()
        return self._remarks or ["Found no pictures there."]

    @contextmanager
    def _remarking(self, path: Path, name: str) -> Iterator[list[str]]:
        """A file's notes and errors become remarks, in which it has the name that its user knows."""
        notes: list[str] = []
        try:
            yield notes
        except (InputError, CollectionError) as error:
            notes.append(
                _DATES_OPTION.sub("under Dates in the form, and add it again.", str(error))
            )
        self._remarks += (
            n.replace(str(path), name).replace(path.name, file_name(name)) for n in notes
        )

    def _analyse_posted(
        self, items: list[Item], tables: Tables, batch: Batch, turns: threading.Semaphore
    ) -> None:
        """Tables that come with pictures are about those pictures alone."""
        database, posted = self._collection.database, []
        for table, name in tables:
            with self._remarking(table.path, name) as notes:
                posted.append(items := table.given_to(items))
                notes += table.notes()
        if items:
            self._analyse(joining.with_stored_posts(database, items), batch, turns)
        for each in posted:
            self._progress.begin("Joining the table of posts")
            self._remarks += joining.join_items(
                database, each, lambda: self._pipeline, self._progress.advance
            )

    def _join(self, tables: Tables) -> None:
        for table, name in tables:
            self._progress.begin(f"Joining {name}")
            with self._remarking(table.path, name) as notes:
                notes += joining.join_table(
                    self._collection.database, table, lambda: self._pipeline, self._progress.advance
                )

    def _import(self, path: Path, name: str) -> None:
        def advance(count: int) -> None:
            self._progress.advance(count)
            self._check_limit(self._progress.done)

        before = len(self._collection)
        self._progress.begin(f"Reading {name}")
        with self._remarking(path, name):
            import_file(self._collection.database, path, name, self._trusted, advance)
        if self._progress.done:
            self._remarks.append(f"Imported from {name}: {len(self._collection) - before:,} new.")

    def _items(self, inputs: Sequence[tuple[str, str | None]], reader: Inputs) -> list[Item]:
        def named() -> Iterator[Item]:
            """An upload is called what its visitor calls it, without the server's folders."""
            for path, name in inputs:
                earlier = reader.skipped
                for item in reader.expand([path], named=name is None):
                    self._progress.advance()
                    self._check_limit(self._progress.done)
                    yield replace(item, source=(name or path) + item.source.removeprefix(path))
                skipped.extend(
                    (name or path) + s.removeprefix(path) for s in reader.skipped_sources[earlier:]
                )

        self._progress.begin("Listing the files")
        skipped: list[str] = []
        try:
            items = list(distinct(named()))
        except InputError as error:
            self._remarks.append(f"{error} No picture was added.")
            return []
        if skipped:
            more = f" and {len(skipped) - _NAMED:,} more" if skipped[_NAMED:] else ""
            self._remarks.append(f"Skipped, as not pictures: {', '.join(skipped[:_NAMED])}{more}.")
        return items

    def _check_limit(self, count: int) -> None:
        if not self._trusted and count > MAX_SHARED_MEMES:
            raise InputError(f"This server takes up to {MAX_SHARED_MEMES:,} memes at a time.")

    def _attached(self, item: Item, reader: Inputs) -> bool:
        """Whether it is the picture of imported results, which then know where it is."""
        self._progress.advance()
        memes = self._collection.memes
        if not (named := memes.named(file_name(item.source))):
            return False
        with suppress(InputError):
            content, sha256 = reader.meme(item)
            fitting = [meme for meme in named if meme.result.sha256 == sha256]
            older = [meme for meme in named if not meme.result.sha256]
            if not fitting and older:
                picture = decode(content)[0]
                older = [m for m in older if has_shape(m.result, picture.width, picture.height)]
                fitting = [meme for meme in older if _has_path(meme, item)] if older[1:] else older
                fitting = [] if fitting[1:] else fitting
            if free := [m for m in fitting if m.place == item.place or m.id not in self._placed]:
                memes.move(free[0].id, item.place)
                self._placed.add(free[0].id)
                return True
        return False

    def _analyse(self, items: list[Item], batch: Batch, turns: threading.Semaphore) -> None:
        def analyze(item: Item) -> Analysis:
            with turns:
                return replace(batch.analyze(item), path=item.place)

        pipeline, database = self._pipeline, self._collection.database
        run = Run(pipeline.possible_bundles(), pipeline.recorded_options, pipeline.own_labels)
        output = CollectionOutput(database, run, any_options=True, private=not self._trusted)
        self._progress.begin("Looking for what is done already")
        plan = plan_for(items, output.known, batch.inputs, follow_moves=True)
        self._progress.begin("Analysing", len(items))
        self._progress.advance(len(items) - len(plan.todo))
        failed = plan.failed
        try:
            output.start(plan.edits)
            with closing(in_order(analyze, plan.todo, pipeline.workers)) as results:
                for result in results:
                    output.write(result)
                    failed += result.status != "ok"
                    self._progress.advance()
        finally:
            output.close(True)
        counts = {"analysed": len(plan.todo), "already done": plan.done, "failed": failed}
        counts["unreadable now"] = len(plan.unreadable)
        self._remarks.insert(0, ", ".join(f"{n:,} {what}" for what, n in counts.items() if n) + ".")


def _has_path(meme: Meme, item: Item) -> bool:
    """Whether the picture's folder is the result's too."""
    ours, theirs = (
        path.replace("\\", "/").split("/") for path in (meme.result.source or "", item.source)
    )
    return ours[-2:] == theirs[-2:]
