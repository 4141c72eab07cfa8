"""A table of posts: any columns about each picture, as numbers, dates or text."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from memeapp.batch import telegram
from memeapp.batch.dates import read_dates, why_no_dates
from memeapp.batch.inputs import Item
from memeapp.batch.matching import RowIndex
from memeapp.batch.names import is_link
from memeapp.batch.tables import POST_COLUMNS, Row, Table, read_table
from memeapp.schema.errors import InputError, UsageError
from memeapp.schema.options import DATE_ORDERS

Value = str | int | float | None
MAX_COLUMNS = 300
# Among numbers and dates.
_MISSING = frozenset("- – ? na n/a nan nat none null #n/a #div/0! #value! #ref!".split())
_NUMBER = re.compile(r"-?[0-9][0-9.,]*")
_MOST_GROUPS = 500  # different values, past which a column is no grouping
_POST_LIKE = ("text", "message", "body", "content", "full_text", "caption")
_EXACT = 15  # digits that a spreadsheet or a float keeps; a longer number is an id


@dataclass(frozen=True)
class Post:
    words: str | None  # posted beside the meme, and judged with it
    metadata: dict[str, Value]


class MetadataTable:
    def __init__(self, source: Path | Table, dates: str | None = None) -> None:
        """`dates` is the order of day and month, for a column that does not show it."""
        if dates not in (None, *DATE_ORDERS):
            raise UsageError(f"Dates are {' or '.join(DATE_ORDERS)}.")
        self._table = table = source if isinstance(source, Table) else read_table(source)
        path = table.path
        if not table.rows:
            raise InputError(" ".join([f"{path} has no row that names a picture.", *table.notes]))
        if table.titles.keys() >= {"item", "coder"}:
            raise InputError(
                f"{path} is a coder's sheet. Import it on the Validation page, or with "
                '"memeapp sample import".'
            )
        if len(table.titles) > MAX_COLUMNS:
            raise InputError(f"{path} has more than {MAX_COLUMNS} columns. Leave some out.")
        self.path, self._notes = path, list(table.notes)
        cells = {
            name: {row.line: row.cells[name] for row in table if row.cells[name]}
            for name in table.titles
            if name != table.file_column
        }
        values = {name: self._typed(table.titles[name], cells[name], dates) for name in cells}
        post = next((n for n in POST_COLUMNS if n in values and _are_words(values[n].values())), "")
        self._words = cells[post] if values.pop(post, None) else {}
        self._columns = {table.titles[name]: column for name, column in values.items()}
        if not post and (like := table.column(_POST_LIKE)):
            self._notes.append(
                f'{path}: "{table.titles[like]}" is kept as a column, and not judged. If it was '
                'posted beside the memes, call it "post" to have it judged with them.'
            )
        self._index = RowIndex(table, path, table.unit)
        self._repeated: list[list[Row]] = []
        self._counts = (0, 0)  # of pictures: with a row, and in all

    @property
    def types(self) -> dict[str, type]:
        """By each column's title."""
        return {
            title: next(map(type, column.values()), str) for title, column in self._columns.items()
        }

    @property
    def has_posts(self) -> bool:
        return bool(self._words)

    @property
    def is_chat_export(self) -> bool:
        return tuple(self._table.titles) == telegram.COLUMNS

    @property
    def content(self) -> list[tuple[str, Post]]:
        """The same however the table was saved."""
        return sorted(((row.file, self._post(row)) for row in self._table), key=ascii)

    def posts_of(self, sources: Sequence[str]) -> dict[str, Post]:
        """A picture is one meme, so one that was posted again takes its first row."""
        rows = self._index.match_all(sources)
        self._counts = len(rows), len(set(sources))
        self._repeated = [
            each for each in rows.values() if any(row.cells != each[0].cells for row in each)
        ]
        return {source: self._post(each[0]) for source, each in rows.items()}

    def memes_among(self, items: Sequence[Item]) -> list[Item]:
        """Without the thumbnails and avatars that an export holds beside its memes."""
        if not (others := {Path(file).parts[-2:] for file in self._table.other_pictures}):
            return list(items)
        others -= {Path(row.file).parts[-2:] for row in self._table}
        kept = [item for item in items if Path(item.source).parts[-2:] not in others]
        if count := len(items) - len(kept):
            self._notes.append(f"Left out, as thumbnails or avatars of the export: {count:,}.")
        return kept

    def given_to(self, items: Sequence[Item]) -> list[Item]:
        posts = self.posts_of([item.source for item in items])
        return [
            replace(
                item, post=post.words or item.post, metadata=(item.metadata or {}) | post.metadata
            )
            if (post := posts.get(item.source))
            else item
            for item in items
        ]

    def notes(self) -> Iterator[str]:
        yield from self._notes
        yield from self._index.unmatched_notes()
        if self._repeated:
            first, second, *_ = self._repeated[0]
            yield (
                f'{self.path}, {self._table.unit}s {first.line} and {second.line}: "{first.file}" '
                "is there twice. A picture counts once, with its first row. Pictures with "
                f"several rows: {len(self._repeated):,}."
            )
        yield "{}: joined to {:,} of {:,} memes.".format(self.path, *self._counts)

    def _post(self, row: Row) -> Post:
        cells = {title: column.get(row.line) for title, column in self._columns.items()}
        return Post(self._words.get(row.line), cells)

    def _typed(self, title: str, cells: dict[int, str], order: str | None) -> Mapping[int, Value]:
        given = {line: cell for line, cell in cells.items() if cell.lower() not in _MISSING}
        if not given:
            return cells
        try:
            if dates := read_dates(given, title, order, self._table.unit):
                return dates
        except InputError as error:
            raise InputError(f"{self.path}, {error}") from error
        first, *others = [*filter(None, (_numbers(given, *signs) for signs in (".,", ",.")))] or [
            {}
        ]
        if unclear := [line for other in others for line in given if other[line] != first[line]]:
            self._notes.append(
                f'{self.path}, {self._table.unit} {unclear[0]}: "{given[unclear[0]]}" may be '
                f'thousands or a fraction, so "{title}" is kept as text. Save it without '
                "thousands separators, or with another number of decimals."
            )
            return cells
        if first:
            return first
        if {cell.lower() for cell in cells.values()} <= {"true", "false"}:
            return {line: cell.lower() for line, cell in cells.items()}
        if doubt := _doubt(title, given):
            self._notes.append(f"{self.path}, {self._table.unit} {doubt[0]}: {doubt[1]}")
        return cells


