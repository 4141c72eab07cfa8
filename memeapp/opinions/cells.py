"""A second opinion in a table's row."""

import json
from collections.abc import Mapping
from typing import Any

from memeapp.schema.results import SecondOpinion

_FIELDS = ("model", "flagged", "reason", "labels", "policy", "overruled")
COLUMNS: dict[str, type] = {
    f"second_opinion_{name}": bool if name == "flagged" else str for name in _FIELDS
}


def opinion_cells(opinion: SecondOpinion | None) -> dict[str, Any]:
    if opinion is None:
        return {}
    overruled = opinion.overruled and " ".join(opinion.overruled)
    cells = vars(opinion) | {"labels": json.dumps(opinion.labels), "overruled": overruled}
    return {f"second_opinion_{name}": cells[name] for name in _FIELDS}


def opinion_in(row: Mapping[str, Any]) -> SecondOpinion | None:
    cells = {name: row.get(f"second_opinion_{name}") for name in _FIELDS}
    if not cells["model"]:
        return None
    overruled = tuple((cells["overruled"] or "").split()) or None
    fields: Any = cells | {"labels": json.loads(cells["labels"] or "{}"), "overruled": overruled}
    return SecondOpinion(**fields)
