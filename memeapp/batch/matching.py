"""Joins a table's rows to pictures, by as much of the end of a path as a row gives."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote

from memeapp.batch.names import is_link, without_ending, without_query
from memeapp.batch.tables import Row
from memeapp.schema.errors import InputError

Parts = tuple[str, ...]


class RowIndex:
    """Letter case, the kind of slash and a missing ending do not matter."""

    def __init__(self, rows: Iterable[Row], table: Path, unit: str = "line") -> None:
        self._table, self._unit = table, unit
        self._whole: dict[Parts, list[Row]] = defaultdict(list)
        self._by_tail: dict[Parts, list[Row]] = defaultdict(list)
        self.unmatched: dict[int, Row] = {}  # by line
        for row in rows:
            parts = _parts(row.file)
            self._whole[parts].append(row)
            for tail in _tails(parts[1:]):
                self._by_tail[tail].append(row)
            self.unmatched[row.line] = row

    def match(self, sources: Iterable[str]) -> dict[str, Row]:
        """Each picture's row. Two rows that differ for one picture are an error."""
        matched = {}
        for source, (first, *others) in self.match_all(sources).items():
            if other := next((row for row in others if row.cells != first.cells), None):
                raise InputError(
                    f"{self._table}, {self._unit}s {first.line} and {other.line}: both fit {source}, "
                    "and they differ."
                )
            matched[source] = first
        return matched

    def match_all(self, sources: Iterable[str]) -> dict[str, list[Row]]:
        """Each picture's rows. A row that fits two pictures is an error."""
        fits: dict[int, tuple[Row, list[str]]] = {}
        for source in dict.fromkeys(sources):
            for row in self._rows_for(source):
                fits.setdefault(row.line, (row, []))[1].append(source)
        matched = defaultdict(list)
        for row, pictures in fits.values():
            self.unmatched.pop(row.line, None)
            for source in self._meant(row, pictures) if pictures[1:] else pictures:
                matched[source].append(row)
        return dict(matched)

    def unmatched_notes(self, most: int = 20) -> Iterator[str]:
        rows = list(self.unmatched.values())
        for row in rows[:most]:
            yield f'{self._table}, {self._unit} {row.line}: no picture matches "{row.file}".'
        if rows[most:]:
            yield f"{self._table}: no picture matches {len(rows) - most:,} more of its rows."

    def _rows_for(self, source: str) -> list[Row]:
        """Those that give most of its path. A row may give more, as one from another machine does."""
        place, typed = _parts(os.path.abspath(source)), _parts(source)
        for name in dict.fromkeys([place[-1], without_ending(place[-1])]):
            for tail in _tails((*place[:-1], name)):
                rows = self._whole.get(tail, [])
                if len(tail) >= len(typed) and not rows:
                    longer = self._by_tail.get(tail, ())
                    rows = [row for row in longer if not self._names_another(row, source)]
                if rows:
                    return [row for row in rows if source.endswith(row.file)] or rows
        return []

    def _names_another(self, row: Row, source: str) -> bool:
        named = self._places(row)
        return any(map(os.path.isfile, named)) and os.path.realpath(source) not in named

    def _meant(self, row: Row, sources: list[str]) -> list[str]:
        """The one picture, under each of its names, at which the row's path really leads."""
        places = {source: os.path.realpath(source) for source in sources}
        for place in self._places(row):
            if meant := [source for source in sources if places[source] == place]:
                return meant
        if len(set(places.values())) == 1:
            return sources
        exact = [source for source in sources if source.endswith(row.file)]
        if len(exact) == 1:
            return exact
        raise InputError(
            f'{self._table}, {self._unit} {row.line}: "{row.file}" fits both {sources[0]} and '
            f"{sources[1]}. Give more of its path."
        )

    def _places(self, row: Row) -> list[str]:
        """From the table's folder, then from the current one."""
        file = row.file.replace("\\", "/").replace("\0", "")
        return [os.path.realpath(path) for path in (self._table.parent / file, file)]


def _parts(path: str) -> Parts:
    if is_link(path):  # a download keeps a link's last part alone
        path = unquote(without_query(path)).rpartition("/")[2]
    folded = unicodedata.normalize("NFC", path).casefold()
    folded = re.sub(r"^(\d+)[.,]0$", r"\1", folded)  # pandas writes 12.0 in a column with a gap
    return tuple(part for part in re.split(r"[\\/]", folded) if part not in ("", ".", "..")) or (
        "",
    )


def _tails(parts: Parts) -> Iterator[Parts]:
    """Longest first."""
    return (parts[start:] for start in range(len(parts)))
