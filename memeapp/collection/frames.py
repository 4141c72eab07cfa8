"""A collection as flat rows: a result's columns, its metadata, and the decision on it."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from memeapp.batch.columns import REVIEW_COLUMNS, column_types, metadata_column
from memeapp.collection.arrays import Arrays, Ids
from memeapp.collection.database import Database, storable
from memeapp.collection.decisions import Decisions
from memeapp.collection.groups import originals
from memeapp.collection.memes import Meme, Memes
from memeapp.collection.metadata import MetadataIndex
from memeapp.collection.summary import Summary
from memeapp.collection.words import file_name

if TYPE_CHECKING:
    import pandas as pd

_DTYPES = {str: "string", bool: "boolean", int: "Int64", float: "float64"}
_CHUNK = 20_000


def reviewed(
    database: Database, ids: Ids | Sequence[int] | None = None, features: bool = True
) -> Iterator[tuple[Meme, dict[str, Any]]]:
    """Each meme with its REVIEW_COLUMNS. `original` is unknown until it has been grouped."""
    arrays, decisions = Arrays(database), Decisions(database)
    with database.reading():
        ids = Memes(database).ids() if ids is None else ids
        groups, grouped = originals(arrays), ~np.isnan(arrays["original"])
        themes = np.nan_to_num(arrays["theme"]).astype(int)
        decided = ~np.isnan(arrays["decision"])
    for meme in Memes(database).each(ids, features):
        record = decisions.standing([meme.id]).get(meme.id) if decided[meme.id] else None
        said = (record.decision, record.note, record.reviewer, record.at) if record else [None] * 4
        original = int(groups[meme.id]) if grouped[meme.id] else None
        values = meme.id, original, int(themes[meme.id]) or None, *said
        yield meme, dict(zip(REVIEW_COLUMNS, values, strict=True))


def result_columns(database: Database) -> dict[str, type]:
    return column_types(Summary(database).own_labels(), MetadataIndex(database).types())


def table_columns(database: Database) -> dict[str, type]:
    *results, last = result_columns(database).items()
    return {"file": str, **dict(results), **REVIEW_COLUMNS, last[0]: last[1]}


def table_row(meme: Meme, review: dict[str, Any]) -> dict[str, Any]:
    return {"file": file_name(meme.result.source) or None} | meme.row | review


def to_pandas(database: Database) -> "pd.DataFrame":
    import pandas as pd

    columns = table_columns(database)

    def rows() -> Iterator[dict[str, Any]]:
        """Texts are as they were read: a frame needs no escapes, as a terminal does."""
        for meme, review in reviewed(database, features=False):
            result = meme.result
            texts = {"text": result.text and result.text.value, "post": result.post}
            texts["source"] = result.source
            cells = (result.metadata or {}).items()
            texts |= {metadata_column(title): c for title, c in cells if isinstance(c, str)}
            exact = {name: text and storable(text) for name, text in texts.items()}
            yield table_row(meme, review) | exact

    def typed(chunk: list[dict[str, Any]]) -> "pd.DataFrame":
        dtypes = {name: _DTYPES[kind] for name, kind in columns.items()}
        return pd.DataFrame(chunk, columns=list(columns)).astype(dtypes)

    stream = rows()
    frames = [typed(chunk) for chunk in iter(lambda: list(islice(stream, _CHUNK)), [])]
    frame = pd.concat(frames or [typed([])], ignore_index=True)
    for column in MetadataIndex(database).columns():
        if column.kind == "date":
            written = frame[name := metadata_column(column.title)]
            has_zone = bool(written.str.endswith("+00:00").any())
            frame[name] = pd.to_datetime(written, errors="coerce", format="ISO8601", utc=has_zone)
    return frame
