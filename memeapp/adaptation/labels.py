"""The labels table that the app exports, and that `memeapp adapt` and the trainers read."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from memeapp.batch.columns import column_types, custom_labels
from memeapp.batch.tables import TEXT_COLUMNS, TRANSLATED_TRUTHS, Row, Table, as_text_cell
from memeapp.schema.errors import InputError
from memeapp.schema.tasks import OWN, TASKS, Task, own_task, task_named

SPELLINGS = {
    "humor": "humour",
    "offense": "offence",
    "offensive": "offence",
    "misogynous": "misogyny",
    "motivational": "motivation",
}
FLAGS = {"0": 0, "1": 1, "no": 0, "yes": 1, "n": 0, "y": 1, "false": 0, "true": 1}
_TRANSLATED = {word: str(int(truth)) for word, truth in TRANSLATED_TRUTHS.items()}
_TICKS = frozenset("x × ✓ ✔ ✅ ☑".split())
_UNKNOWN = frozenset("? ?? ??? - – na n/a #n/a nan null unknown unsure unclear".split())
BY_MODEL = "model_labelled"  # the column that names the model, if one made a row's labels
_NOT_LABELS = ("id", "split", BY_MODEL, *TEXT_COLUMNS)
_MOST_CONTRADICTED = 0.1  # of a type's memes, which lack its parent
LEAST_EXAMPLES = 5  # of each of two values, to learn a label from
MOST_CATEGORIES = 20


@dataclass(frozen=True)
class Labels:
    by_line: dict[int, dict[str, int]]
    notes: list[str]  # for the user: each column that is not used, or not as it might seem
    tasks: dict[str, Task]  # by the names that `by_line` has


def read_labels(table: Table) -> Labels:
    """Every column is used, or a note says why not."""
    notes: list[str] = []
    columns: dict[str, list[str]] = {}
    categories: dict[str, list[str]] = {}
    for name, title in table.titles.items():
        cells = [row.cells[name] for row in table]
        if name == table.file_column or name in _NOT_LABELS or not any(cells):
            continue
        task = SPELLINGS.get(name, name)
        if task in columns:
            raise InputError(f"{table.path} has two columns for {task}. Remove one.")
        if _is_ticked(cells) and task_named(task).kind == "flag":
            cells = [_from_tick(cell) for cell in cells]
            notes.append(f'In column "{title}", a mark is taken for yes, and an empty cell for no.')
        if task not in TASKS and (reason := _why_no_label(table, cells)):
            notes.append(f'Column "{title}" is not used: {reason}.')
            continue
        columns[task], counts = cells, _counts(cells)
        if task not in TASKS and not counts.keys() <= FLAGS.keys():
            categories[task] = sorted(counts)
            listed = ", ".join(f"{value} ({counts[value]:,})" for value in categories[task])
            notes.append(f'Column "{title}" has the categories {listed}.')
    for child in [TASKS[name] for name in columns if name in TASKS and TASKS[name].parent]:
        notes += _settle_child(child, columns)
    own = {
        name: own_task(task_named(name).title, categories.get(name, ()))
        for name in columns
        if name not in TASKS
    }
    check_apart(own.values())
    rows = (
        replace(row, cells={name: cells[index] for name, cells in columns.items()})
        for index, row in enumerate(table)
    )
    return Labels({row.line: labels_of(row, own, table.path) for row in rows}, notes, TASKS | own)


def labels_of(row: Row, own: Mapping[str, Task], table: Path) -> dict[str, int]:
    """A class index, level or flag for each task whose cell holds an answer."""
    labels = {}
    for column, cell in row.cells.items():
        task = SPELLINGS.get(column, column)
        if (task in TASKS or task in own) and (value := _plain(cell)):
            allowed = _allowed(own.get(task) or TASKS[task])
            if value not in allowed:
                raise InputError(
                    f'{table}, line {row.line}: {column} is "{cell}". Use one of: {", ".join(allowed)}.'
                )
            labels[task] = allowed[value]
    # A child is asked only of memes that have its parent.
    return {
        task: value
        for task, value in labels.items()
        if labels.get(task_named(task).parent or "", 1)
    }


def category(cell: str) -> str:
    """As a table's cell is read. Empty for an unknown answer."""
    return _plain(cell)


