"""One meme: one input and one caption, which serve the four verdict tabs."""

import hashlib
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr
from markupsafe import Markup

from memeapp import pages
from memeapp.batch.inputs import Item, read_item
from memeapp.explanation import explain
from memeapp.faces.keypoints import REPRESENTATIONS
from memeapp.media.decoding import decode
from memeapp.pipeline.pipeline import Pipeline
from memeapp.pipeline.registry import named_methods
from memeapp.schema.errors import InputError
from memeapp.schema.options import OCR_ENGINES
from memeapp.schema.results import Analysis
from memeapp.schema.tasks import flags_of
from memeapp.ui.corrections import Corrections
from memeapp.ui.drawing import drawing
from memeapp.ui.events import Values, clickable, on, shown_errors
from memeapp.ui.identity import identity_of
from memeapp.ui.uploads import Uploads
from memeapp.verdicts.rules import FlagRule

_EXAMPLES = {path.stem: path for path in sorted((Path(__file__).parent / "examples").glob("*.jpg"))}
_TABS = {
    "sentiment": "Sentiment",
    "emotion": "Emotion type",
    "misogyny": "Misogyny",
    "faces": "Face keypoints",
}
_WELCOME = "Add a picture, pick an example, or type a caption."
_BROWSER_FORMATS = (b"\xff\xd8", b"GIF8", b"RIFF", b"\x89PNG")
_PREVIEW = 1000


@dataclass(frozen=True)
class Meme:
    """What a visitor has open."""

    item: Item | None = None
    result: Analysis | None = None
    preview: Markup | None = None

    @property
    def identity(self) -> tuple[object, ...]:
        """A stored result whose picture is gone has only its source to tell it by."""
        return self.item or (self.result and self.result.source), self.preview


