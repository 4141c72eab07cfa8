"""The encoding of a text file, as people's programs save one."""

from pathlib import Path
from typing import IO

# Unicode, and the code pages in which Excel for Windows saves a "CSV".
_ENCODINGS = (
    "ascii utf-8 utf-8-sig utf-16 utf-16-le cp874 cp932 cp949 gb18030 big5hkscs "
    "cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256"
).split()


def encoding_of(content: bytes) -> str:
    import chardet

    found = chardet.detect(content, max_bytes=len(content) or 1, include_encodings=_ENCODINGS)
    return (found["encoding"] or "utf-8").lower()


def open_text(path: Path, sample: int = 4_000_000) -> IO[str]:
    """PowerShell's ">" saves UTF-16, and Excel a code page. The first `sample` bytes tell which."""
    with path.open("rb") as file:
        start = file.read(sample) + file.readline(100_000)
    encoding = "ascii" if start.isascii() else encoding_of(start)
    return path.open(encoding=encoding.replace("ascii", "utf-8"), errors="replace", newline="")
