"""How the tabs hook their scripts up to Gradio."""

from pathlib import Path
from typing import Any

import gradio as gr


def script(name: str) -> str:
    return (Path(__file__).parent / "scripts" / f"{name}.js").read_text("utf-8")


def scripted(frame: str, names: str, value: Any = None) -> gr.HTML:
    """A fixed frame that scripts of ours fill from our routes. Gradio only carries its value."""
    code = "".join(map(script, ("common", *names.split())))
    return gr.HTML(value, html_template=frame, js_on_load=code)
