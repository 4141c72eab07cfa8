"""The server's scratch files: whose each one is, how many there may be, and when they go."""

import re
import secrets
import shutil
import threading
import time
from collections import defaultdict
from pathlib import Path

MAX_BYTES = 5_000_000_000  # of all visitors together, on a shared server
KEPT_SECONDS = 2 * 3600


class Uploads:
    def __init__(self, folder: Path, shared: bool) -> None:
        self.folder, self.shared = folder, shared
        self._owners: dict[str, set[str | None]] = defaultdict(set)
        self._sizes: dict[Path, int] = {}  # by the folder that Gradio makes for each upload
        self._lock = threading.Lock()
        self.arriving = 0  # bytes of uploads under way

    def grant(self, path: str | Path, visitor: str | None) -> str:
        with self._lock:
            self._owners[str(path)].add(visitor)
            self._sizes[Path(path).parent] = Path(path).stat().st_size
        return str(path)

    def owns(self, path: str, visitor: str | None) -> bool:
        return visitor in self._owners.get(path, ())

    def new_path(self, name: str) -> Path:
        """Where to write a file for a visitor, before `grant`."""
        folder = self.folder / secrets.token_hex(16)
        folder.mkdir()
        return folder / re.sub(r"[^\w.-]", "_", name)

    def room(self) -> float:
        if not self.shared:
            return float("inf")
        with self._lock:
            return MAX_BYTES - sum(self._sizes.values()) - self.arriving

    def sweep(self) -> None:
        """Delete what is older than the stated time."""
        for entry in self.folder.iterdir():
            try:
                expired = entry.stat().st_mtime < time.time() - KEPT_SECONDS
                if expired and not entry.is_dir():
                    entry.unlink()
            except OSError:  # an upload that was moved into place meanwhile
                continue
            if expired:
                shutil.rmtree(entry, ignore_errors=True)
        with self._lock:
            self._sizes = {folder: size for folder, size in self._sizes.items() if folder.exists()}
            for path in [path for path in self._owners if Path(path).parent not in self._sizes]:
                del self._owners[path]
