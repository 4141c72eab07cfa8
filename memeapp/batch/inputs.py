"""Turns paths, folders and ZIP archives into pictures to analyse. Nothing is unpacked to disk."""

import glob
import hashlib
import lzma
import os
import struct
import sys
import threading
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO, Any

from memeapp.batch.names import LOCK_ENDING, names_picture
from memeapp.media.decoding import check_size, looks_like_picture, open_file
from memeapp.schema.errors import InputError

MAX_ARCHIVE_FILES = 500_000
MAX_ARCHIVE_GROWTH = 100  # unpacked size over packed size, once past a gigabyte
_HELD_BYTES = 32_000_000  # a larger file, such as a long clip, is decoded from the disk
_ZIP_ERRORS: tuple[type[Exception], ...] = (
    *(OSError, zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    *(EOFError, RuntimeError, ValueError, struct.error),
)
if sys.version_info >= (3, 14):
    from compression.zstd import ZstdError

    _ZIP_ERRORS += (ZstdError,)
_UTF8_FLAG = 0x800


@dataclass(frozen=True, slots=True)
class Item:
    source: str  # as the user knows it; an archive's member is "archive.zip/member"
    path: str
    member: int | None = None  # its place in the archive at `path`
    error: str | None = None  # known before it is read
    text: str | None = None  # replaces OCR
    post: str | None = None  # posted beside it
    compare: bool = False  # read it all the same, and say if `text` is unlike that
    place: str = ""  # where it really is, however its path was typed; a member is "archive/member"
    metadata: dict[str, Any] | None = field(default=None, compare=False)  # from a table of posts

    @classmethod
    def of_file(cls, source: str, error: str | None = None) -> "Item":
        place = real_place(source)
        return cls(source, place, error=error, place=place)


def real_place(path: str) -> str:
    """Links to folders are followed. A link to a file keeps its own name, by which tables know it."""
    folder, name = os.path.split(path)
    return os.path.join(os.path.realpath(folder), name)


def with_wildcards(paths: Iterable[str]) -> Iterator[str]:
    """Windows's shells leave * and ? to the program."""
    for path in paths:
        is_pattern = not os.path.lexists(path) and ("*" in path or "?" in path)
        found = glob.glob(path.replace("[", "[[]"), recursive=True) if is_pattern else []
        yield from sorted(found) or [path]


class Inputs:
    """Lists items and reads their bytes, from any thread."""

    def __init__(self) -> None:
        self.skipped_sources: list[str] = []  # files that are not pictures
        self.ignored: set[str] = set()  # real paths of the run's own files, which need no mention
        self._archive: tuple[str, zipfile.ZipFile] | None = None
        self._lock = threading.Lock()

    @property
    def skipped(self) -> int:
        return len(self.skipped_sources)

    def expand(self, paths: Iterable[str], named: bool = True) -> Iterator[Item]:
        """A file that the user `named` must be a picture; any other is skipped if it is not."""
        for given in paths:
            if "\0" in given:
                yield Item(given, given, error="A path cannot hold a null character.", place=given)
            elif self._is_ignored(given):
                continue
            elif os.path.isdir(given):
                yield from self._folder(given)
            elif _is_archive(given):
                yield from self._members(given)
            elif named or self._wanted(given, partial(open_file, given)):
                yield Item.of_file(given)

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

    def meme(self, item: Item) -> tuple[bytes | str, str]:
        """What to give the pipeline, and its SHA-256."""
        if item.member is None and not item.error:
            try:
                with open_file(item.path) as file:
                    if os.fstat(file.fileno()).st_size > _HELD_BYTES:
                        return item.path, hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
                    content = file.read()
            except OSError as error:
                raise InputError(f"The file cannot be read: {error}") from error
        else:
            content = self.read(item)
        return content, hashlib.sha256(content).hexdigest()

    def sha256(self, item: Item) -> str | None:
        """None if it cannot be read."""
        try:
            return self.meme(item)[1]
        except InputError:
            return None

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
                if self._wanted(path, partial(open_file, path)):
                    yield Item.of_file(path)
        for error in unreadable:
            yield Item.of_file(error.filename, f"The folder cannot be read: {error.strerror}.")

    def _members(self, path: str) -> Iterator[Item]:
        absolute, seen = os.path.realpath(path), Counter[str]()
        try:
            with zipfile.ZipFile(path) as archive:
                for index, member in enumerate(_checked_members(archive, path)):
                    name, open_it = _member_name(member), partial(archive.open, member)
                    if not member.is_dir() and self._wanted(f"{path}/{name}", open_it):
                        seen[name] += 1
                        name += f" ({seen[name]})" if seen[name] > 1 else ""
                        yield Item(f"{path}/{name}", absolute, index, place=f"{absolute}/{name}")
        except _ZIP_ERRORS as error:
            yield Item.of_file(path, f"The archive cannot be read: {error}.")

    def _wanted(self, source: str, open_it: Callable[[], IO[bytes]]) -> bool:
        wanted = not Path(source).name.startswith("._")  # macOS's notes on a file, named after it
        if wanted and not names_picture(source):
            try:
                with open_it() as file:
                    wanted = looks_like_picture(file.read(32))
            except _ZIP_ERRORS:
                wanted = False
        if not wanted and not self._is_ignored(source):
            self.skipped_sources.append(source)
        return wanted

    def _is_ignored(self, path: str) -> bool:
        return path.endswith(LOCK_ENDING) or (
            bool(self.ignored) and os.path.realpath(path) in self.ignored
        )


def item_at(source: str) -> Item | None:
    """The picture that a result's source names, if it is still on this machine."""
    if os.path.isfile(source):
        return Item.of_file(source)
    path = next((parent for parent in Path(source).parents if os.path.isfile(parent)), None)
    if path is None:
        return None
    try:
        with zipfile.ZipFile(path) as archive:
            name = Path(source).relative_to(path).as_posix()
            index = list(map(_member_name, archive.infolist())).index(name)
    except _ZIP_ERRORS:
        return None
    real = os.path.realpath(path)
    return Item(source, real, index, place=f"{real}/{name}")


def read_item(item: Item) -> bytes:
    with closing(Inputs()) as inputs:
        return inputs.read(item)


def members_called(path: str, name: str) -> Iterator[tuple[str, bytes]]:
    """With their content. None, if it is no archive that can be read."""
    if not _is_archive(path):
        return
    with suppress(*_ZIP_ERRORS), zipfile.ZipFile(path) as archive:
        members = _checked_members(archive, path)
        called = [member for member in members if member.filename.rpartition("/")[2] == name]
        if sum(member.file_size for member in called) > MAX_ARCHIVE_GROWTH * os.path.getsize(path):
            return  # what is parsed takes many times its size in memory
        for member in called:
            check_size(member.file_size)
            with archive.open(member) as file:
                yield _member_name(member), file.read(member.file_size)


def _checked_members(archive: zipfile.ZipFile, path: str) -> list[zipfile.ZipInfo]:
    members = archive.infolist()
    size = sum(member.file_size for member in members)
    if len(members) > MAX_ARCHIVE_FILES or size > max(
        1e9, MAX_ARCHIVE_GROWTH * os.path.getsize(path)
    ):
        raise InputError(
            f"it holds {len(members):,} files of {size:,} bytes, and the limit is "
            f"{MAX_ARCHIVE_FILES:,} files and {MAX_ARCHIVE_GROWTH} times the archive's size"
        )
    return members


def _member_name(member: zipfile.ZipInfo) -> str:
    """macOS and Info-ZIP write UTF-8 without saying so, and zipfile then reads code page 437."""
    try:
        is_marked = member.flag_bits & _UTF8_FLAG
        return member.filename if is_marked else member.filename.encode("cp437").decode()
    except UnicodeError:
        return member.filename


def _is_archive(path: str) -> bool:
    try:
        with open_file(path, limit=False) as file:
            return file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")
    except ValueError:
        return False
