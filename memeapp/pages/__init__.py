"""The HTML that the app and the report share. Every value in it is escaped."""

import base64
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from memeapp.batch.inputs import Item, read_item
from memeapp.collection.findings import Findings
from memeapp.media.decoding import decode
from memeapp.media.pictures import Picture
from memeapp.pages import wording
from memeapp.pages.wording import count_of as count_of
from memeapp.runtime.workers import cores, in_order
from memeapp.schema.errors import InputError
from memeapp.schema.tasks import flags_of, task_named

STYLE = (Path(__file__).parent / "style.css").read_text(encoding="utf-8")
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
    return cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 82])[1].tobytes()


def data_uri(picture: Picture, longest: int) -> Markup:
    return Markup("data:image/jpeg;base64," + base64.b64encode(jpeg(picture, longest)).decode())


def thumbnail(item: Item | None) -> Markup | None:
    try:
        return data_uri(decode(read_item(item))[0], 280) if item else None
    except InputError:
        return None


def cards(
    findings: Findings, indices: Sequence[int], picture_of: Callable[[int], Markup | None]
) -> list[dict[str, Any]]:
    """Rows of the table, each with its index and thumbnail."""
    rows = findings.table.loc[list(indices)].astype(object)
    records = rows.where(rows.notna(), None).to_dict("records")
    pictures = in_order(picture_of, indices, cores())
    return [
        row | {"index": index, "picture": picture}
        for row, index, picture in zip(records, indices, pictures, strict=True)
    ]
