"""Writing a file so that it is either whole or untouched."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def check_place(path: Path) -> None:
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Give the name of a file.")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"{path} is in a folder that does not exist.")


def is_stream(path: Path) -> bool:
    """Whether it is a pipe or a device, such as /dev/stdout."""
    return path.exists() and not (path.is_file() or path.is_dir())


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch name to write to, which takes `path`'s place if all goes well.

    A link stays a link, a private file stays private, and a pipe is simply written to.
    """
    check_place(path)
    if is_stream(path):
        yield path
        return
    target = path.resolve()
    scratch = target.with_name(f"{target.name}.tmp{os.getpid()}")
    try:
        yield scratch
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)