def _doubt(title: str, cells: Mapping[int, str]) -> tuple[int, str] | None:
    """About a column of text that may not be meant as it stands: a line, and what to say of it."""
    others = [(line, cell) for line, cell in cells.items() if not _NUMBER.fullmatch(cell)]
    kept = f'so "{title}" is kept as text.'
    if others and len(others) <= len(cells) / 2:
        return others[0][0], f'"{others[0][1][:40]}" is not a number, {kept}'
    if reason := why_no_dates(cells, title):
        return reason
    if len(set(cells.values())) > _MOST_GROUPS:
        return None
    spellings: dict[str, str] = {}
    for line, cell in cells.items():
        plain = unicodedata.normalize("NFKC", cell).casefold().rstrip(".")
        if (other := spellings.setdefault(plain, cell)) != cell:
            return line, f'"{title}" has both "{other[:40]}" and "{cell[:40]}", as two groups.'
    return None


def _numbers(cells: Mapping[int, str], point: str, group: str) -> Mapping[int, Value] | None:
    """With these signs for decimals and thousands. Leading zeros make a code, such as 007."""
    whole = rf"0|[1-9]\d{{0,{_EXACT - 1}}}|[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}}){{1,4}}"
    pattern = re.compile(rf"[-−]?(?:{whole})(?:[{point}]\d+)?(?:E[-+]\d\d|e-\d\d)?", re.ASCII)
    if not all(map(pattern.fullmatch, cells.values())):
        return None
    plain = str.maketrans(f"{point}−", ".-", f"{group} '’")
    numbers = {line: float(cell.translate(plain)) for line, cell in cells.items()}
    if all(number.is_integer() and abs(number) < 10**_EXACT for number in numbers.values()):
        return {line: int(number) for line, number in numbers.items()}
    return numbers


def _are_words(values: Iterable[Value]) -> bool:
    """A column called "post" may as well hold each post's number or link."""
    given = list(values)
    return not given or any(isinstance(v, str) and (" " in v or not is_link(v)) for v in given)
