"""Finds Telegram's exports among a run's inputs, so that their pictures come with their posts."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from memeapp.batch.inputs import members_called
from memeapp.batch.metadata import MetadataTable
from memeapp.batch.tables import from_telegram
from memeapp.batch.telegram import NAME, Export
from memeapp.schema.errors import InputError


class ChatExports:
    """In the given folders or one level below, and in ZIP archives. Other JSON is passed over."""

    def __init__(self, inputs: Iterable[tuple[str, str | None]]) -> None:
        """Each input is a path, and an upload's name."""
        # By real path, with the name that it is told by.
        self._found: dict[str, tuple[Path, Export]] = {}
        for path, name in inputs:
            for inner, content in _candidates(Path(path)):
                file = Path(name or path, inner)
                with suppress(InputError):
                    if (export := Export(content, file)).rows:
                        self._found[os.path.realpath(Path(path, inner))] = file, export

    @property
    def files(self) -> set[str]:
        """Their real paths."""
        return set(self._found)

    def table(self) -> MetadataTable | None:
        """One for all. Of several, each row names its export's folder, as their files' names repeat."""
        if not self._found:
            return None
        files, exports = zip(*self._found.values(), strict=True)
        levels = zip(*(file.parent.parts for file in files), strict=False)
        shared = [names[0] for names in takewhile(lambda names: len(set(names)) == 1, levels)]
        rows = [
            row | {"file": Path(*file.parent.parts[len(shared) :], row["file"]).as_posix()}
            for file, export in self._found.values()
            for row in export.rows
        ]
        others = [picture for export in exports for picture in export.others]
        path = Path(*shared, f"{NAME} files" if files[1:] else NAME)
        return MetadataTable(from_telegram(path, rows, others, sum(e.missing for e in exports)))


def folder_of_export(path: str) -> str:
    """An export's result.json stands for its folder. Any other path stays as it is."""
    folder, name = os.path.split(path)
    if name == NAME and os.path.realpath(path) in ChatExports([(folder or ".", None)]).files:
        return folder or "."
    return path


def _candidates(path: Path) -> Iterator[tuple[Path, bytes]]:
    """Each by its path within the input."""
    if not os.path.isdir(path):
        yield from ((Path(name), content) for name, content in members_called(str(path), NAME))
        return
    for file in sorted([*path.glob(NAME), *path.glob(f"*/{NAME}")]):
        with suppress(OSError):
            if file.is_file():
                yield file.relative_to(path), file.read_bytes()
