"""A result as one flat row, for CSV, Parquet, charts and sorting."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from memeapp.schema.tasks import CLASSES, EMOTIONS, MISOGYNY_TYPES

_FLAG = {"": bool, "_score": float, "_unsure": bool}
# Control characters, and those that reverse the text around them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def column_types(custom: Iterable[str] = ()) -> dict[str, type]:
    types: dict[str, type] = {"source": str, "status": str, "error": str, "text": str}
    for task, labels in CLASSES.items():
        types |= {
            task: str,
            **{f"{task}_{label}": float for label in labels},
            f"{task}_unsure": bool,
        }
    for task in (*EMOTIONS, "misogyny", *MISOGYNY_TYPES, *(f"custom_{name}" for name in custom)):
        types |= {task + suffix: kind for suffix, kind in _FLAG.items()}
        types |= {f"{task}_level": int} if task in EMOTIONS else {}
    return types | {
        **{"faces": int, "expressions": str, "width": int, "height": int},
        **{"notes": str, "bundles": str, "options": str, "format": int},
    }


def custom_labels(columns: Iterable[str]) -> list[str]:
    """The names of the user's own labels that these columns hold."""
    return [
        found[1]
        for name in dict.fromkeys(columns)
        if (found := re.fullmatch("custom_(.+)_unsure", name))
    ]


def flat(result: Mapping[str, Any]) -> dict[str, Any]:
    """Only the columns that the result has something for."""
    row = {
        name: result[name] for name in ("source", "status", "error", "width", "height", "format")
    }
    row |= {name: json.dumps(result[name]) for name in ("bundles", "options")}
    row |= {"notes": " ".join(result["notes"]), "text": (result["text"] or {}).get("value")}
    for task in CLASSES:
        if choice := result[task]:
            row |= {task: choice["label"], f"{task}_unsure": choice["unsure"]}
            row |= {f"{task}_{label}": score for label, score in choice["scores"].items()}
    flags = {f"custom_{name}": flag for name, flag in result["custom"].items()} | (
        result["emotion"] or {}
    )
    if misogyny := result["misogyny"]:
        flags |= {"misogyny": misogyny, **misogyny["types"]}
    for task, flag in flags.items():
        row |= {
            task: flag["present"],
            f"{task}_score": flag["score"],
            f"{task}_unsure": flag["unsure"],
        }
        row |= {f"{task}_level": flag["level"]} if "level" in flag else {}
    if (faces := result["faces"]) is not None:
        row |= {
            "faces": len(faces),
            "expressions": " ".join(face["expression"]["label"] for face in faces),
        }
    return {
        name: printable(value) if isinstance(value, str) else value for name, value in row.items()
    }


def printable(text: str) -> str:
    """One line that cannot steer a terminal: other characters become escapes such as \\x1b."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
