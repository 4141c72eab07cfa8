"""Pulls bundles for the app's owner, one request at a time, while pages ask how far it is."""

import threading
from dataclasses import dataclass, replace

from memeapp.schema.errors import MemeappError, UsageError
from memeapp.store.inventory import pull_with_requirements
from memeapp.store.store import Store


@dataclass(frozen=True)
class Download:
    name: str
    size: int  # bytes, of every bundle that it needs
    arrived: int = 0
    running: bool = True
    error: str | None = None


class Downloads:
    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.Lock()
        self.last: Download | None = None

    def start(self, name: str, size: int) -> None:
        with self._lock:
            if self.last and self.last.running:
                if self.last.name == name:
                    return
                raise UsageError(f'"{self.last.name}" is being downloaded. Wait until it is here.')
            self.last = Download(name, size)
        threading.Thread(target=self._pull, args=[self.last], daemon=True).start()

    def _pull(self, download: Download) -> None:
        def report(arrived: int) -> None:
            self.last = replace(download, arrived=min(arrived, download.size))

        error: str | None = "The download failed. The app's console says why."
        try:
            pull_with_requirements(self._store, [download.name], report)
            error = None
        except MemeappError as cause:
            error = str(cause)
        finally:
            self.last = replace(download, running=False, error=error)
