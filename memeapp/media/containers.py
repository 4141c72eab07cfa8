"""Knows a video by its first bytes, without loading a decoder."""

from collections.abc import Iterator
from contextlib import contextmanager

from memeapp.schema.errors import InputError
from memeapp.schema.install_hints import pip_hint

SIGNATURE_BYTES = 64
# FFmpeg's reader for each media type. It is never left to guess one.
DEMUXERS = {
    "video/mp4": "mov",
    "video/quicktime": "mov",
    "video/webm": "matroska",
    "video/x-matroska": "matroska",
}
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".webm", ".mkv")
# Pictures, sound and camera raw files that share MP4's structure.
_OTHER_BRANDS = (b"avi", b"hei", b"hev", b"mif", b"msf", b"M4A", b"M4B", b"M4P", b"crx", b"jxl")


def video_type(start: bytes) -> str | None:
    """The media type of a file that starts so, if it is a video."""
    box, brand = start[4:8], start[8:12]
    if box == b"ftyp" and not brand.startswith(_OTHER_BRANDS):
        return "video/quicktime" if brand == b"qt  " else "video/mp4"
    # An old QuickTime file has no brand. No text starts with a control character, as its size does.
    if box in (b"moov", b"mdat", b"wide", b"free") and start[0] < 0x20:
        return "video/quicktime"
    if start.startswith(b"\x1a\x45\xdf\xa3"):
        return "video/webm" if b"webm" in start[:SIGNATURE_BYTES] else "video/x-matroska"
    return None


@contextmanager
def needing_pyav() -> Iterator[None]:
    """For a late import. The stand-alone build leaves PyAV out, and a video must not end a run."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"Video needs PyAV, which is not installed. {pip_hint(['install', 'av'])}"
        ) from error
