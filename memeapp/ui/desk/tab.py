"""The desk as Gradio components. Their scripts do the work, through the desk's routes."""

import html
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import gradio as gr
from fastapi import HTTPException

from memeapp import pages
from memeapp.schema.errors import InputError, MemeappError
from memeapp.ui.desk.access import Desk, reviewer_of
from memeapp.ui.desk.browsing import add_browsing_routes
from memeapp.ui.desk.labelling import CORRECTIONS, Labelling
from memeapp.ui.desk.opinions import add_opinion_routes
from memeapp.ui.desk.reviewing import add_review_routes
from memeapp.ui.desk.shelving import DOWNLOADS, add_shelf_routes
from memeapp.ui.desk.studying import add_study_routes
from memeapp.ui.desk.teaching import add_codebook_routes
from memeapp.ui.desk.theming import add_theme_route
from memeapp.ui.events import scripted
from memeapp.ui.meme.screen import MemeScreen
from memeapp.ui.site import Site

_EARLIER_STORAGE = "memeapp-corrections-1"  # where 1.0.0 kept corrections in the browser
_QUIET: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden"}


class ReviewDesk:
    """Call `labels_form` below the One meme screen, and `tab` within the page's tabs."""

    def __init__(self, site: Site, screen: MemeScreen) -> None:
        self._desk, self._screen = Desk(site), screen
        self._labelling = Labelling(self._desk, screen)
        add_shelf_routes(self._desk, screen)
        add_browsing_routes(self._desk)
        add_review_routes(self._desk)
        add_opinion_routes(self._desk)
        add_theme_route(self._desk)
        add_codebook_routes(self._desk)
        add_study_routes(self._desk)

    def labels_form(self) -> None:
        scripts = "desk/labels desk/accordion desk/returning"
        form = scripted(pages.render("review", "accordion"), scripts, {})
        self._follow_screen(form)
        self._carry_over(form)

    def tab(self, tabs: gr.Tabs) -> None:
        asks = self._desk.site.large is not None
        downloads = {file: t for file, t in DOWNLOADS.items() if asks or file != "model-labels.zip"}
        frame = pages.render("desk", "frame", downloads, asks)
        scripts = "desk/labels desk/adding desk/review desk/codebook desk/where desk/study"
        scripts += " desk/opinions desk/collection"
        with gr.Tab("Collection", id="collection"):
            desk = scripted(frame, scripts, {})
        self._follow_screen(desk)
        screen = self._screen.component
        desk.click(self._to_screen, screen, [screen, tabs], **_QUIET)

    def _follow_screen(self, follower: gr.HTML) -> None:
        """Its value is a copy of the One meme screen's state, made in the browser."""
        screen = self._screen
        gr.on(
            [screen.component.change, screen.judged],
            None,
            screen.component,
            follower,
            js="(state) => state",
            **_QUIET,
        )

    def _to_screen(self, state: dict[str, Any], event: gr.EventData, request: gr.Request) -> Any:
        item = None
        with _shown_errors():
            with self._desk.opened(reviewer_of(request), str(event.collection)) as collection:
                meme = collection.memes[int(event.meme)]
            with suppress(InputError):
                item = self._desk.files.item(meme)
            state = self._screen.opening(state, request, item, meme.result)
        self._labelling.opened_from(state["file"], str(event.collection), meme.id)
        return state, gr.Tabs(selected="meme")

    def _carry_over(self, form: gr.HTML) -> None:
        """Only a `BrowserState` can read what 1.0.0 stored, and it hangs a page that is denied
        storage. So one is made only when the script has found something there."""

        def carry(kept: Any, request: gr.Request) -> bool:
            """Whether they are safe now. A visitor's collection expires, so theirs are not."""
            with _shown_errors():
                reviewer = reviewer_of(request)
                rows = kept.items() if isinstance(kept, dict) else ()
                if not (cells := {key: row for key, row in rows if isinstance(row, dict)}):
                    return False
                if count := self._labelling.carry_over(reviewer, cells):
                    memes = pages.count_of(count, "labelled meme")
                    gr.Info(f'The collection "{CORRECTIONS}" now has this browser\'s {memes}.')
            return reviewer.may_block

        @gr.render(triggers=[form.upload], show_progress="hidden")
        def reader() -> None:
            kept = gr.BrowserState({}, storage_key=_EARLIER_STORAGE, secret="memeapp")
            safe = gr.Checkbox(visible=False)
            mark = f"(safe) => {{ if (safe) localStorage['{_EARLIER_STORAGE}-carried'] = 1 }}"
            kept.change(carry, kept, safe, **_QUIET).success(None, safe, js=mark, **_QUIET)


@contextmanager
def _shown_errors() -> Iterator[None]:
    """Gradio shows an error's message as HTML, and this one may quote a file."""
    try:
        yield
    except (MemeappError, HTTPException) as error:
        message = str(getattr(error, "detail", error))
        raise gr.Error(html.escape(message), print_exception=False) from error
