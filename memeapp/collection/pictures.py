"""Reads the pictures of a collection's memes, which it does not hold but knows the places of."""

import hashlib
import os
import threading
from dataclasses import replace
from pathlib import Path

from memeapp.batch.inputs import Inputs, Item, read_item
from memeapp.collection.memes import Meme
from memeapp.media.decoding import decode
from memeapp.media.pictures import Picture
from memeapp.schema.errors import InputError
from memeapp.schema.results import Analysis

_ARCHIVES = 4  # that stay open, as listing a large one takes longer than reading a member


class PictureFiles:
    """Never gives another picture than the one that was analysed. Safe on many threads."""

    def __init__(self) -> None:
        self._archives: dict[tuple[str, int], tuple[Inputs, dict[str, Item]]] = {}
        self._lock = threading.Lock()

    def content(self, meme: Meme) -> bytes:
        return self._read(meme)[1]

    def checked(self, meme: Meme) -> bytes:
        """The content, which for a result without a digest must at least have its shape."""
        if not meme.result.sha256:
            self.picture(meme)
        return self.content(meme)

    def item(self, meme: Meme) -> Item:
        """For code that reads the file itself."""
        if not meme.result.sha256:
            self.picture(meme)
        return replace(self._read(meme)[0], source=meme.result.source or "")

    def picture(self, meme: Meme) -> Picture:
        """The frame that was judged."""
        result = meme.result
        picture = decode(self.content(meme), result.frames[:1])[0]
        # An older result has only a name to find its file by, and another may have that name.
        if not result.sha256 and not has_shape(result, picture.width, picture.height):
            raise InputError("The file of this name is not the picture that was analysed.")
        return picture

    def close(self) -> None:
        with self._lock:
            while self._archives:
                self._archives.popitem()[1][0].close()

    def _read(self, meme: Meme) -> tuple[Item, bytes]:
        if not meme.place:
            raise InputError("The collection has this result, but not its picture.")
        if os.path.isfile(meme.place):
            item = Item.of_file(meme.place)
            content = read_item(item)
        else:
            item, content = self._member(meme.place)
        if meme.result.sha256 not in (None, hashlib.sha256(content).hexdigest()):
            raise InputError("The file has changed since it was analysed.")
        return item, content

    def _member(self, place: str) -> tuple[Item, bytes]:
        archive = next((str(path) for path in Path(place).parents if os.path.isfile(path)), None)
        with self._lock:
            if archive and (key := (archive, os.stat(archive).st_mtime_ns)) not in self._archives:
                if len(self._archives) == _ARCHIVES:
                    self._archives.pop(next(iter(self._archives)))[0].close()
                inputs = Inputs()
                members = {item.source: item for item in inputs.expand([archive])}
                self._archives[key] = inputs, members
            if archive and (item := self._archives[key][1].get(place)):
                return item, self._archives[key][0].read(item)
        raise InputError("The picture is no longer where it was analysed.")


def has_shape(result: Analysis, width: int | None, height: int | None) -> bool:
    return (result.width, result.height) == (width, height)
