"""A set of results, held so that it can be counted, searched, sorted and grouped."""

import json
import tempfile
import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from memeapp.batch.columns import column_types, custom_labels
from memeapp.batch.formats import Stored
from memeapp.collection import grouping
from memeapp.media.pictures import Floats
from memeapp.reposts.fingerprint import Fingerprint, fingerprint_of
from memeapp.schema.errors import InputError
from memeapp.schema.features import LAYOUT_SIDE, BundleId, Features
from memeapp.schema.results import Analysis
from memeapp.schema.tasks import PART_TITLES, SENTIMENTS, Task, all_tasks
from memeapp.store.manifest import Bundle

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
        rows, features = [], []
        for stored in results:
            self._places.append(self._scratch.tell())
            whole = stored.result and stored.result.to_dict()
            self._scratch.write(json.dumps(whole).encode() + b"\n")
            rows.append(stored.row)
            held = (stored.result and stored.result.features) or Features()
            features.append(Features(held.pictures, layout=held.layout))
        if not rows:
            raise InputError("There are no results in it.")
        self.custom = custom_labels(name for row in rows for name in row)
        self.tasks = all_tasks(self.custom)
        self.table = table = pd.DataFrame(rows, columns=list(column_types(self.custom)))
        table["text"], table["source"] = (
            table[name].fillna("").astype(str) for name in ("text", "source")
        )
        self._mark_for_review()
        self._words = (table.text + " " + table.source).str.casefold()
        # Vectors of two encoders do not compare, so only the commonest one's are used.
        counts = Counter(encoder for each in features for encoder in each.pictures)
        self.encoder = max(counts, key=counts.__getitem__, default=None)
        self.incomparable = counts.total() - counts[self.encoder] if self.encoder else 0
        self._vectors = _vectors(features, self.encoder)
        self.names_templates = self.encoder in (None, *templates.manifest.required.values())
        self._group(features, templates)

    def _mark_for_review(self) -> None:
        table, counting = self.table, [task for task in self.tasks if task.risk_from]
        levels = (table[f"{t.name}_level" if t.has_level else t.name] for t in counting)
        reached = [
            level.astype(float) >= task.risk_from
            for task, level in zip(counting, levels, strict=True)
        ]
        # A result from before there was a risk is flagged by any verdict that counts toward it.
        table["flagged"] = np.where(
            table.flagged.isna(), np.any(reached, 0), table.flagged.eq(True)
        )
        table["unsure"] = table[[f"{task.name}_unsure" for task in counting]].eq(True).any(axis=1)

    def _fingerprint(self, index: int) -> Fingerprint | None:
        result = self.result(index)
        return result and fingerprint_of(result)

    def _group(self, features: Sequence[Features], templates: Bundle) -> None:
        table, vectors, blank = self.table, self._vectors, np.zeros((LAYOUT_SIDE,) * 2, np.uint8)
        layouts = [blank if each.layout is None else each.layout for each in features]
        shapes = grouping.layout_vectors(np.array(layouts))
        table["original"] = grouping.near_duplicates(len(table), self._fingerprint)
        table["seen"] = vectors.any(axis=1)
        table["copies"] = table.groupby("original").original.transform("size")
        names = pd.Series([None] * len(table), dtype=object)
        if self.encoder and self.names_templates:
            names[:] = grouping.template_names(templates, shapes, vectors)
        named_first = table.index.to_series().groupby(names).transform("first")
        # Known templates are grouped by name; the rest among themselves.
        shapes[names.notna()] = 0
        table["group"] = named_first.fillna(
            pd.Series(grouping.same_template(shapes, vectors))
        ).astype(int)
        table["template"] = names.fillna(UNKNOWN)

    def result(self, index: int) -> Analysis | None:
        with self._lock:
            self._scratch.seek(self._places[index])
            stored = json.loads(self._scratch.readline())
        return Analysis.from_dict(stored) if stored else None

    @property
    def scores(self) -> list[str]:
        """The score columns that have values."""
        names = [name for name, kind in column_types(self.custom).items() if kind is float]
        return [name for name in names if self.table[name].notna().any()]

    def charts(self) -> list[Chart]:
        """One for each choice, and one for each part's flags. Unanswered tasks are left out."""
        table, charts = self.table, []
        answered = [task for task in self.tasks if table[task.name].count()]
        for task in (task for task in answered if task.kind == "choice"):
            counts = {label: int(table[task.name].eq(label).sum()) for label in task.labels}
            charts.append(Chart(task.title, counts, int(table[task.name].count())))
        for part, title in PART_TITLES.items():
            if flags := [task for task in answered if task.part == part and task.kind != "choice"]:
                charts.append(self._flag_chart(title, flags))
        return charts

    def _flag_chart(self, title: str, flags: Sequence[Task]) -> Chart:
        counts = {task.title: int(self.table[task.name].eq(True).sum()) for task in flags}
        return Chart(title, counts, max(int(self.table[task.name].count()) for task in flags))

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
                {s: int(table.sentiment[table.group == key].eq(s).sum()) for s in SENTIMENTS},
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


def _vectors(features: Sequence[Features], encoder: BundleId | None) -> Floats:
    """(memes, width), with zeros where a meme has none from this encoder."""
    found = [each.pictures.get(encoder) if encoder else None for each in features]
    widths = {len(vector) for vector in found if vector is not None}
    if len(widths) > 1:
        raise InputError("Some of the results have damaged features.")
    blank = np.zeros(max(widths, default=1), np.float32)
    return np.array([blank if vector is None else vector for vector in found])
