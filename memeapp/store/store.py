"""The folder of finished bundles on this machine. A bundle is either whole or absent."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from platformdirs import user_data_path

from memeapp.schema.errors import BundleError
from memeapp.store.manifest import MANIFEST, Bundle, check_name

_PACKAGE = Path(__file__).parent.parent
# A wheel has the bundles inside the package, and a clone beside it.
SHIPPED = (_PACKAGE if (_PACKAGE / "bundles").is_dir() else _PACKAGE.parent) / "bundles"
CHOSEN = "elsewhere"  # what a bundle that the user brought was assembled from
DEFAULT_BUNDLES = ("ocr", "vision", "language", "heads", "faces", "expression", "templates")


def shipped_bundles() -> dict[str, Bundle]:
    """What comes with the package: our own weights, and pointers to the publishers'."""
    return {
        path.parent.name: Bundle.open(path.parent) for path in sorted(SHIPPED.glob(f"*/{MANIFEST}"))
    }


class Store:
    def __init__(self, home: Path | None = None, offline: bool = False) -> None:
        chosen = (
            home or os.environ.get("MEMEAPP_HOME") or user_data_path("memeapp", appauthor=False)
        )
        self.home = Path(chosen).expanduser().absolute()
        self.offline = offline
        self._root = self.home / "bundles"

    def names(self) -> list[str]:
        return sorted(folder.name for folder in self._root.glob("*") if folder.is_dir())

    def find(self, name: str) -> Bundle | None:
        """The installed bundle, unless it was assembled from an earlier release's."""
        folder = self._root / check_name(name)
        if not folder.exists():
            return None
        try:
            bundle = Bundle.open(folder)
        except BundleError as error:
            raise BundleError(f'{error} Run "memeapp bundles pull {name}".') from error
        origin = bundle.manifest.assembled_from
        if origin not in (None, CHOSEN) and (SHIPPED / name).exists():
            return bundle if origin == Bundle.open(SHIPPED / name).manifest.fingerprint else None
        return bundle

    def get(self, name: str) -> Bundle:
        """The bundle, pulled first if it is missing."""
        return self.find(name) or self.pull(name)

    def pull(self, name: str) -> Bundle:
        """Assemble a shipped bundle, unless a sound one is installed."""
        shipped = shipped_bundles()
        if name not in shipped:
            known = ", ".join(sorted({*shipped, *self.names()}))
            raise BundleError(f'There is no bundle "{name}" to pull. The bundles are: {known}.')
        with self._lock():
            if bundle := self._sound(name):
                return bundle
            if self.offline and shipped[name].manifest.sources:
                raise BundleError(
                    f'Bundle "{name}" is not on this machine. Run "memeapp bundles pull {name}" '
                    'while online, or "memeapp bundles import FILE".'
                )
            from memeapp.store.assembly import assemble

            print(f'Preparing bundle "{name}" (once)', file=sys.stderr)
            downloads = self.home / "downloads" / name
            with self._staging() as staging:
                try:
                    assemble(shipped[name], staging, downloads)
                except BundleError as error:
                    advice = f'Run "memeapp bundles pull {name}" while online.'
                    raise BundleError(
                        f'Bundle "{name}" could not be pulled. {error} {advice}'
                    ) from error
                self._place(staging, name)
            shutil.rmtree(downloads, ignore_errors=True)
        return Bundle.open(self._root / name)

    @contextmanager
    def installing(self) -> Iterator[Path]:
        """A scratch folder to write bundles' folders into. They are installed if all goes well."""
        with self._lock(), self._staging() as staging:
            yield staging
            for bundle in [Bundle.open(folder) for folder in sorted(staging.iterdir())]:
                self._place(bundle.folder, bundle.manifest.name)

    def _sound(self, name: str) -> Bundle | None:
        try:
            if bundle := self.find(name):
                bundle.verify()
        except BundleError:
            return None
        return bundle

    @contextmanager
    def _lock(self) -> Iterator[None]:
        try:
            self._root.mkdir(parents=True, exist_ok=True)
            with FileLock(self.home / "lock"):
                yield
        except OSError as error:
            raise BundleError(
                f"Could not write to the bundle store {self.home}: {error}"
            ) from error

    @contextmanager
    def _staging(self) -> Iterator[Path]:
        scratch = self.home / "staging"
        shutil.rmtree(scratch, ignore_errors=True)  # what a killed pull left
        (scratch / "new").mkdir(parents=True)
        try:
            yield scratch / "new"
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def _place(self, folder: Path, name: str) -> None:
        target = self._root / name
        if target.exists():
            target.rename(self.home / "staging" / f"old-{name}")
        folder.rename(target)
