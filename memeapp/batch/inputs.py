"""Turns paths, folders and ZIP archives into pictures to analyse. Nothing is unpacked to disk."""

import os
import threading
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from memeapp.media.containers import VIDEO_SUFFIXES
from memeapp.media.decoding import check_size, looks_like_picture, open_file
from memeapp.schema.errors import InputError

MAX_ARCHIVE_FILES = 500_000
MAX_ARCHIVE_GROWTH = 100  # unpacked size over packed size, once past a gigabyte
# A file with one of these names is meant as a picture, so a bad one is an error and not skipped.
_SUFFIXES = frozenset(
    ".jpg .jpeg .jfif .png .apng .webp .gif .bmp .tif .tiff .avif .heic .heif".split()
).union(VIDEO_SUFFIXES)
_ZIP_ERRORS = (OSError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)


@dataclass(frozen=True, slots=True)
class Item:
    source: str  # as the user knows it; an archive's member is "archive.zip/member"
    path: str
    member: int | None = None  # its place in the archive at `path`
    error: str | None = None  # known before it is read
    text: str | None = None  # replaces OCR


class Inputs:
    """Lists items and reads their bytes, from any thread."""

    def __init__(self) -> None:
        self.skipped = 0
        self._archive: tuple[str, zipfile.ZipFile] | None = None
        self._lock = threading.Lock()

    def expand(self, paths: Iterable[str], named: bool = True) -> Iterator[Item]:
        """A file that the user `named` must be a picture; any other is skipped if it is not."""
        for given in paths:
            if os.path.isdir(given):
                yield from self._folder(given)
            elif _is_archive(given):
                yield from self._members(given)
            elif named or self._wanted(Path(given).name, partial(open_file, given)):
                yield Item(given, os.path.abspath(given))

    def read(self, item: Item) -> bytes:
        if item.error:
            raise InputError(item.error)
        try:
            if item.member is None:
                with open_file(item.path) as file:
                    return file.read()
            with self._lock:
                archive = self._open(item.path)
                member = archive.infolist()[item.member]
                check_size(member.file_size)
                with archive.open(member) as file:
                    return file.read(member.file_size)
        except InputError:
            raise
        except _ZIP_ERRORS as error:
            raise InputError(f"The file cannot be read: {error}") from error

    def close(self) -> None:
        if self._archive:
            self._archive[1].close()
        self._archive = None

    def _open(self, path: str) -> zipfile.ZipFile:
        if not self._archive or self._archive[0] != path:
            self.close()
            self._archive = (path, zipfile.ZipFile(path))
        return self._archive[1]

    def _folder(self, folder: str) -> Iterator[Item]:
        unreadable: list[OSError] = []
        visited = set()
        for parent, folders, files in os.walk(folder, onerror=unreadable.append, followlinks=True):
            visited.add(os.path.realpath(parent))
            folders[:] = sorted(
                f for f in folders if os.path.realpath(os.path.join(parent, f)) not in visited
            )
            for path in (os.path.join(parent, name) for name in sorted(files)):
                if self._wanted(Path(path).name, partial(open_file, path)):
                    yield Item(path, os.path.abspath(path))
        for error in unreadable:
            yield Item(
                error.filename,
                error.filename,
                error=f"The folder cannot be read: {error.strerror}.",
            )

    def _members(self, path: str) -> Iterator[Item]:
        absolute, seen = os.path.abspath(path), Counter[str]()
        try:
            with zipfile.ZipFile(path) as archive:
                members = archive.infolist()
                size = sum(member.file_size for member in members)
                if len(members) > MAX_ARCHIVE_FILES or size > max(
                    1e9, MAX_ARCHIVE_GROWTH * os.path.getsize(path)
                ):
                    raise InputError(
                        f"it holds {len(members):,} files of {size:,} bytes, and the limit is "
                        f"{MAX_ARCHIVE_FILES:,} files and {MAX_ARCHIVE_GROWTH} times the archive's size"
                    )
                for index, member in enumerate(members):
                    name = member.filename
                    if not member.is_dir() and self._wanted(name, partial(archive.open, member)):
                        seen[name] += 1
                        yield Item(
                            f"{path}/{name}" + (f" ({seen[name]})" if seen[name] > 1 else ""),
                            absolute,
                            index,
                        )
        except _ZIP_ERRORS as error:
            yield Item(path, absolute, error=f"The archive cannot be read: {error}.")

    def _wanted(self, name: str, open_it: Callable[[], IO[bytes]]) -> bool:
        path = PurePosixPath(name)
        wanted = not path.name.startswith("._")  # macOS's notes on a file, named after it
        if wanted and path.suffix.lower() not in _SUFFIXES:
            try:
                with open_it() as file:
                    wanted = looks_like_picture(file.read(32))
            except _ZIP_ERRORS:
                wanted = False
        self.skipped += not wanted
        return wanted


def item_at(source: str) -> Item | None:
    """The picture that a result's source names, if it is still on this machine."""
    if os.path.isfile(source):
        return Item(source, os.path.abspath(source))
    path = next((parent for parent in Path(source).parents if os.path.isfile(parent)), None)
    if path is None:
        return None
    try:
        with zipfile.ZipFile(path) as archive:
            index = archive.namelist().index(Path(source).relative_to(path).as_posix())
    except _ZIP_ERRORS:
        return None
    return Item(source, os.path.abspath(path), index)


def read_item(item: Item) -> bytes:
    with closing(Inputs()) as inputs:
        return inputs.read(item)


def _is_archive(path: str) -> bool:
    try:
        with open_file(path, limit=False) as file:
            return file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")
    except ValueError:
        return False