def check_apart(own: Iterable[Task]) -> None:
    """A category's score has the column LABEL_CATEGORY, which must not read as another's."""
    tasks = list(own)
    columns = [column for column in column_types(tasks) if column.startswith(f"{OWN}_")]
    found = custom_labels(columns)
    if unclear := [task.title for task in tasks if task.labels and task not in found]:
        raise InputError(
            f'The columns of "{unclear[0]}" could not be told from those of another label, or from '
            'its own "score" or "unsure". Rename it or its category.'
        )


def label_cells(labels: Mapping[str, int], tasks: Mapping[str, Task]) -> dict[str, str]:
    """The reverse of `labels_of`."""
    return {task: tasks[task].values[value] for task, value in labels.items()}


def write_labels(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    """Each row has a picture's `file`, its `caption`, and its labels by task."""
    columns = list(
        dict.fromkeys(["file", "caption", *TASKS, *(name for row in rows for name in row)])
    )
    with path.open("w", newline="", encoding="utf-8-sig", errors="backslashreplace") as file:
        writer = csv.writer(file)
        writer.writerow(map(as_text_cell, columns))
        writer.writerows([as_text_cell(str(row.get(name, ""))) for name in columns] for row in rows)


def _allowed(task: Task) -> dict[str, int]:
    numbered = {value: index for index, value in enumerate(task.values)}
    return numbered if task.kind == "choice" else FLAGS | numbered


def _is_ticked(cells: Sequence[str]) -> bool:
    marks = set(map(_plain, cells)) - {""}
    return len(marks) == 1 and marks <= _TICKS and not all(cells)


def _from_tick(cell: str) -> str:
    return "1" if _plain(cell) else cell or "0"


def _why_no_label(table: Table, cells: Sequence[str]) -> str | None:
    counts = _counts(cells)
    others = {value: count for value, count in counts.items() if value not in FLAGS}
    if not others:
        has_both = len({FLAGS[value] for value in counts}) == 2
        return None if has_both else "it needs both yes and no, and an empty cell means unknown"
    if len(others) < len(counts) and max(others.values()) < LEAST_EXAMPLES:  # likely a slip
        row, cell = next(
            pair for pair in zip(table, cells, strict=True) if _plain(pair[1]) in others
        )
        return f'it is mostly yes or no, and line {row.line} has "{cell[:40]}"'
    if len(counts) > MOST_CATEGORIES:
        return f"it has {len(counts):,} different values, and a label has up to {MOST_CATEGORIES}"
    if sum(count > 1 for count in counts.values()) < 2:
        return "it needs two categories that each occur more than once"
    return None


def _counts(cells: Sequence[str]) -> Counter[str]:
    return Counter(filter(None, map(_plain, cells)))


def _settle_child(child: Task, columns: dict[str, list[str]]) -> list[str]:
    """A column such as "violence" is a type of misogyny only if it goes with that column."""
    parents = [FLAGS.get(_plain(cell)) for cell in columns.get(child.parent or "", ())]
    pairs = zip(columns[child.name], parents, strict=False)
    of_present = [parent for cell, parent in pairs if FLAGS.get(_plain(cell))]
    contradicted = of_present.count(0)
    if parents and contradicted <= _MOST_CONTRADICTED * len(of_present):
        note = f'"{child.name}" is left out where {child.parent} is no, as it is a kind of that.'
        return [note] if contradicted else []
    columns[own_task(child.name).name] = columns.pop(child.name)
    reason = (
        f"it is yes where {child.parent} is no" if parents else f"no {child.parent} is labelled"
    )
    return [f'"{child.name}" is a label of your own, and not a kind of {child.parent}: {reason}.']


def _plain(cell: str) -> str:
    """Empty for an unknown answer."""
    value = " ".join(unicodedata.normalize("NFKC", cell).lower().removesuffix("\ufe0f").split())
    if re.fullmatch(r"\d(?:[.,]0+)?(?:e\+?0+)?", value):
        return value[0]
    return "" if value in _UNKNOWN else _TRANSLATED.get(value, value)
