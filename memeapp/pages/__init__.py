"""The HTML that the app and the report share. Every value in it is escaped."""

import base64
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from memeapp.media.pictures import Picture, as_jpeg
from memeapp.pages import wording
from memeapp.pages.wording import count_of as count_of
from memeapp.schema.tasks import flags_of, task_named

STYLE = "".join(
    (Path(__file__).parent / f"{name}.css").read_text("utf-8")
    for name in ("style", "desk", "study")
)
# Gradio passes a page through two template engines of its own; these are their signs.
_SIGNS = str.maketrans({sign: f"&#{ord(sign)};" for sign in "{}$`@\\"})


def _inert(value: Any) -> Any:
    if isinstance(value, Markup):
        return value
    return Markup(str(escape(value)).encode(errors="backslashreplace").decode().translate(_SIGNS))


_PAGES = Environment(
    loader=FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    finalize=_inert,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_PAGES.filters["percent"] = lambda share: f"{share:.0%}"
_PAGES.globals.update(
    flags_of=flags_of, task_named=task_named, wording=wording, style=Markup(STYLE)
)


def render(page: str, macro: str, *arguments: Any) -> str:
    return str(getattr(_PAGES.get_template(f"{page}.html").module, macro)(*arguments))


def jpeg(picture: Picture, longest: int) -> bytes:
    pixels = picture.scaled(min(1, longest / max(picture.width, picture.height)))
    return as_jpeg(pixels, 82)


def data_uri(picture: Picture, longest: int) -> Markup:
    return Markup("data:image/jpeg;base64," + base64.b64encode(jpeg(picture, longest)).decode())
