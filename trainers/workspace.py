"""Where a recipe reads, caches and writes."""

import hashlib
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

    def fingerprint(self, *bundles: str) -> str:
        """A cache key for features that these bundles compute."""
        manifests = [self.store.get(name).manifest for name in bundles]
        return "-".join((m.assembled_from or m.fingerprint)[:8] for m in manifests)

    def by_peer(self, part: str, paths: Sequence[Path]) -> list[dict[str, Any]]:
        """What one part of `peers.py` makes of these pictures."""

        def run(files: tuple[Path, ...]) -> list[dict[str, Any]]:
            command, listing = [str(self.peers), "-P", str(PEERS), part], "\n".join(map(str, files))
            done = subprocess.run(
                command, input=listing, stdout=subprocess.PIPE, text=True, check=True
            )
            return list(map(json.loads, done.stdout.splitlines()))

        return list(self.cached(f"peer_{part}", [tuple(paths)], run)[0])

    def cached(
        self, label: str, items: Sequence[Item], compute: Callable[[Item], Any]
    ) -> list[Any]:
        """`compute` of each item, on all cores, kept on disk as it goes so that a run can resume."""
        keys = [hashlib.sha256(repr(_identity(item)).encode()).digest() for item in items]
        known: dict[bytes, Any] = {}
        for path in self.cache.glob(f"{label}-*.chunk"):
            known |= joblib.load(path)
        missing = list(
            {key: item for key, item in zip(keys, items, strict=True) if key not in known}.items()
        )
        for start in tqdm(
            range(0, len(missing), _CHUNK), desc=label, disable=None if missing else True
        ):
            names, chunk = zip(*missing[start : start + _CHUNK], strict=True)
            found = dict(zip(names, in_order(compute, chunk, cores()), strict=True))
            path = self.cache / f"{label}-{names[0].hex()[:16]}.part"
            joblib.dump(found, path)
            path.replace(path.with_suffix(".chunk"))
            known |= found
        return [known[key] for key in keys]


def _identity(item: object) -> object:
    if isinstance(item, tuple):
        return tuple(map(_identity, item))
    if isinstance(item, Path):
        return (item.name, item.stat().st_size, item.stat().st_mtime_ns)
    return item
