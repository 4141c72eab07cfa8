"""The labels table that the app exports, and that `memeapp adapt` and the trainers read."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

from memeapp.batch.tables import FILE_COLUMNS, TEXT_COLUMNS, Row, as_text_cell
from memeapp.schema.errors import InputError
from memeapp.schema.tasks import TASKS, Task, task_named

_SPELLINGS = {
    "humor": "humour",
    "offense": "offence",
    "offensive": "offence",
    "misogynous": "misogyny",
    "motivational": "motivation",
}
_FLAGS = {"0": 0, "1": 1, "no": 0, "yes": 1, "n": 0, "y": 1, "false": 0, "true": 1}


def own_labels(rows: Sequence[Row]) -> list[str]:
    """Columns of the user's own: those that hold only yes and no, and both."""
    taken = {"", "id", "split", *FILE_COLUMNS, *TEXT_COLUMNS, *TASKS, *_SPELLINGS}
    columns = [name for name in (rows[0].cells if rows else ()) if name not in taken]
    return [
        name
        for name in columns
        if {_FLAGS.get(_plain(r.cells[name])) for r in rows if r.cells[name]} == {0, 1}
    ]


def labels_of(row: Row, own: Sequence[str], table: Path) -> dict[str, int]:
    """A class index, level or flag for each task whose cell is filled."""
    labels = {}
    for column, cell in row.cells.items():
        task = _SPELLINGS.get(column, column)
        if cell and (task in TASKS or task in own):
            allowed = _allowed(task_named(task))
            if _plain(cell) not in allowed:
                raise InputError(
                    f'{table}, line {row.line}: {column} is "{cell}". Use one of: {", ".join(allowed)}.'
                )
            labels[task] = allowed[_plain(cell)]
    # A child is asked only of memes that have its parent.
    return {
        task: value
        for task, value in labels.items()
        if labels.get(task_named(task).parent or "", 1)
    }


def label_cells(labels: Mapping[str, int]) -> dict[str, str]:
    """The reverse of `labels_of`."""
    return {task: task_named(task).values[value] for task, value in labels.items()}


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
    return numbered if task.kind == "choice" else _FLAGS | numbered


def _plain(cell: str) -> str:
    return cell.lower().removesuffix(".0").removesuffix(",0")
