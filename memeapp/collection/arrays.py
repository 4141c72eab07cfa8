"""Arrays with a place for every meme, stored in blocks.

A million values are read in milliseconds, so every filter, sort and count is plain NumPy, and a
task that is declared later is only another name. A meme's number is its place; place 0 is unused.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from memeapp.collection.database import Database

Ids = NDArray[np.intp]
Mask = NDArray[np.bool_]
Column = NDArray[np.float32]  # NaN where unknown
MAX_MEMES = 2**24 - 1  # a column may hold the numbers of memes, and float32 is exact up to here
_BLOCK = 1024


def write_blocks(
    database: Database,
    table: str,
    name: str,
    ids: Ids,
    values: NDArray[Any],
    size: int,
    blank: float,
) -> None:
    """`values` has a row for each of `ids`. A block holds `size` rows, less those past its last."""
    order = np.argsort(ids, kind="stable")
    blocks, starts = np.unique(ids[order] // size, return_index=True)
    with database.writing() as sql:
        for block, rows in zip(blocks.tolist(), np.split(order, starts[1:]), strict=False):
            query = f"SELECT data FROM {table} WHERE name = ? AND block = ?"
            (data,) = sql.execute(query, (name, block)).fetchone() or (b"",)
            old = np.frombuffer(data, values.dtype).reshape(-1, *values.shape[1:])
            places = ids[rows] % size
            new = np.full((max(len(old), places.max() + 1), *old.shape[1:]), blank, values.dtype)
            new[: len(old)], new[places] = old, values[rows]
            sql.execute(f"REPLACE INTO {table} VALUES (?, ?, ?)", (name, block, new.tobytes()))


class Arrays:
    """Read several within one `Database.reading()`, and they have one length."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def __len__(self) -> int:
        with self._database.reading() as sql:
            return int(sql.execute("SELECT coalesce(max(id), 0) + 1 FROM memes").fetchone()[0])

    def __getitem__(self, name: str) -> Column:
        with self._database.reading() as sql:
            column = np.full(len(self), np.nan, np.float32)
            for block, data in sql.execute("SELECT block, data FROM arrays WHERE name = ?", [name]):
                column[block * _BLOCK :][: len(data) // 4] = np.frombuffer(data, "<f4")
        return column

    def marked(self, name: str) -> Mask:
        return np.asarray(self[name] == 1)

    def analysed(self) -> Mask:
        """The current memes that did not fail."""
        return self.marked("current") & ~self.marked("failed")

    def mask(self, ids: ArrayLike) -> Mask:
        mask = np.zeros(len(self), bool)
        mask[np.asarray(ids, np.intp)] = True
        return mask

    def names(self) -> list[str]:
        with self._database.reading() as sql:
            return [name for (name,) in sql.execute("SELECT DISTINCT name FROM arrays")]

    def put(self, name: str, ids: ArrayLike, values: ArrayLike) -> None:
        memes = np.asarray(ids, np.intp)
        numbers = np.broadcast_to(np.asarray(values, "<f4"), memes.shape)
        write_blocks(self._database, "arrays", name, memes, numbers, _BLOCK, np.nan)

    def drop(self, name: str) -> None:
        with self._database.writing() as sql:
            sql.execute("DELETE FROM arrays WHERE name = ?", [name])

    def drop_empty(self, prefix: str) -> None:
        """Those that no meme has a value in any more."""
        with self._database.writing():
            current = self.marked("current")
            for name in self.names():
                if name.startswith(prefix) and np.isnan(self[name][current]).all():
                    self.drop(name)

    def put_rows(self, rows: Mapping[int, Mapping[str, float]]) -> None:
        """Each meme's values, by name."""
        columns: dict[str, dict[int, float]] = defaultdict(dict)
        for meme, row in rows.items():
            for name, value in row.items():
                columns[name][meme] = value
        with self._database.writing():
            for name, column in columns.items():
                self.put(name, list(column), list(column.values()))
