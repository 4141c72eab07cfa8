"""Where a run keeps its state, so that it can resume, but never into another plan or other data."""

import json
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from memeapp.schema.errors import UsageError
from trainers.features.keys import data_key

log = logging.getLogger("trainers")


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    data: object  # what the run learns from, as `data_key` takes it
    plan: object = None  # its settings, beyond those that the loop can see for itself

    def resume(self, schedule: object) -> dict[str, Any] | None:
        """The saved state, if there is one. `schedule` is the loop's own part of the plan."""
        note = self.path.with_suffix(".json")
        keys = {"data": data_key(self.data), "plan": data_key([self.plan, schedule])}
        if self.path.exists() and note.exists():
            noted = json.loads(note.read_bytes())
            if changed := [part for part, key in keys.items() if noted[part] != key]:
                raise UsageError(
                    f"The {' and the '.join(changed)} changed since {self.path} was saved. Delete "
                    f"it to train afresh, or delete {note.name} beside it to go on all the same."
                )
        else:
            note.write_text(json.dumps(keys), encoding="utf-8")
        if not self.path.exists():
            return None
        saved: dict[str, Any] = torch.load(self.path, map_location="cpu")
        log.info("resuming %s after step %d", self.path, saved["done"])
        return saved

    def save(self, state: dict[str, Any]) -> None:
        torch.save(state, self.path.with_suffix(".part"))
        self.path.with_suffix(".part").replace(self.path)
