"""Where a recipe reads, caches and writes."""

import json
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import joblib
from tqdm import tqdm

from memeapp.runtime.workers import cores, in_order
from memeapp.store.store import SHIPPED, Store
from trainers.features.keys import code_key, data_key

Item = TypeVar("Item")
PEERS = Path(__file__).parent / "evaluation/peers.py"
_CHUNK = 500


@dataclass(frozen=True)
class Workspace:
    data: Path
    cache: Path
    output: Path = SHIPPED
    fonts: Sequence[Path | None] = (None,)  # to render memes with; None is Pillow's own
    peers: Path | None = None  # a Python that can run `peers.py`

    def __post_init__(self) -> None:
        self.cache.mkdir(parents=True, exist_ok=True)

    @cached_property
    def store(self) -> Store:
        return Store()

    @cached_property
    def _chunks(self) -> dict[Path, dict[str, Any]]:
        """Each is read once, however many calls share its folder."""
        return {}

    def fingerprint(self, *bundles: str) -> str:
        """A cache key for features that these bundles compute."""
        return "-".join(self.store.get(name).manifest.fingerprint[:8] for name in bundles)

    def by_peer(self, part: str, paths: Sequence[Path]) -> list[dict[str, Any]]:
        """What one part of `peers.py` makes of these pictures."""

        python = str(self.peers)

        def run(files: tuple[Path, ...]) -> list[dict[str, Any]]:
            command, listing = [python, "-P", str(PEERS), part], "\n".join(map(str, files))
            done = subprocess.run(
                command, input=listing, stdout=subprocess.PIPE, text=True, check=True
            )
            return list(map(json.loads, done.stdout.splitlines()))

        return list(self.cached(f"peer_{part}", [tuple(paths)], run)[0])

    def cached(
        self, label: str, items: Sequence[Item], compute: Callable[[Item], Any]
    ) -> list[Any]:
        """`compute` of each item, on all cores, kept on disk as it goes so that a run can resume.

        A value is known by its item and by the code that makes it. `label` must tell apart whatever
        else it depends on, such as the bundles: see `fingerprint`.
        """
        folder = self.cache / "values" / f"{label}-{code_key(compute, set(map(type, items)))[:12]}"
        folder.mkdir(parents=True, exist_ok=True)
        keys = list(map(data_key, items))
        known: dict[str, Any] = {}
        for path in folder.glob("*.chunk"):
            if path not in self._chunks:
                self._chunks[path] = joblib.load(path)
            known |= self._chunks[path]
        missing = list(
            {key: item for key, item in zip(keys, items, strict=True) if key not in known}.items()
        )
        for start in tqdm(
            range(0, len(missing), _CHUNK), desc=label, disable=None if missing else True
        ):
            names, chunk = zip(*missing[start : start + _CHUNK], strict=True)
            found = dict(zip(names, in_order(compute, chunk, cores()), strict=True))
            path = folder / f"{names[0]}.part"
            joblib.dump(found, path)
            path.replace(path.with_suffix(".chunk"))
            known |= found
        return [known[key] for key in keys]
