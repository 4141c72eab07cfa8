"""The form in which a user corrects a meme's labels. They are kept in the browser until exported."""

import hashlib
from contextlib import suppress
from typing import Any

import gradio as gr
from fastapi import HTTPException

from memeapp import pages
from memeapp.adaptation.labels import write_labels
from memeapp.schema.results import Analysis, Choice, Verdict
from memeapp.schema.tasks import TASKS, Task
from memeapp.ui.events import Values, on
from memeapp.ui.identity import identity_of
from memeapp.ui.meme.screen import MemeScreen
from memeapp.ui.uploads import Uploads


class Corrections:
    def __init__(self, uploads: Uploads, screen: MemeScreen) -> None:
        self._uploads, self._screen, self._filled_from = uploads, screen, gr.State((None, None))
        # The secret guards nothing: it only has to stay the same between runs.
        self._kept = gr.BrowserState({}, storage_key="memeapp-corrections-1", secret="memeapp")
        with gr.Accordion("Correct the labels", open=False):
            with gr.Row():
                self._boxes: dict[Task, Any] = {
                    task: gr.Dropdown(list(task.values), label=task.title, min_width=110)
                    for task in TASKS.values()
                    if task.kind != "flag"
                }
            with gr.Row():
                self._boxes |= {
                    task: gr.Checkbox(label=task.title, min_width=140)
                    for task in TASKS.values()
                    if task.kind == "flag"
                }
            with gr.Row():
                self._own = gr.Textbox(
                    "", label="A label of your own", placeholder="spam", max_lines=1
                )
                self._applies = gr.Checkbox(label="It applies to this meme")
            with gr.Row():
                save, export, forget = (
                    gr.Button("Save labels", variant="primary"),
                    gr.Button("Export as CSV"),
                    gr.Button("Forget all"),
                )
            self._status, self._file = (
                gr.Markdown(),
                gr.File(label="For memeapp adapt", visible=False),
            )
        self.fields = [*self._boxes.values(), self._applies]
        on(
            [save.click],
            self._save,
            [*self.fields, self._own, self._kept, screen.component],
            [self._kept, self._status],
        )
        on(
            [screen.judged],
            self._refill,
            [screen.component, self._filled_from],
            [*self.fields, self._filled_from],
        )
        on([export.click], self._export, [self._kept], [self._file])
        forget.click(
            lambda kept: (kept, f"{pages.count_of(len(kept), 'meme')} labelled."),
            self._kept,
            [self._kept, self._status],
            js="(kept) => confirm('Forget every saved label?') ? {} : kept",
            api_visibility="private",
        )

    def filled(self, result: Analysis | None, before: Analysis | None) -> Values:
        """The model's answers, as a start. `before` is what the same meme was last filled from.

        Then only the answers that changed are sent, so a late update undoes nothing that the
        user has set meanwhile.
        """
        answers = self._answers(result)
        if before is None:
            return answers | {self._applies: False}
        earlier = self._answers(before)
        return {box: answer for box, answer in answers.items() if answer != earlier[box]}

    def _refill(self, values: Values, request: gr.Request) -> Values:
        state, result = values[self._screen.component], None
        with suppress(HTTPException):  # the screen says that the file is gone
            result = self._screen.shown(state, request).result
        file, before = values[self._filled_from]
        form = self.filled(result, before if file == state["file"] else None)
        return form | {self._filled_from: (state["file"], result)}

    def _answers(self, result: Analysis | None) -> Values:
        verdicts = result.verdicts if result else {}
        return {box: _answer(task, verdicts.get(task.name)) for task, box in self._boxes.items()}

    def _save(self, values: Values, request: gr.Request) -> Values:
        shown = self._screen.shown(values[self._screen.component], request)
        if not (shown.file and shown.result and shown.result.features):
            raise gr.Error("Open a picture first.", print_exception=False)
        file, caption = shown.file.name, shown.caption
        # Pasted pictures all have one name, so the key comes from the picture too.
        picture = shown.result.features.to_dict()["picture"]
        key = hashlib.sha256(ascii((file, picture)).encode()).hexdigest()[:16]
        cells: dict[str, Any] = {"file": file, "caption": caption}
        for task, box in self._boxes.items():
            cells[task.name] = int(bool(values[box])) if task.kind == "flag" else values[box] or ""
        cells |= {task.parent: 1 for task in self._boxes if task.parent and cells[task.name]}
        if (own := values[self._own].strip().lower()) and own not in cells:
            cells[own] = int(bool(values[self._applies]))
        kept = values[self._kept] or {}
        kept[key] = kept.get(key, {}) | cells
        return {
            self._kept: kept,
            self._status: f"Saved. {pages.count_of(len(kept), 'meme')} labelled.",
        }

    def _export(self, values: Values, request: gr.Request) -> Values:
        if not values[self._kept]:
            raise gr.Error("Save some labels first.", print_exception=False)
        path = self._uploads.new_path("labels.csv")
        write_labels(path, list(values[self._kept].values()))
        return {
            self._file: gr.File(
                self._uploads.grant(path, identity_of(request).visitor), visible=True
            )
        }


def _answer(task: Task, verdict: Verdict | None) -> str | bool | None:
    if isinstance(verdict, Choice):
        return verdict.label
    if task.kind == "flag":
        return bool(verdict and verdict.present)
    return str(verdict.level) if verdict else None
