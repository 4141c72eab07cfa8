"""Brings what earlier releases stored up to today's formats. A key that it lacks is unknown."""

import hashlib
import json
from collections.abc import Callable, Mapping
from typing import Any

from memeapp.schema.errors import InputError

RESULT_FORMAT = 2
BUNDLE_FORMAT = 2
COLLECTION_FORMAT = 1
UNKNOWN_ORIGIN = "elsewhere"  # what 1.0.0 wrote over an imported bundle's `assembled_from`
Stored = Mapping[str, Any]

_TASKS_OF_1 = frozenset(
    "sentiment feeling humour sarcasm offence motivation misogyny shaming stereotype "
    "objectification violence".split()
)
# The finished bundles of 1.0.0 itself, as `_card_and_data` digests them.
_RELEASED_WITH_1 = frozenset(
    "dbc15a19 ac4e50b9 81fe7885 858af145 e6668065 62757be7 5f676d07 3d88aab9 1ea0e597 "
    "8c9f2b0c 0b7f4402 800545aa c9d18840 3b3fdc5a 50d1ef85 81a3ca66 f636dc3e".split()
)


def check_result_format(version: int) -> None:
    if version > RESULT_FORMAT:
        raise InputError(
            f"These results have format {version}, and this memeapp reads up to {RESULT_FORMAT}. "
            "Upgrade memeapp."
        )


def migrated_result(result: Stored) -> Stored:
    check_result_format(result["format"])
    return _migrated(result, {1: _result_from_1})


def migrated_manifest(manifest: Stored) -> Stored:
    return _migrated(manifest, {1: _manifest_from_1})


def _migrated(stored: Stored, steps: Mapping[int, Callable[[Stored], Stored]]) -> Stored:
    while stored["format"] in steps:
        stored = {**steps[stored["format"]](stored), "format": stored["format"] + 1}
    return stored


def _result_from_1(result: Stored) -> Stored:
    """Its vectors did not name their encoders, but it had only one of each."""
    if not result["features"]:
        return result
    encoders = {
        part: f"{name}/{result['bundles'].get(name, '1.0.0')}"
        for part, name in (("picture", "vision"), ("caption", "language"))
    }
    return {**result, "features": result["features"] | {"encoders": encoders}}


def _manifest_from_1(manifest: Stored) -> Stored:
    """Adds the numbers that 1.0.0 kept in its code."""
    settings = dict(manifest["settings"])
    if "language" in manifest["networks"]:
        settings |= {"start_id": 0, "pad_id": 1, "end_id": 2}
    if settings.get("system") in ("cnn-bilstm", "vgcn"):
        settings["width"] = 512
    if manifest["kind"] == "heads":
        rules = settings["tasks"] = {
            name: rule if name in _TASKS_OF_1 else rule | {"own": True}
            for name, rule in settings["tasks"].items()
        }
        if "misogyny" in rules:
            rules["misogyny"] = rules["misogyny"] | {"floor": -1.0}
    # 1.0.0 pinned all that it imported. Its own bundles must give way to a later release's.
    imported = manifest["assembled_from"] == UNKNOWN_ORIGIN
    pinned = imported and _card_and_data(manifest) not in _RELEASED_WITH_1
    return {**manifest, "settings": settings, "pinned": pinned}


def _card_and_data(manifest: Stored) -> str:
    """Without the graphs, whose bytes depend on the machine that assembled them."""
    files = {name: sha for name, sha in manifest["files"].items() if not name.endswith(".onnx")}
    return hashlib.sha256(json.dumps(files, sort_keys=True).encode()).hexdigest()[:8]
