"""One visitor's open collection, and which of its memes the gallery shows."""

import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import pandas as pd

from memeapp import pages
from memeapp.batch.inputs import Inputs, Item, item_at
from memeapp.collection.findings import Findings
from memeapp.schema.tasks import SENTIMENTS, TASKS

PAGE = 24


def filters() -> list[str]:
    flags = [task.name for task in TASKS.values() if task.kind != "choice"]
    return ["all", "flagged", "unsure", *flags, *SENTIMENTS, "failed"]


@dataclass(frozen=True)
class Query:
    words: str = ""
    only: str = "all"
    score: str | None = None
    least: float = 0.0
    ascending: bool = False
    merge_copies: bool = True


class OpenCollection:
    """Results, with the pictures that go with them."""

    def __init__(self, findings: Findings, path: Path, items: dict[str, Item], local: bool) -> None:
        self.findings, self.path, self._items, self._local = findings, path, items, local
        self.thumbnail = lru_cache(40 * PAGE)(lambda index: pages.thumbnail(self.item(index)))

    def item(self, index: int) -> Item | None:
        """A result file can name any path, so on a shared server only uploads are opened."""
        result = self.findings.result(index)
        source = (result.source if result else self.findings.table.source[index]) or ""
        return self._items.get(source) or (item_at(source) if self._local else None)

    def matching(self, query: Query, focus: tuple[str, int] | None) -> pd.Index:
        """`focus` is ("like", meme), ("copies", original) or ("group", template)."""
        table = self.findings.table
        kind, key = focus or ("", 0)
        keep = self.findings.having(query.words)
        if query.only in SENTIMENTS:
            keep &= table.sentiment.eq(query.only)
        elif query.only != "all":
            keep &= table.status.ne("ok") if query.only == "failed" else table[query.only].eq(True)
        if kind in ("copies", "group"):
            keep &= table["original" if kind == "copies" else "group"].eq(key)
        order = table[query.score].astype(float) if query.score else -table.index.to_series()
        if query.score and query.least:
            keep &= order >= query.least
        order = self.findings.likeness(key) if kind == "like" else order
        found = (
            order[keep]
            .sort_values(ascending=query.ascending and kind != "like", kind="stable")
            .index
        )
        return (
            found[~table.original[found].duplicated()]
            if query.merge_copies and kind != "copies"
            else found
        )


class Visit:
    def __init__(self) -> None:
        self.open: OpenCollection | None = None
        self.page = 0
        self.focus: tuple[str, int] | None = None
        self.stop = threading.Event()

    def __deepcopy__(self, memo: object) -> "Visit":
        """Gradio copies the first value for each new visitor."""
        return Visit()


def uploaded_items(paths: Iterable[str], inputs: Inputs) -> Iterator[Item]:
    """Named as the visitor knows them, without the server's folders."""
    seen = Counter[str]()
    for path in paths:
        name = Path(path).name
        seen[name] += 1
        name += f" ({seen[name]})" if seen[name] > 1 else ""
        for item in inputs.expand([path], named=False):
            yield replace(item, source=name + item.source.removeprefix(path))
