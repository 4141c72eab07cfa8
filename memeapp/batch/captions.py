"""Captions and posts that the user supplies, and whether a caption is really the picture's."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from memeapp.batch.inputs import Item
from memeapp.batch.matching import RowIndex
from memeapp.batch.tables import POST_COLUMNS, TEXT_COLUMNS, read_table
from memeapp.encoders.wording import normalise
from memeapp.schema.errors import InputError
from memeapp.schema.results import Caption

UNLIKE = "The given caption is unlike what the picture says"
_PLAIN_SCORE = 0.9
_LEAST_LETTERS = 12
_LEAST_SHARED = 0.25  # of the picture's runs of four letters


class CaptionTable:
    def __init__(self, path: Path) -> None:
        table = read_table(path)
        self.path, self._notes = path, table.notes
        columns = {"text": table.column(TEXT_COLUMNS), "post": table.column(POST_COLUMNS)}
        self.has_posts = columns["post"] is not None
        if not any(columns.values()):
            raise InputError(
                f"{path} has no caption column. Call it one of: {', '.join(TEXT_COLUMNS)}; or "
                'call it "post", if it holds the text posted beside each meme.'
            )
        if not table.rows:
            raise InputError(f"{path} has a header, and no row that names a picture.")
        texts = [table.titles[name] for name in TEXT_COLUMNS if name in table.titles]
        if texts[1:]:
            self._notes.append(f'{path}: the captions are from "{texts[0]}", not "{texts[1]}".')
        # Other columns may differ between two rows for one picture without making them disagree.
        self._rows = [
            replace(row, cells={key: row.cells[name] for key, name in columns.items() if name})
            for row in table
        ]
        self._index = RowIndex(self._rows, path, table.unit)

    @property
    def content(self) -> list[tuple[str, ...]]:
        """The same however the table was saved."""
        return sorted({(row.file, *row.cells.values()) for row in self._rows})

    def given_to(self, items: Sequence[Item]) -> list[Item]:
        rows = self._index.match(item.source for item in items)
        return [
            replace(
                item, text=row.cells.get("text") or None, post=row.cells.get("post") or item.post
            )
            if (row := rows.get(item.source))
            else item
            for item in items
        ]

    def notes(self) -> Iterator[str]:
        yield from self._notes
        yield from self._index.unmatched_notes()


def unlike_note(given: str, read: Caption) -> str | None:
    """A note, if the picture plainly says something that the given caption mostly lacks."""
    plain = [x.text for x in read.lines if x.role == "caption" and x.score >= _PLAIN_SCORE]
    lines = list(map(_letters, plain))
    runs = [line[start : start + 4] for line in lines for start in range(len(line) - 3)]
    if sum(map(len, lines)) < _LEAST_LETTERS or not runs:
        return None
    letters = _letters(given)
    if sum(run in letters for run in runs) >= _LEAST_SHARED * len(runs):
        return None
    # A caption may leave out the writing in the scene, such as a sign or a screen.
    said, own = _letters(read.value), [letters[i : i + 4] for i in range(len(letters) - 3)]
    if len(letters) >= _LEAST_LETTERS and sum(run in said for run in own) > 0.7 * len(own):
        return None
    quoted = read.value if len(read.value) <= 80 else f"{read.value[:80]}…"
    return f'{UNLIKE} ("{quoted}"). If it was posted beside the meme, give it as a post.'


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", normalise(text))
