"""The finished bundles on this machine, versions side by side. Each is either whole or absent."""

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

from filelock import FileLock
from platformdirs import user_data_path

from memeapp.schema.errors import BundleError
from memeapp.schema.features import BundleId
from memeapp.schema.migrations import UNKNOWN_ORIGIN
from memeapp.store.manifest import MANIFEST, Bundle, check_name, is_older, is_plain_name

if TYPE_CHECKING:
    from memeapp.store.sources import Progress

_PACKAGE = Path(__file__).parent.parent
# A wheel has the bundles inside the package, and a clone beside it.
SHIPPED = (_PACKAGE if (_PACKAGE / "bundles").is_dir() else _PACKAGE.parent) / "bundles"
DEFAULT_BUNDLES = ("ocr", "vision", "language", "heads", "faces", "expression", "templates")


def shipped_bundles() -> dict[str, Bundle]:
    """What comes with the package: our own weights, and pointers to the publishers'."""
    return {
        path.parent.name: Bundle.open(path.parent) for path in sorted(SHIPPED.glob(f"*/{MANIFEST}"))
    }


def recipe(name: str, version: str | None = None) -> Bundle | None:
    """The shipped bundle, or the one that an earlier release shipped as this version."""
    for folder in (SHIPPED / check_name(name), SHIPPED / "earlier" / name / str(version)):
        if (folder / MANIFEST).exists():
            bundle = Bundle.open(folder)
            if version in (None, bundle.manifest.version):
                return bundle
    return None


def as_shipped(bundle: Bundle) -> Bundle | None:
    """A finished bundle with its recipe's settings, or None if its files are not that recipe's.

    So a release that changes only settings, or the manifest's format, assembles nothing anew.
    """
    manifest = bundle.manifest
    if (source := recipe(*manifest.id)) is None:
        return None
    shipped = source.manifest
    if manifest.assembled_from not in (UNKNOWN_ORIGIN, shipped.fingerprint):
        unmigrated = json.loads((bundle.folder / MANIFEST).read_bytes())["settings"]
        if manifest.assembled_from != replace(shipped, settings=unmigrated).fingerprint:
            return None
    current = replace(shipped, files=manifest.files, assembled_from=shipped.fingerprint)
    return Bundle(bundle.folder, current)


