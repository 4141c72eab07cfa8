"""The labels that people gave to a collection's memes, for `memeapp adapt` to learn from."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from memeapp.adaptation.labels import SPELLINGS
from memeapp.batch.tables import FILE_COLUMNS, TEXT_COLUMNS
from memeapp.collection.codes import Codes
from memeapp.collection.database import Database, now, storable
from memeapp.collection.memes import Memes
from memeapp.collection.words import file_name, folded
from memeapp.schema.errors import InputError
from memeapp.schema.results import Analysis, Choice
from memeapp.schema.tasks import TASKS, Task, own_task, task_named

Labels = dict[str, str]  # by task or own label, as a labels table writes them
_TAKEN = {"", "id", "split", *FILE_COLUMNS, *TEXT_COLUMNS, *SPELLINGS}
_FIELDS = "id, meme, file, caption, labels, author, at"


@dataclass(frozen=True)
class Correction:
    id: int
    meme: int | None  # None for one that 1.0.0 kept in a browser, until its picture is added
    file: str
    caption: str
    labels: Labels
    author: str
    at: str


def suggested(result: Analysis) -> Labels:
    """The model's answers, for a reviewer to start from."""
    labels = {}
    for name, verdict in result.verdicts.items():
        key = name if name in TASKS else task_named(name).title
        if isinstance(verdict, Choice):
            labels[key] = verdict.label
        else:
            labels[key] = str(int(verdict.present) if verdict.level is None else verdict.level)
    return labels


def changed(
    labels: Mapping[str, str], changes: Mapping[str, str | None], own: Iterable[Task] = ()
) -> Labels:
    """None takes a label away. A type implies its parent, and goes when the parent does."""
    result: dict[str, str | None] = {**labels}
    tasks = {task.title: task for task in own} | TASKS
    for name, value in changes.items():
        result[_checked(name, value, tasks)] = value
    for parent in (task for task in TASKS.values() if task.children):
        children = [child.name for child in parent.children]
        if parent.name in changes and changes[parent.name] != "1":
            result |= {child: changes[parent.name] for child in children if result.get(child)}
        elif any(result.get(child) == "1" for child in children):
            result[parent.name] = "1"
    return {name: value for name, value in result.items() if value is not None}


def own_label(name: str) -> str:
    """The name for a label of the user's own, as `adapt` will read it back from a table."""
    label = "_".join(re.findall(r"[^\W_]+", name.lower()))
    if label in _TAKEN or label in TASKS or len(label) > 40:
        raise InputError(f'"{name[:60]}" cannot name a label of your own. Choose another word.')
    return label


def _checked(name: str, value: str | None, tasks: Mapping[str, Task]) -> str:
    if value is None:
        return name
    name = name if name in tasks else own_label(name)
    if value not in (allowed := tasks.get(name, task_named(name)).values):
        raise InputError(f'{name} cannot be "{value}". Use one of: {", ".join(allowed)}.')
    return name


