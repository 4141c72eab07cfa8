"""A set of results, held so that it can be counted, searched, sorted and grouped."""

import json
import tempfile
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from memeapp.batch.columns import column_types, custom_labels
from memeapp.batch.formats import Stored
from memeapp.collection import grouping
from memeapp.schema.errors import InputError
from memeapp.schema.results import LAYOUT_SIDE, Features
from memeapp.schema.tasks import CLASSES, EMOTIONS, MISOGYNY_TYPES
from memeapp.store.manifest import Bundle
from memeapp.verdicts.methods import WIDTH

UNKNOWN = "unknown"


@dataclass(frozen=True)
class Chart:
    title: str
    counts: dict[str, int]
    total: int


@dataclass(frozen=True)
class Group:
    key: int
    name: str
    size: int
    sentiments: dict[str, int]


class Findings:
    """`table` has the flat columns. Whole results wait in a scratch file until one is asked for."""

    def __init__(self, results: Iterable[Stored], templates: Bundle) -> None:
        self._scratch, self._lock = tempfile.TemporaryFile(), threading.Lock()  # noqa: SIM115
        self._places: list[int] = []
        rows, vectors, layouts = [], [], []
        for stored in results:
            self._places.append(self._scratch.tell())
            self._scratch.write(json.dumps(stored.result).encode() + b"\n")
            features = _features(stored)
            rows.append(stored.row)
            vectors.append(
                np.zeros(WIDTH, np.float32) if features.picture is None else features.picture
            )
            layouts.append(
                np.zeros((LAYOUT_SIDE,) * 2, np.uint8)
                if features.layout is None
                else features.layout
            )
        if not rows:
            raise InputError("There are no results in it.")
        self.custom = custom_labels(name for row in rows for name in row)
        self.table = pd.DataFrame(rows, columns=list(column_types(self.custom)))
        table = self.table
        table["text"], table["source"] = (
            table[name].fillna("").astype(str) for name in ("text", "source")
        )
        table["flagged"] = table.misogyny.eq(True) | (table.offence_level.astype(float) >= 2)
        table["unsure"] = table.misogyny_unsure.eq(True) | table.offence_unsure.eq(True)
        self._words = (table.text + " " + table.source).str.casefold()
        self._vectors, shapes = np.array(vectors), grouping.layout_vectors(np.array(layouts))
        table["original"] = grouping.near_duplicates(shapes, self._vectors, table.text.tolist())
        table["seen"] = self._vectors.any(1)
        table["copies"] = table.groupby("original").original.transform("size")
        names = pd.Series(grouping.template_names(templates, shapes, self._vectors), dtype=object)
        named_first = table.index.to_series().groupby(names).transform("first")
        # Known templates are grouped by name; the rest among themselves.
        shapes[names.notna()] = 0
        table["group"] = named_first.fillna(
            pd.Series(grouping.same_template(shapes, self._vectors))
        ).astype(int)
        table["template"] = names.fillna(UNKNOWN)

    def result(self, index: int) -> dict[str, Any] | None:
        with self._lock:
            self._scratch.seek(self._places[index])
            result: dict[str, Any] | None = json.loads(self._scratch.readline())
        return result

    @property
    def scores(self) -> list[str]:
        """The score columns that have values."""
        names = [name for name, kind in column_types(self.custom).items() if kind is float]
        return [name for name in names if self.table[name].notna().any()]

    def charts(self) -> list[Chart]:
        table, charts = self.table, []
        for task, labels in CLASSES.items():
            counts = {label: int(table[task].eq(label).sum()) for label in labels}
            charts.append(Chart(task.capitalize(), counts, int(table[task].count())))
        own = [f"custom_{name}" for name in self.custom]
        for title, tasks in (
            ("Emotion type", EMOTIONS),
            ("Misogyny", ("misogyny", *MISOGYNY_TYPES)),
            ("Your labels", own),
        ):
            counts = {
                task.removeprefix("custom_"): int(table[task].eq(True).sum()) for task in tasks
            }
            charts.append(Chart(title, counts, int(table[tasks[0]].count()) if tasks else 0))
        return [chart for chart in charts if chart.total]

    def groups(self, most: int) -> list[Group]:
        """The largest groups: every named template, and unknown ones with two memes or more."""
        table = self.table
        sizes = table.group.value_counts()
        sizes = sizes[(sizes > 1) | (table.template[sizes.index] != UNKNOWN).to_numpy()]
        return [
            Group(
                key,
                table.template[key],
                size,
                {
                    s: int(table.sentiment[table.group == key].eq(s).sum())
                    for s in CLASSES["sentiment"]
                },
            )
            for key, size in sizes.head(most).items()
        ]

    def having(self, words: str) -> pd.Series:
        """Which memes have every word in their caption or file name."""
        found = pd.Series(True, self.table.index)
        for word in words.casefold().split():
            found &= self._words.str.contains(word, regex=False)
        return found

    def likeness(self, index: int) -> pd.Series:
        """The picture encoder also reads, so this finds like topics as well as like pictures."""
        return pd.Series(self._vectors @ self._vectors[index])


def _features(stored: Stored) -> Features:
    try:
        packed = stored.result and stored.result["features"]
        return Features.from_dict(packed) if packed else Features(None, None)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"The result for {stored.row['source']} has damaged features.") from error