class Store:
    """Writes `versions/NAME/VERSION`. What 1.0.0 left in `bundles/NAME` is used where it lies."""

    def __init__(self, home: Path | None = None, offline: bool = False) -> None:
        chosen = (
            home or os.environ.get("MEMEAPP_HOME") or user_data_path("memeapp", appauthor=False)
        )
        self.home = Path(chosen).expanduser().absolute()
        self.offline = offline
        self._versions, self._flat = self.home / "versions", self.home / "bundles"
        self._users = self.home / "used-by"

    def names(self) -> list[str]:
        """A folder without a manifest, or with a name that no bundle can have, is passed over."""
        found = {folder.name for root in (self._flat, self._versions) for folder in root.glob("*")}
        return sorted(name for name in found if is_plain_name(name) and self._folders(name))

    def damage(self, name: str) -> list[str]:
        """For each of its folders whose manifest cannot be read: why, and what to do."""
        faults = []
        for folder in self._folders(name):
            try:
                Bundle.open(folder)
            except BundleError as error:
                is_pulled = recipe(name) and not any(map(_opened, self._folders(name)))
                advice = (
                    f'Run "memeapp bundles pull {name}"'
                    if is_pulled
                    else "Restore or remove that folder"
                )
                faults.append(f"{error} {advice}.")
        return faults

    def versions(self, name: str) -> list[Bundle]:
        """Each usable version. One that was assembled from other files than ours is not."""
        found = [bundle for folder in self._folders(name) if (bundle := _opened(folder))]
        if not found and (faults := self.damage(name)):
            raise BundleError(faults[0])
        return [usable for bundle in found if (usable := _usable(bundle))]

    def find(self, name: str, version: str | None = None) -> Bundle | None:
        """Without a version: the one that the user pinned, or else this release's."""
        found = sorted(self.versions(name), key=lambda bundle: not bundle.manifest.pinned)
        if version is None and found and not found[0].manifest.pinned and (ours := recipe(name)):
            version = ours.manifest.version
        return next((b for b in found if version in (None, b.manifest.version)), None)

    def get(self, name: str, version: str | None = None) -> Bundle:
        """The bundle, pulled first if it is missing."""
        return self.find(name, version) or self.pull(name, version)

    def download_size(self, name: str, version: str | None = None) -> int:
        """The bytes that `pull` would fetch, less what an interrupted one left. Needs no network."""
        if self._sound(name, version):
            return 0
        from memeapp.store.sources import download_size

        shipped = self._recipe(name, version)
        return download_size(shipped.manifest.sources.values(), self._downloads(shipped))

    def pull(
        self, name: str, version: str | None = None, *, progress: "Progress | None" = None
    ) -> Bundle:
        """Assemble a shipped bundle, unless a sound one is installed.

        `progress` is told the bytes fetched and the bytes in all. Assembly follows its last call.
        """
        with self._lock():
            if bundle := self._sound(name, version):
                return bundle
            shipped = self._recipe(name, version)
            wanted = name if recipe(name) == shipped else str(shipped.manifest.id)
            advice = f'Run "memeapp bundles pull {wanted}" while online'
            if self.offline and shipped.manifest.sources:
                raise BundleError(
                    f'Bundle "{wanted}" is not on this machine. {advice}, '
                    'or "memeapp bundles import FILE".'
                )
            from memeapp.store.assembly import assemble

            print(f'Preparing bundle "{wanted}" (once)', file=sys.stderr)
            downloads = self._downloads(shipped)
            with self._staging() as staging:
                try:
                    assemble(shipped, staging, downloads, progress)
                except BundleError as error:
                    raise BundleError(
                        f'Bundle "{wanted}" could not be pulled. {error} {advice}.'
                    ) from error
                bundle = self._place(Bundle.open(staging), supersedes=version is None)
                if wanted == name:
                    self._prune()
            shutil.rmtree(downloads, ignore_errors=True)
        return bundle

    @contextmanager
    def installing(self) -> Iterator[Path]:
        """A scratch folder to write bundles' folders into. They are installed if all goes well."""
        with self._lock(), self._staging() as staging:
            yield staging
            for bundle in [Bundle.open(folder) for folder in sorted(staging.iterdir())]:
                ours = recipe(bundle.manifest.name)
                is_current = ours is not None and ours.manifest.id == bundle.manifest.id
                self._place(bundle, supersedes=bundle.manifest.pinned or is_current)
            self._prune()

    def keep_requirements(self, bundle: Bundle) -> None:
        """Remember a bundle that lies outside the store, so that its encoders are not removed."""
        path = os.fsencode(bundle.folder.resolve())
        with suppress(OSError):  # nothing is ever removed from a store that cannot be written
            self._users.mkdir(parents=True, exist_ok=True)
            (self._users / hashlib.sha256(path).hexdigest()[:16]).write_bytes(path)

    def _downloads(self, shipped: Bundle) -> Path:
        return self.home / "downloads" / "-".join(shipped.manifest.id)

    def _folders(self, name: str) -> list[Path]:
        folders = [*sorted((self._versions / check_name(name)).glob("*")), self._flat / name]
        return [folder for folder in folders if os.path.isfile(folder / MANIFEST)]

    def _recipe(self, name: str, version: str | None) -> Bundle:
        if shipped := recipe(name, version):
            return shipped
        if version:
            raise BundleError(
                f'Bundle "{name}" {version} is needed, and this memeapp cannot make it. Import it '
                "from a machine that has it, or fit your own bundle again."
            )
        for bundle in self.versions(name):  # a user's own, and damaged: this says how
            bundle.verify()
        known = ", ".join(sorted({*shipped_bundles(), *self.names()}))
        raise BundleError(f'There is no bundle "{name}" to pull. The bundles are: {known}.')

    def _sound(self, name: str, version: str | None) -> Bundle | None:
        try:
            if bundle := self.find(name, version):
                bundle.verify()
        except BundleError:
            return None
        return bundle

    @contextmanager
    def _lock(self) -> Iterator[None]:
        try:
            self._versions.mkdir(parents=True, exist_ok=True)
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

    def _place(self, bundle: Bundle, supersedes: bool) -> Bundle:
        """If it `supersedes`, it takes over from the pinned version of its name."""
        name, version = bundle.manifest.id
        target, superseded = self._versions / name / version, []
        for folder in self._folders(name):
            other = _opened(folder)
            # A version whose manifest cannot be read may be a later release's.
            if other.manifest.version == version if other else folder.parent == self._flat:
                self._discard(folder)
            elif other and supersedes:
                superseded.append(other)
        if os.path.lexists(target):
            self._discard(target)
        target.parent.mkdir(exist_ok=True)
        bundle.folder.rename(target)
        for other in superseded:
            if recipe(name) is None:
                self._discard(other.folder)
            elif other.manifest.pinned:
                replace(other.manifest, pinned=False).write(other.folder)
        return Bundle(target, bundle.manifest)

    def _prune(self) -> None:
        """Remove each version whose successor is installed, unless another bundle needs it."""
        shipped = shipped_bundles()
        folders = [folder for name in self.names() for folder in self._folders(name)]
        installed = [bundle for folder in folders if (bundle := _opened(folder))]
        present = {bundle.manifest.id for bundle in installed}

        def is_outdated(bundle: Bundle) -> bool:
            name, version = bundle.manifest.id
            if bundle.manifest.pinned or name not in shipped:
                return False
            ours = shipped[name].manifest
            return is_older(version, ours.version) and ours.id in present

        notes = filter(Path.is_file, self._users.glob("[0-9a-f]" * 16))
        outside = (_opened(Path(os.fsdecode(note.read_bytes()))) for note in notes)
        own = (b for b in installed if b.manifest.pinned or b.manifest.name not in shipped)
        needed: set[BundleId] = set()
        for bundle in (*own, *filter(None, outside), *shipped.values()):
            needed.update(bundle.manifest.required.values())
        for bundle in filter(is_outdated, installed):
            if bundle.manifest.id not in needed:
                self._discard(bundle.folder)

    def _discard(self, folder: Path) -> None:
        """One rename takes it out of use; it is deleted with the staging folder."""
        folder.rename(self.home / "staging" / uuid4().hex)


def _opened(folder: Path) -> Bundle | None:
    try:
        return Bundle.open(folder)
    except BundleError:
        return None


def _usable(bundle: Bundle) -> Bundle | None:
    manifest = bundle.manifest
    if manifest.pinned or manifest.assembled_from is None or recipe(*manifest.id) is None:
        return bundle
    return as_shipped(bundle)
