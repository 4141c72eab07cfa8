"""A result as one flat row, for CSV, Parquet, charts and sorting."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from functools import lru_cache
from typing import Any

from memeapp.opinions.cells import COLUMNS as OPINION_COLUMNS
from memeapp.opinions.cells import opinion_cells
from memeapp.schema.migrations import RESULT_FORMAT
from memeapp.schema.results import Analysis, BlocklistMatch, Choice, Verdict
from memeapp.schema.tasks import OWN, Task, all_tasks, own_task

# Control characters, and those that reverse the text around them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


# What a collection's rows have besides.
REVIEW_COLUMNS: dict[str, type] = {
    **{"id": int, "original": int, "theme_id": int},
    **{"decision": str, "decision_note": str, "decided_by": str, "decided_at": str},
}


def column_types(
    custom: Iterable[Task] = (), metadata: Mapping[str, type] | None = None
) -> dict[str, type]:
    """`format` stays last: a CSV line that has it is whole."""
    types: dict[str, type] = {"source": str, "status": str, "error": str, "text": str}
    types |= {"flagged": bool, "risk": float, "reasons": str, "blocklist": str}
    for task in all_tasks(custom):
        types |= _task_columns(task)
    return types | {
        **{"faces": int, "expressions": str, "width": int, "height": int},
        **OPINION_COLUMNS,
        **{"post": str, "language": str, "path": str, "sha256": str},
        **{"notes": str, "bundles": str, "options": str},
        **{metadata_column(title): kind for title, kind in (metadata or {}).items()},
        "format": int,
    }


@lru_cache(4096)
def metadata_column(title: str) -> str:
    """One that is named as a column of ours is called metadata_NAME."""
    ours = {*column_types(), *REVIEW_COLUMNS, "file", "result"}
    is_taken = title in ours or title.startswith((f"{OWN}_", "metadata_"))
    return printable(f"metadata_{title}" if is_taken else title)


def metadata_titles(columns: Iterable[str]) -> dict[str, str]:
    """The reverse: the title of each of these columns that holds metadata."""
    titles = {name: name.removeprefix("metadata_") for name in columns if name}
    return {name: title for name, title in titles.items() if metadata_column(title) == name}


def custom_labels(columns: Iterable[str]) -> list[Task]:
    """The user's own labels that these columns hold. A column is the longest label's that it fits."""
    names = [name.removeprefix(f"{OWN}_") for name in columns if name.startswith(f"{OWN}_")]
    endings: dict[str, list[str]] = {
        name.removesuffix("_unsure"): [] for name in names if name.endswith("_unsure")
    }
    for name in dict.fromkeys(name for name in names if name not in endings):
        if label := max(
            (each for each in endings if name.startswith(f"{each}_")), key=len, default=""
        ):
            endings[label].append(name.removeprefix(f"{label}_"))
    return [
        own_task(label, () if f"{label}_score" in names else (e for e in found if e != "unsure"))
        for label, found in endings.items()
    ]


def flat(result: Analysis) -> dict[str, Any]:
    """A column that is missing, or None, is unknown."""
    copied = "source status error flagged risk width height post language path sha256".split()
    row = {name: getattr(result, name) for name in copied} | {
        "text": result.text.value if result.text else None,
        "reasons": None if result.reasons is None else " ".join(result.reasons),
        "blocklist": json.dumps(list(map(asdict, result.blocklist))) if result.blocklist else None,
        "notes": " ".join(result.notes),
        "bundles": json.dumps(result.bundles),
        "options": json.dumps(result.options),
        "format": RESULT_FORMAT,
    }
    for task, verdict in result.verdicts.items():
        row |= _cells(task, verdict)
    row |= opinion_cells(result.second_opinion)
    if result.faces is not None:
        row["faces"] = len(result.faces)
        row["expressions"] = " ".join(face.expression.label for face in result.faces)
    for title, cell in (result.metadata or {}).items():
        row[metadata_column(title)] = json.dumps(cell) if isinstance(cell, dict | list) else cell
    return {
        name: printable(value) if isinstance(value, str) else value for name, value in row.items()
    }


def blocklist_matches(row: Mapping[str, Any]) -> tuple[BlocklistMatch, ...] | None:
    cell = row.get("blocklist")
    return tuple(BlocklistMatch(**match) for match in json.loads(cell)) if cell else None


def printable(text: str) -> str:
    """One line that cannot steer a terminal: other characters become escapes such as \\x1b."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def _task_columns(task: Task) -> dict[str, type]:
    columns: dict[str, type] = {task.name: str if task.kind == "choice" else bool}
    columns |= dict.fromkeys(task.score_columns, float)
    columns[f"{task.name}_unsure"] = bool
    if task.has_level:
        columns[f"{task.name}_level"] = int
    return columns


def _cells(task: str, verdict: Verdict) -> dict[str, Any]:
    cells: dict[str, Any] = {f"{task}_unsure": verdict.unsure}
    if isinstance(verdict, Choice):
        scores = {f"{task}_{label}": score for label, score in verdict.scores.items()}
        return cells | {task: verdict.label} | scores
    cells |= {task: verdict.present, f"{task}_score": verdict.score}
    return cells if verdict.level is None else cells | {f"{task}_level": verdict.level}
