"""How the tabs hook their handlers up to Gradio."""

import html
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gradio as gr

from memeapp.schema.errors import MemeappError

Values = dict[Any, Any]  # by component

# A blurred picture is shown by its first click. Any other click reports the button's data.
_CLICKS = """element.addEventListener('click', (event) => {
    const button = event.target.closest('button'), hidden = button?.querySelector('.m-blurred');
    if (hidden) hidden.classList.remove('m-blurred');
    else if (button) trigger('click', {...button.dataset});
});"""


def clickable(value: str = "", **options: Any) -> gr.HTML:
    return gr.HTML(value, js_on_load=_CLICKS, **options)


def script(name: str) -> str:
    return (Path(__file__).parent / "scripts" / f"{name}.js").read_text("utf-8")


def scripted(frame: str, name: str, value: Any = None) -> gr.HTML:
    """A fixed frame that a script of ours fills from our routes. Gradio only carries its value."""
    return gr.HTML(value, html_template=frame, js_on_load=script("common") + script(name))


def on(
    triggers: Sequence[Any],
    handler: Callable[..., Any],
    inputs: Iterable[Any],
    outputs: Iterable[Any],
    **options: Any,
) -> Any:
    """The handler takes the inputs' values by component, and returns updates by component."""
    options = {
        "api_visibility": "private",
        "show_progress": "hidden",
        "concurrency_limit": 8,
        "trigger_mode": "always_last",
    } | options
    return gr.on(triggers, handler, set(inputs), list(outputs), **options)


@contextmanager
def shown_errors() -> Iterator[None]:
    """Gradio shows an error's message as HTML, and this one may quote a file."""
    try:
        yield
    except MemeappError as error:
        raise gr.Error(html.escape(str(error)), print_exception=False) from error
