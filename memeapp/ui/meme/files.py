"""The files that visitors have open. A key means something only to the visitor who has it."""

import secrets
import shutil
import threading
from dataclasses import dataclass
from pathlib import Path

from anyio import open_file
from fastapi import HTTPException, Request

from memeapp import pages
from memeapp.batch.inputs import Item, read_item
from memeapp.media.containers import needing_pyav
from memeapp.media.decoding import MAX_BYTES, decode
from memeapp.media.pictures import Picture
from memeapp.schema.results import Analysis
from memeapp.ui.bodies import limited
from memeapp.ui.identity import identity_of
from memeapp.ui.memo import Memo
from memeapp.ui.uploads import Uploads

_MAX_OPEN = 20_000
_PREVIEW = 1000  # pixels on the longer side
_GONE = "The server no longer has this file: it expired, or the app was restarted. Add it again."


@dataclass(frozen=True, eq=False)
class OpenFile:
    name: str
    item: Item | None  # None for a stored result whose picture is not at hand
    stored: Analysis | None = None


EXAMPLES = {
    f"example-{path.stem}": OpenFile(path.name, Item(path.name, str(path)))
    for path in sorted((Path(__file__).parent.parent / "examples").glob("*.jpg"))
}


class OpenFiles:
    def __init__(self, uploads: Uploads) -> None:
        self._uploads, self._lock = uploads, threading.Lock()
        self._files: dict[tuple[str | None, str], OpenFile] = {}
        self._previews: Memo[bytes] = Memo(256)
        self._videos: Memo[tuple[Path, str]] = Memo(256)

    def add(self, visitor: str | None, file: OpenFile, key: str | None = None) -> str:
        key = key or secrets.token_hex(16)
        with self._lock:
            self._files[visitor, key] = file
            if len(self._files) > _MAX_OPEN:
                del self._files[next(iter(self._files))]
        return key

    def get(self, visitor: str | None, key: str) -> OpenFile:
        file = EXAMPLES.get(key) or self._files.get((visitor, key))
        if file is None or (file.item and not Path(file.item.path).exists()):
            raise HTTPException(410, _GONE)
        return file

    async def receive(self, request: Request, key: str, name: str) -> None:
        """Keeps the request's body as it is, for our own decoder."""
        path, visitor = self._uploads.new_path("upload"), identity_of(request).visitor
        try:
            with limited(request, MAX_BYTES, self._uploads) as bounded:
                async with await open_file(path, "wb") as file:
                    async for chunk in bounded.stream():
                        await file.write(chunk)
        except BaseException:
            shutil.rmtree(path.parent, ignore_errors=True)
            raise
        self.add(visitor, OpenFile(name, Item(name, self._uploads.grant(path, visitor))), key)

    def preview(self, file: OpenFile, frame: int, decoded: Picture | None = None) -> bytes:
        """A JPEG of what the models see. Whoever has `decoded` the frame saves a second decode."""

        def encode() -> bytes:
            return pages.jpeg(decoded or decode(_content(file), [frame])[0], _PREVIEW)

        return self._previews.get((file, frame), encode)

    def video(self, visitor: str | None, file: OpenFile) -> tuple[Path, str]:
        """A clip that browsers can play, and its media type."""

        def convert() -> tuple[Path, str]:
            with needing_pyav():
                from memeapp.media.playback import playable

            original = _content(file)
            content, media_type = playable(original)
            if content is original and file.item and file.item.member is None:
                return Path(file.item.path), media_type
            (path := self._uploads.new_path("video")).write_bytes(content)
            return Path(self._uploads.grant(path, visitor)), media_type

        return self._videos.get(file, convert)


def _content(file: OpenFile) -> bytes:
    if file.item is None:
        raise HTTPException(404, "This result's picture is not at hand.")
    return read_item(file.item)
