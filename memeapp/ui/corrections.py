"""The form in which a user corrects a meme's labels. They are kept in the browser until exported."""

from collections.abc import Callable
from typing import Any

import gradio as gr

from memeapp.adaptation.labels import write_labels
from memeapp.schema.results import Analysis
from memeapp.schema.tasks import CLASSES, EMOTIONS, GRADED, MISOGYNY_TYPES
from memeapp.ui.events import Values, on
from memeapp.ui.uploads import Uploads, visitor_of

_FLAGS = ("motivation", "misogyny", *MISOGYNY_TYPES)


class Corrections:
    def __init__(
        self,
        uploads: Uploads,
        current: gr.State,
        describe: Callable[[Any], tuple[str, str, str] | None],
    ) -> None:
        """`describe` gives the current meme's key, file name and caption."""
        self._uploads, self._current, self._describe = uploads, current, describe
        # The secret guards nothing: it only has to stay the same between runs.
        self._kept = gr.BrowserState({}, storage_key="memeapp-corrections-1", secret="memeapp")
        with gr.Accordion("Correct the labels", open=False):
            with gr.Row():
                self._choices = {
                    task: gr.Dropdown(list(labels), label=task.capitalize(), min_width=110)
                    for task, labels in (
                        CLASSES | dict.fromkeys(GRADED, ("0", "1", "2", "3"))
                    ).items()
                }
            self._flags = gr.CheckboxGroup(list(_FLAGS), label="Present")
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
        self.fields = [*self._choices.values(), self._flags, self._applies]
        on(
            [save.click],
            self._save,
            [*self.fields, self._own, self._kept, current],
            [self._kept, self._status],
        )
        on([export.click], self._export, [self._kept], [self._file])
        forget.click(
            lambda kept: (kept, f"{len(kept)} memes labelled."),
            self._kept,
            [self._kept, self._status],
            js="(kept) => confirm('Forget every saved label?') ? {} : kept",
            api_visibility="private",
        )

    def filled(self, result: Analysis) -> Values:
        if not (result.sentiment and result.feeling and result.emotion and result.misogyny):
            return dict.fromkeys(self.fields)
        emotions = {task: getattr(result.emotion, task) for task in EMOTIONS}
        labels = {"sentiment": result.sentiment.label, "feeling": result.feeling.label}
        labels |= {task: str(emotions[task].level) for task in GRADED}
        flags = emotions | {"misogyny": result.misogyny} | result.misogyny.types
        present = [name for name in _FLAGS if flags[name].present]
        return {self._choices[task]: label for task, label in labels.items()} | {
            self._flags: present,
            self._applies: False,
        }

    def _save(self, values: Values) -> Values:
        if not (meme := self._describe(values[self._current])):
            raise gr.Error("Open a picture first.", print_exception=False)
        key, file, caption = meme
        present = set(values[self._flags] or ())
        present |= {"misogyny"} if present.intersection(MISOGYNY_TYPES) else set()
        cells = {"file": file, "caption": caption} | {
            task: values[box] or "" for task, box in self._choices.items()
        }
        cells |= {name: int(name in present) for name in _FLAGS}
        if (own := values[self._own].strip().lower()) and own not in cells:
            cells[own] = int(bool(values[self._applies]))
        kept = values[self._kept] or {}
        kept[key] = kept.get(key, {}) | cells
        return {self._kept: kept, self._status: f"Saved. {len(kept)} memes labelled."}

    def _export(self, values: Values, request: gr.Request) -> Values:
        if not values[self._kept]:
            raise gr.Error("Save some labels first.", print_exception=False)
        path = self._uploads.new_path("labels.csv")
        write_labels(path, list(values[self._kept].values()))
        return {
            self._file: gr.File(
                self._uploads.grant(path, visitor_of(dict(request.cookies))), visible=True
            )
        }
