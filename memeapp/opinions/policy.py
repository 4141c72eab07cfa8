"""A community's own rules, in plain words."""

import os
from pathlib import Path

from memeapp.schema.encodings import encoding_of
from memeapp.schema.errors import UsageError

MAX_POLICY = 8000  # characters


def read_policy(path: str | os.PathLike[str]) -> str:
    """The same text, whichever encoding and line endings its editor saved it with."""
    try:
        with Path(path).expanduser().open("rb") as file:
            content = file.read(4 * MAX_POLICY + 4)
    except OSError as error:
        raise UsageError(f"The policy {path} cannot be read: {error.strerror}.") from error
    text = content.decode(encoding_of(content), errors="replace").removeprefix("\ufeff")
    text = "\n".join(text.strip().splitlines())
    if "\0" in text or text.startswith(("%PDF", "{\\rtf")):
        raise UsageError(f"The policy {path} is not plain text. Save it as a .txt file.")
    if not text:
        raise UsageError(f"The policy {path} is empty.")
    if len(text) > MAX_POLICY:
        raise UsageError(f"The policy {path} is over the limit of {MAX_POLICY:,} characters.")
    return text
