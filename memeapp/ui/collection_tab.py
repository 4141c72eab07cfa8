"""Many memes: analyse them or open earlier results, then chart, search and review them."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import gradio as gr

from memeapp import pages
from memeapp.batch.formats import Lines, read_results
from memeapp.batch.inputs import Item
from memeapp.batch.runner import Batch
from memeapp.collection.findings import Findings
from memeapp.pipeline.pipeline import Pipeline
from memeapp.runtime.workers import in_order
from memeapp.schema.errors import InputError
from memeapp.schema.results import Analysis
from memeapp.ui.browsing import PAGE, OpenCollection, Query, Visit, filters, uploaded_items
from memeapp.ui.events import Values, clickable, on, shown_errors
from memeapp.ui.identity import identity_of
from memeapp.ui.meme.screen import MemeScreen
from memeapp.ui.uploads import Uploads

Thing = TypeVar("Thing")
MAX_SHARED_MEMES = 20_000
_RESULT_FILES = (".jsonl", ".json", ".csv", ".parquet")
_FOCUS = {
    "like": "most like the one you chose",
    "copies": "near-duplicates",
    "group": "of one template",
}


class CollectionTab:
    def __init__(
        self, pipeline: Pipeline, uploads: Uploads, meme: MemeScreen, tabs: gr.Tabs
    ) -> None:
        self._pipeline, self._uploads, self._meme, self._tabs = pipeline, uploads, meme, tabs
        # All visitors' batches take turns at these, one meme at a time. Single memes need none.
        self._turns = threading.Semaphore(pipeline.workers)
        self._visit = gr.State(Visit(), delete_callback=lambda visit: visit.stop.set())
        with gr.Row(equal_height=True):
            self._files = gr.File(
                label="Pictures, ZIP archives, or an earlier result file",
                file_count="multiple",
                height=150,
                scale=3,
                elem_id="collection-files",
            )
            with gr.Column(scale=2):
                self._path = gr.Textbox(
                    "",
                    label="Or a folder, ZIP or result file on this machine",
                    max_lines=1,
                    visible=not uploads.shared,
                )
                with gr.Row():
                    start, cancel = gr.Button("Analyse", variant="primary"), gr.Button("Cancel")
        self._status = gr.HTML(elem_id="collection-status")
        with gr.Column(visible=False) as self._body:
            self._overview = gr.HTML(elem_id="overview")
            with gr.Tabs() as self._views:
                with gr.Tab("Review queue", id="queue"):
                    steps = self._queue()
                with gr.Tab("Templates"):
                    self._templates = clickable(elem_id="templates")
            with gr.Row():
                exports = {
                    name: gr.Button(f"Download {title}")
                    for name, title in (("csv", "CSV"), ("jsonl", "JSON Lines"))
                }
            self._download = gr.File(label="Download", visible=False, elem_id="download")

        asked, gallery = [self._visit, *self._controls], [self._gallery, self._count]
        loaded = [
            self._status,
            self._body,
            self._overview,
            self._templates,
            self._controls[2],
            self._download,
        ]
        run = on(
            [start.click, self._path.submit],
            self._run,
            [self._visit, self._files, self._path, meme.component],
            loaded,
            concurrency_limit=20,
            trigger_mode="once",
        )
        restart = partial(self._turn, None)
        run.success(restart, set(asked), gallery, api_visibility="private", show_progress="hidden")
        on([control.change for control in self._controls], restart, asked, gallery)
        on([cancel.click], lambda values: values[self._visit].stop.set(), [self._visit], [])
        for button, step in steps.items():
            on([button.click], partial(self._turn, step), asked, gallery)
        on(
            [self._gallery.click, self._templates.click],
            self._clicked,
            [*asked, meme.component],
            [*gallery, self._views, tabs, meme.component],
        )
        for name, button in exports.items():
            on([button.click], self._exporter(name), [self._visit], [self._download])

    def _queue(self) -> dict[gr.Button, int]:
        with gr.Row():
            self._controls: list[Any] = [  # in the order of Query's fields
                gr.Textbox("", label="Search words", max_lines=1),
                gr.Dropdown(filters(), label="Show", min_width=120),
                gr.Dropdown([], label="Sort by"),
                gr.Slider(0, 1, 0, step=0.05, label="Least score"),
                gr.Checkbox(label="Lowest first", min_width=120),
                gr.Checkbox(True, label="Group near-duplicates"),
            ]
        self._count, self._gallery = gr.Markdown(elem_id="count"), clickable(elem_id="gallery")
        with gr.Row():
            return {
                gr.Button(label, size="sm"): step
                for label, step in (("Previous", -1), ("Back to all", 0), ("Next", 1))
            }

    def _run(self, values: Values, request: gr.Request) -> Iterator[Values]:
        visit: Visit = values[self._visit]
        visit.stop.clear()
        typed = "" if self._uploads.shared else values[self._path].strip().strip('"')
        paths = [str(Path(typed).expanduser())] if typed else values[self._files] or []
        earlier = [Path(path) for path in paths if path.lower().endswith(_RESULT_FILES)]
        with (
            shown_errors(),
            closing(Batch(self._meme.pipeline(values[self._meme.component], request))) as batch,
        ):
            others = [path for path in paths if Path(path) not in earlier]
            items = list(
                batch.inputs.expand(others) if typed else uploaded_items(others, batch.inputs)
            )
            if len(earlier) > 1 or not (items or earlier):
                raise InputError("Add pictures, a ZIP archive with pictures, or one result file.")
            path = earlier[0] if earlier else self._uploads.new_path("results.jsonl")
            if not earlier:
                yield from self._analysed(batch, items, path, visit)
            yield {self._status: pages.render("meme", "message", "Grouping…")}
            results = self._limited(read_results(path, path.name))
            findings = Findings(results, self._pipeline.store.get("templates"))
        visit.open = OpenCollection(
            findings, path, {item.source: item for item in items}, not self._uploads.shared
        )
        visit.focus = None
        groups, scores = findings.groups(2 * PAGE), findings.scores
        cards = pages.cards(findings, [group.key for group in groups], visit.open.thumbnail)
        remarks = (
            [f"Cancelled after {len(findings.table):,} of {len(items):,}."]
            if visit.stop.is_set()
            else []
        )
        remarks += (
            [f"Skipped {batch.inputs.skipped:,} files that are not pictures."]
            if batch.inputs.skipped
            else []
        )
        yield {
            self._status: " ".join(remarks),
            self._body: gr.Column(visible=True),
            self._overview: pages.render("collection", "overview", findings),
            self._templates: pages.render("collection", "templates", groups, cards, True),
            self._controls[2]: gr.Dropdown(
                [(name.removesuffix("_score").replace("_", ": "), name) for name in scores],
                value=next(
                    (name for name in ("risk", "misogyny_score", *scores) if name in scores), None
                ),
            ),
            self._download: gr.File(visible=False),
        }

    def _limited(self, things: Iterable[Thing]) -> Iterator[Thing]:
        for count, thing in enumerate(things):
            if self._uploads.shared and count == MAX_SHARED_MEMES:
                raise InputError(f"This server takes up to {MAX_SHARED_MEMES:,} memes at a time.")
            yield thing

    def _analysed(
        self, batch: Batch, items: list[Item], path: Path, visit: Visit
    ) -> Iterator[Values]:
        def in_turn(item: Item) -> Analysis:
            with self._turns:
                return batch.analyze(item)

        items, lines, told = list(self._limited(items)), Lines("jsonl"), 0.0
        with path.open("w", encoding="utf-8") as file:
            for done, result in enumerate(in_order(in_turn, items, self._pipeline.workers), 1):
                file.write(lines.line(result))
                if visit.stop.is_set():
                    return
                if time.monotonic() > told + 0.4:
                    told = time.monotonic()
                    yield {
                        self._status: pages.render(
                            "meme",
                            "bar",
                            f"{done:,} of {len(items):,}",
                            done / len(items),
                            f"{done / len(items):.0%}",
                        )
                    }

    def _turn(self, step: int | None, values: Values) -> Values:
        """A step of None starts the list again, and 0 also ends "more like this" and its kin."""
        visit: Visit = values[self._visit]
        if visit.open is None:
            return {self._count: ""}
        visit.focus = None if step == 0 else visit.focus
        query = Query(*(values[control] for control in self._controls))
        found = visit.open.matching(query, visit.focus)
        last = max(1, math.ceil(len(found) / PAGE))
        visit.page = min(max(visit.page + step, 0), last - 1) if step else 0
        cards = pages.cards(
            visit.open.findings, found[visit.page * PAGE :][:PAGE].tolist(), visit.open.thumbnail
        )
        count = pages.count_of(len(found), "meme")
        focus = f", {_FOCUS[visit.focus[0]]}" if visit.focus else ""
        return {
            self._gallery: pages.render("collection", "gallery", cards, query.score, True),
            self._count: f"{count}{focus}. Page {visit.page + 1:,} of {last:,}.",
        }

    def _clicked(self, values: Values, event: gr.EventData, request: gr.Request) -> Values:
        visit: Visit = values[self._visit]
        kind, index = next(
            (kind, int(getattr(event, kind))) for kind in ("open", *_FOCUS) if hasattr(event, kind)
        )
        if kind != "open" or visit.open is None:
            visit.focus = (kind, index)
            return self._turn(None, values) | {self._views: gr.Tabs(selected="queue")}
        result, text = visit.open.findings.result(index), visit.open.findings.table.text[index]
        screen = self._meme.component
        opened = self._meme.opening(values[screen], request, visit.open.item(index), result, text)
        return {screen: opened, self._tabs: gr.Tabs(selected="meme")}

    def _exporter(self, name: str) -> Callable[[Values, gr.Request], Values]:
        def export(values: Values, request: gr.Request) -> Values:
            opened: OpenCollection = values[self._visit].open
            path, lines = (
                self._uploads.new_path(f"results.{name}"),
                Lines(name, opened.findings.custom),
            )
            with shown_errors(), path.open("w", encoding="utf-8", newline="") as file:
                file.write(lines.header())
                for stored in read_results(opened.path, opened.path.name):
                    if stored.result is None and name == "jsonl":
                        raise InputError(
                            "These results came from a CSV, which lacks much that JSON Lines has."
                        )
                    file.write(
                        lines.line(stored.result) if stored.result else lines.flat_line(stored.row)
                    )
            return {
                self._download: gr.File(
                    self._uploads.grant(path, identity_of(request).visitor), visible=True
                )
            }

        return export
