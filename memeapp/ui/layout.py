"""The whole page, and the `analyze` endpoint."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import gradio as gr

from memeapp import pages
from memeapp.ui.desk.tab import ReviewDesk
from memeapp.ui.identity import identity_of
from memeapp.ui.meme.screen import MemeScreen
from memeapp.ui.models import models_tab
from memeapp.ui.site import Site
from memeapp.ui.uploads import KEPT_SECONDS


def build(site: Site) -> gr.Blocks:
    pipeline = site.pipeline

    def analyze(picture: str | None = None, text: str | None = "") -> dict[str, Any]:
        """Analyse a picture, a text, or both. A text replaces OCR."""
        result = pipeline.analyze(picture, text=text or (None if picture else ""))
        return replace(result, source=Path(picture).name if picture else None).to_dict()

    def heading(account: str | None = None) -> str:
        hours = KEPT_SECONDS // 3600 if site.shared else None
        elsewhere = site.large and site.large.server.elsewhere
        return pages.render("site", "heading", hours, pipeline.device.name, account, elsewhere)

    def signed_in(request: gr.Request) -> str:
        return heading(identity_of(request).account)

    with gr.Blocks(title="memeapp", analytics_enabled=False) as app:
        app.load(
            signed_in, None, gr.HTML(heading()), api_visibility="private", show_progress="hidden"
        )
        with gr.Tabs() as tabs:
            with gr.Tab("One meme", id="meme"):
                desk = ReviewDesk(site, MemeScreen(site))
                desk.labels_form()
            desk.tab(tabs)
            with gr.Tab("Models"):
                models_tab(site)
        inputs = [gr.File(visible=False), gr.Textbox("", visible=False)]
        gr.Button(visible=False).click(
            analyze,
            inputs,
            gr.JSON(visible=False),
            api_name="analyze",
            concurrency_limit=2 * pipeline.workers,
        )
    return app