class MemeTab:
    def __init__(self, pipeline: Pipeline, uploads: Uploads) -> None:
        self._pipeline, self._uploads = pipeline, uploads
        self._state = gr.State(Meme())
        with gr.Row():
            with gr.Column(scale=2, min_width=300):
                examples = self._input_column()
            with gr.Column(scale=3, min_width=300):
                self._verdict_column()
        self.inputs = [
            self._state,
            self._engine,
            self._languages,
            self._representation,
            *self._methods.values(),
            *self._thresholds.values(),
        ]
        self.outputs = [
            self._state,
            self._picture,
            self._caption,
            self._notes,
            *self._panels.values(),
            *self._whys.values(),
            *self._corrections.fields,
        ]
        busy = {"show_progress": "minimal", "show_progress_on": list(self._panels.values())}
        typed = [*self.inputs, self._caption]
        on(
            [self._picture.input],
            self._uploaded,
            [*self.inputs, self._picture],
            self.outputs,
            **busy,
        )
        on([examples.click], self._example, self.inputs, self.outputs, **busy)
        on(
            [self._engine.input, self._languages.submit],
            self._read_again,
            self.inputs,
            self.outputs,
            **busy,
        )
        on(
            [menu.input for menu in self._methods.values()],
            self._rerun,
            typed,
            self.outputs,
            **busy,
        )
        # These leave the caption box alone, as the user may be typing in it.
        rest = [part for part in self.outputs if part not in (self._caption, self._picture)]
        on([self._caption.change], self._typed, typed, rest)  # `input` misses a paste
        on([slider.change for slider in self._thresholds.values()], self._edited, typed, rest)
        on([self._representation.input], self._redrawn, self.inputs, rest)
        for (tab, task), button in self._why_buttons.items():
            on(
                [button.click],
                partial(self._why, tab, task),
                self.inputs,
                [self._whys[tab]],
                show_progress="minimal",
            )

    def _input_column(self) -> gr.HTML:
        self._picture = gr.Image(
            label="Meme",
            sources=["upload", "clipboard", "webcam"],
            type="filepath",
            height=340,
            buttons=[],
            webcam_options=gr.WebcamOptions(mirror=False),
            elem_id="picture",
        )
        # Gradio would decode the file itself, and lose its transparency, depth or frames.
        vars(self._picture)["preprocess"] = lambda payload: payload and payload.path
        self._caption = gr.Textbox(
            "",
            label="Caption",
            placeholder="Read from the picture. Edit it, or type one.",
            lines=2,
            max_lines=8,
            elem_id="caption",
        )
        examples = clickable(
            pages.render(
                "meme",
                "examples",
                {name: pages.thumbnail(Item(name, str(path))) for name, path in _EXAMPLES.items()},
            )
        )
        with gr.Accordion("Settings", open=False):
            self._engine = gr.Radio(list(OCR_ENGINES), value="default", label="OCR engine")
            self._languages = gr.Textbox(
                "",
                label="Its languages",
                placeholder="easyocr: en,id    tesseract: eng,ind",
                max_lines=1,
                visible=not self._uploads.shared,
            )
            self._thresholds = {
                task: gr.Slider(0, 1, default, step=0.01, label=f"Threshold for {task}")
                for task, default in self._default_thresholds().items()
            }
        return examples

    def _default_thresholds(self) -> dict[str, float]:
        rules = {t.name: self._pipeline.rules[t.name] for t in self._pipeline.tasks if t.risk_from}
        return {task: r.thresholds[0] for task, r in rules.items() if isinstance(r, FlagRule)}

    def _verdict_column(self) -> None:
        self._panels, self._whys, self._methods, self._why_buttons = {}, {}, {}, {}
        methods = named_methods(self._pipeline.store)
        with gr.Tabs():
            for tab, title in _TABS.items():
                with gr.Tab(title, render_children=True):
                    self._panels[tab] = gr.HTML(
                        pages.render("meme", "message", _WELCOME), elem_id=tab
                    )
                    tasks = [task.name for task in flags_of(tab)] or [tab]
                    if tab == "faces":
                        self._representation = gr.Radio(
                            list(REPRESENTATIONS), value="directed graph", label="Draw as"
                        )
                    else:
                        with gr.Row():
                            for task in tasks:
                                label = f"Why {task}?" if tab == "emotion" else "Why?"
                                self._why_buttons[tab, task] = gr.Button(
                                    label, size="sm", min_width=110
                                )
                        self._whys[tab] = gr.HTML(elem_id=f"why-{tab}")
                    names = [
                        name
                        for name, bundle in methods.items()
                        if self._offers(name, bundle.settings, tab, tasks)
                    ]
                    self._methods[tab] = gr.Dropdown(
                        ["default", *names],
                        label="Method",
                        visible=bool(names),
                        elem_id=f"method-{tab}",
                    )
        self._notes = gr.HTML(elem_id="notes")
        self._corrections = Corrections(self._uploads, self._state, _described)

    def _offers(self, name: str, settings: dict[str, Any], tab: str, tasks: list[str]) -> bool:
        """On a shared server, a visitor's choice must not start a download."""
        covers = (
            settings.get("faces")
            if tab == "faces"
            else settings.get("tasks", {}).keys() & set(tasks)
        )
        return bool(covers) and not (
            self._uploads.shared and self._pipeline.store.find(name) is None
        )

    def chosen(self, values: Values) -> Pipeline:
        """The pipeline with this visitor's settings."""
        engine, defaults = values[self._engine], self._default_thresholds()
        moved = {
            task: values[slider]
            for task, slider in self._thresholds.items()
            if values[slider] != defaults[task]
        }
        return self._pipeline.using(
            ocr=engine,
            ocr_languages=None
            if engine == "default" or self._uploads.shared
            else values[self._languages],
            method=list(dict.fromkeys(values[menu] for menu in self._methods.values())),
            thresholds=moved,
        )

    def open(
        self,
        values: Values,
        item: Item | None,
        request: gr.Request,
        stored: Analysis | None = None,
        text: str | None = None,
        uploaded: bool = False,
    ) -> Values:
        """Show a picture's analysis, or a stored one. The input shows the picture too."""
        with shown_errors():
            pipeline = self.chosen(values)
            try:
                content = read_item(item) if item else None
                frames = decode(content) if content else []
            except InputError as error:
                stored, frames = stored or pipeline.failure(None, error), []
            result = stored or pipeline.analyze(frames or None, text)
        shown = frames[0] if frames and result.frames else None
        if shown and content and shown.frame != result.frames[0]:
            (shown,) = decode(content, result.frames[:1])
        meme = Meme(
            item if shown else None, result, pages.data_uri(shown, _PREVIEW) if shown else None
        )
        updates = self._shown(meme, values, pipeline) | {self._caption: _caption_of(result)}
        if shown and content and not (uploaded and content.startswith(_BROWSER_FORMATS)):
            path = self._uploads.new_path("preview.jpg")
            path.write_bytes(pages.jpeg(shown, _PREVIEW))
            updates[self._picture] = self._uploads.grant(path, identity_of(request).visitor)
        elif not uploaded:
            updates[self._picture] = None
        return updates

    def _uploaded(self, values: Values, request: gr.Request) -> Values:
        if path := values[self._picture]:
            return self.open(values, Item(Path(path).name, path), request, uploaded=True)
        return self._shown(Meme(), values, self._pipeline) | {self._caption: ""}

    def _example(self, values: Values, event: gr.EventData, request: gr.Request) -> Values:
        path = _EXAMPLES[event.open]
        return self.open(values, Item(path.name, str(path)), request)

    def _read_again(self, values: Values, request: gr.Request) -> Values:
        with shown_errors():
            self.chosen(values)
        item = values[self._state].item
        return self.open(values, item, request) if item else {self._state: values[self._state]}

    def _rerun(self, values: Values, request: gr.Request) -> Values:
        item = values[self._state].item
        return (
            self.open(values, item, request, text=values[self._caption])
            if item
            else self._edited(values)
        )

    def _typed(self, values: Values) -> Any:
        """Showing a picture's own caption changes the box too, and needs no new verdict."""
        unchanged = values[self._caption] == _caption_of(values[self._state].result)
        return gr.skip() if unchanged else self._edited(values)

    def _edited(self, values: Values) -> Values:
        meme, text = values[self._state], values[self._caption]
        result: Analysis | None
        with shown_errors():
            pipeline = self.chosen(values)
            # Without its picture, revising says what is missing.
            revisable = meme.result and meme.result.width and meme.result.features
            revising = (
                meme.result and revisable and (pipeline.can_revise(meme.result) or not meme.item)
            )
            if meme.result and revising:
                result = pipeline.revise(meme.result, text)
                if result.error:  # keep the picture's part for the next edit
                    raise InputError(result.error)
            elif meme.item:  # a stored result that lacks the vectors of these methods
                result = pipeline.analyze(read_item(meme.item), text=text)
            else:
                result = pipeline.analyze(None, text) if text.strip() else None
        return self._shown(replace(meme, result=result), values, pipeline, faces=not revising)

    def _redrawn(self, values: Values) -> Values:
        return self._shown(values[self._state], values, self.chosen(values))

    def _why(self, tab: str, task: str, values: Values) -> Values:
        meme = values[self._state]
        if not meme.result or meme.result.error:
            return {self._whys[tab]: pages.render("meme", "message", _WELCOME)}
        with shown_errors():
            found = explain(
                self.chosen(values), meme.result, task, read_item(meme.item) if meme.item else None
            )
        return {self._whys[tab]: pages.render("meme", "why", found, meme.result, meme.preview)}

    def _shown(self, meme: Meme, values: Values, pipeline: Pipeline, faces: bool = True) -> Values:
        result = meme.result
        updates: Values = {
            self._state: meme,
            self._notes: pages.render("meme", "notes", result) if result else "",
        }
        for tab in _TABS if faces else self._whys:
            if result is None or (not result.error and getattr(result, tab) is None):
                page = pages.render(
                    "meme", "message", "This part was not analysed." if result else _WELCOME
                )
            elif result.error:
                page = pages.render("meme", "failure", result.error)
            elif tab == "faces":
                drawings = [
                    drawing(face, values[self._representation]) for face in result.faces or ()
                ]
                page = pages.render("meme", tab, result, meme.preview, drawings)
            else:
                page = pages.render("meme", tab, result, pipeline.rules)
            updates[self._panels[tab]] = page
        before = values[self._state]
        same = before.identity == meme.identity
        form = self._corrections.filled(result, before.result if same else None)
        return updates | dict.fromkeys(self._whys.values(), "") | form


def _caption_of(result: Analysis | None) -> str:
    return result.text.value if result and result.text else ""


def _described(meme: Meme) -> tuple[str, str, str] | None:
    """Pasted pictures all have one name, so the key comes from the picture too."""
    if not (meme.result and (name := meme.item.source if meme.item else meme.result.source)):
        return None
    key = hashlib.sha256(ascii((name, meme.preview)).encode()).hexdigest()[:16]
    return key, name, _caption_of(meme.result)
