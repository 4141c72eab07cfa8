"""What a file's name says about it."""

import re

from memeapp.media.containers import VIDEO_SUFFIXES

# A file with one of these endings is meant as a meme, so a bad one is an error and not skipped.
ENDINGS = (
    *".jpg .jpeg .jfif .png .apng .webp .gif .bmp .tif .tiff .avif .heic .heif".split(),
    *VIDEO_SUFFIXES,
)
PARTIAL_ENDING = ".partial.jsonl"  # of the results that wait to join a Parquet file or a workbook
SIDE_ENDINGS = (PARTIAL_ENDING, "-wal", "-shm")  # those, and SQLite's files beside a collection
LOCK_ENDING = ".memeapp-lock"  # beside a result file while a run writes to it
_ENDING = re.compile(f"(?:{'|'.join(map(re.escape, ENDINGS))})$", re.IGNORECASE)
_LINK = re.compile(r"https?://", re.IGNORECASE)


def is_link(name: str) -> bool:
    return bool(_LINK.match(name))


def without_query(name: str) -> str:
    return re.split("[?#]", name)[0] if is_link(name) else name


def names_picture(name: str) -> bool:
    return bool(_ENDING.search(without_query(name.strip())))


def without_ending(name: str) -> str:
    return _ENDING.sub("", name)