class Corrections:
    def __init__(self, database: Database) -> None:
        self._database, self._memes = database, Memes(database)

    def save(
        self,
        meme: int,
        changes: Mapping[str, str | None],
        author: str,
        shown: Analysis | None = None,
        confirms: bool = True,
    ) -> Correction | None:
        """Changes these labels alone, so that two tabs do not erase each other's work.

        The first save also `confirms` the model's other answers: those of `shown`, or else the
        stored ones. A meme that is left with no label has no correction.
        """
        with self._database.writing() as sql:
            result, before = self._memes[meme].result, self.of(meme)
            start = before.labels if before else suggested(shown or result) if confirms else {}
            own = [*(shown or result).own_labels, *(code.task for code in Codes(self._database))]
            labels = changed(start, changes, own)
            text = (shown or result).text
            caption = before.caption if before and not shown else text.value if text else ""
            sql.execute(
                "INSERT INTO corrections VALUES (NULL, ?1, NULL, ?2, ?3, ?4, ?5, ?6) ON CONFLICT"
                " (meme) DO UPDATE SET caption = ?3, labels = ?4, author = ?5, at = ?6",
                (meme, *_texts(result.source or "", caption, labels, author), now()),
            )
            return self.of(meme)

    def of(self, meme: int) -> Correction | None:
        return next(iter(self._select("meme = ?", meme)), None)

    def __iter__(self) -> Iterator[Correction]:
        return iter(self._select("id > ?", 0))

    def __len__(self) -> int:
        with self._database.reading() as sql:
            return int(
                sql.execute("SELECT count(*) FROM corrections WHERE labels != '{}'").fetchone()[0]
            )

    def latest(self, count: int, offset: int = 0) -> list[Correction]:
        return self._select("id > ?", 0, f"at DESC, id DESC LIMIT {count:d} OFFSET {offset:d}")

    def answers(self, label: str) -> dict[int, str]:
        """By meme, the latest last."""
        query = (
            "SELECT meme, label.value FROM corrections, json_each(labels) label"
            " WHERE label.key = ? AND meme IS NOT NULL ORDER BY at, corrections.id"
        )
        with self._database.reading() as sql:
            return dict(sql.execute(query, [label]))

    def own_labels(self) -> list[Task]:
        """Those that were given, and those of the codebook."""
        with self._database.reading() as sql:
            given = sql.execute(
                "SELECT label.key, json_group_array(DISTINCT label.value)"
                " FROM corrections, json_each(labels) label GROUP BY label.key"
            )
            values = {name: set(json.loads(each)) for name, each in given if name not in TASKS}
        tasks = {n: own_task(n, () if v <= {"0", "1"} else sorted(v)) for n, v in values.items()}
        return list((tasks | {code.name: code.task for code in Codes(self._database)}).values())

    def remove(self, number: int, label: str | None = None) -> None:
        """One label, or all. The row stays, so that a browser's copy is not carried over again."""
        with self._database.writing() as sql:
            for correction in self._select("id = ?", number):
                left = changed(correction.labels, {label: None}) if label else {}
                sql.execute(
                    "UPDATE corrections SET labels = ? WHERE id = ?", (json.dumps(left), number)
                )

    def adopt(self, key: str, correction: Correction) -> bool:
        """Takes in one from elsewhere, once, and never over one that is here."""
        said = _texts(correction.file, correction.caption, correction.labels, correction.author)
        with self._database.writing() as sql:
            insert = "INSERT OR IGNORE INTO corrections VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)"
            return bool(sql.execute(insert, (correction.meme, key, *said, correction.at)).rowcount)

    def carry_over(self, kept: Mapping[str, Mapping[str, object]], author: str) -> int:
        """From what 1.0.0 kept in a browser: a file, a caption and cells, under each key."""
        count = 0
        with self._database.writing():
            for key, cells in kept.items():
                labels = {name: str(cell) for name, cell in cells.items() if cell not in ("", None)}
                file, caption = labels.pop("file", ""), labels.pop("caption", "")
                earlier = Correction(0, None, file, caption, labels, author, now())
                count += self.adopt(f"browser {storable(key)}", earlier)
            self.link()
        return count

    def link(self) -> None:
        """Gives each correction without a meme the one that it fits, if just one does."""
        with self._database.writing() as sql:
            for correction in self._select("meme IS NULL AND id > ?", 0):
                named = self._memes.named(file_name(correction.file))
                if len(memes := [meme for meme in named if _fits(correction, meme.result)]) == 1:
                    update = "UPDATE OR IGNORE corrections SET meme = ? WHERE id = ?"
                    sql.execute(update, (memes[0].id, correction.id))

    def awaiting(self, result: Analysis) -> Correction | None:
        """The correction that `link` would give to this result."""
        waiting = self._select("meme IS NULL AND id > ?", 0)
        return next((each for each in waiting if _fits(each, result)), None)

    def _select(self, where: str, value: int, order: str = "id") -> list[Correction]:
        query = (
            f"SELECT {_FIELDS} FROM corrections WHERE {where} AND labels != '{{}}' ORDER BY {order}"
        )
        with self._database.reading() as sql:
            rows = sql.execute(query, [value]).fetchall()
        named = file_name if self._database.uploads else str
        return [
            Correction(number, meme, named(file), caption, json.loads(labels), author, at)
            for number, meme, file, caption, labels, author, at in rows
        ]


def _fits(correction: Correction, result: Analysis) -> bool:
    """By name and caption. Every pasted picture has one name, so such a one needs words."""
    name, words = file_name(correction.file), folded(correction.caption)
    same = (name, words) == (
        file_name(result.source),
        folded(result.text.value if result.text else ""),
    )
    return same and bool(words or not name.startswith(("image.", "clipboard.")))


def _texts(file: str, caption: str, labels: Labels, author: str) -> tuple[str, ...]:
    return storable(file), storable(caption), json.dumps(labels), storable(author)
