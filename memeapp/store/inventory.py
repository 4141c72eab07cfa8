"""What bundles there are and in what state, for `bundles list` and the Models tab."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from memeapp.schema.errors import BundleError
from memeapp.schema.features import BundleId
from memeapp.store.manifest import Bundle
from memeapp.store.store import DEFAULT_BUNDLES, SHIPPED, Store, recipe, shipped_bundles

if TYPE_CHECKING:
    from memeapp.runtime.devices import Device


@dataclass(frozen=True)
class Entry:
    name: str
    state: str  # installed, kept (beside the version in use), not pulled, half-pulled or damaged
    summary: str
    version: str = "-"
    size: str = "-"
    device: str = "-"
    fault: str | None = None  # what is damaged or lacking
    bundle: Bundle | None = None  # the shipped one, if it is not pulled


def inventory(store: Store, device: "Device", verify: bool = False) -> list[Entry]:
    """With `verify`, every file is checked against its checksum, unless it is unchanged since."""
    shipped, entries = shipped_bundles(), []
    for name in dict.fromkeys([*DEFAULT_BUNDLES, *shipped, *store.names()]):
        try:
            in_use, versions = store.find(name), store.versions(name)
        except BundleError as error:
            entries.append(Entry(name, "damaged", str(error)))
            continue
        if in_use or name in shipped:
            entries.append(_entry(in_use or shipped[name], *_state(store, name, in_use), device))
        entries += [_entry(other, "kept", None, device) for other in versions if other != in_use]
    return [_verified(entry) for entry in entries] if verify else entries


def missing_bundles(store: Store, bundle: Bundle) -> list[BundleId]:
    """Of this one and those that it needs, the ones that using it would start to pull."""

    def is_installed(each: BundleId) -> bool:
        try:
            return store.find(*each) is not None
        except BundleError:
            return False

    return [each for each in _with_requirements(bundle) if not is_installed(each)]


def download_needed(store: Store, bundle: Bundle) -> int:
    """The bytes that pulling it with its requirements would fetch."""
    return sum(store.download_size(*each) for each in _with_requirements(bundle) if recipe(*each))


def pull_with_requirements(
    store: Store, names: Iterable[str], progress: Callable[[int], None] = lambda _: None
) -> list[Bundle]:
    """A name may be NAME/VERSION. Damaged bundles are repaired, in every version that is kept.

    `progress` is told the bytes that have arrived, of all the bundles together.
    """
    arrived: dict[tuple[str, ...], int] = {}

    def pull(*each: str) -> Bundle:
        def report(size: int, _: int) -> None:
            arrived[each] = size
            progress(sum(arrived.values()))

        return store.pull(*each, progress=report)

    bundles = [pull(*name.split("/", 1)) for name in names]
    others = [needed for bundle in bundles for needed in bundle.manifest.required.values()]
    kept = (other for bundle in bundles for other in store.versions(bundle.manifest.name))
    others += [other.manifest.id for other in kept if recipe(*other.manifest.id)]
    pulled = {bundle.manifest.id for bundle in bundles}
    return [*bundles, *(pull(*each) for each in dict.fromkeys(others) if each not in pulled)]


def with_earlier_requirements(store: Store, bundles: list[Bundle]) -> list[Bundle]:
    """Adds the other versions, of bundles among these, that any of them needs."""
    held = {bundle.manifest.name: bundle.manifest.version for bundle in bundles}
    required = (needed for bundle in bundles for needed in bundle.manifest.required.values())
    others = (each for each in required if held.get(each.name, each.version) != each.version)
    return [*bundles, *(store.get(*each) for each in dict.fromkeys(others))]


def _with_requirements(bundle: Bundle) -> list[BundleId]:
    return [bundle.manifest.id, *bundle.manifest.required.values()]


def _state(store: Store, name: str, in_use: Bundle | None) -> tuple[str, str | None]:
    if in_use is None:
        was_begun = any(store.home.glob(f"downloads/{name}-[0-9]*/*"))
        return ("half-pulled", "Its download was cut off.") if was_begun else ("not pulled", None)
    if missing := missing_bundles(store, in_use):
        return "half-pulled", f"It also needs {', '.join(each.name for each in missing)}."
    return "installed", None


def _verified(entry: Entry) -> Entry:
    if entry.bundle is None or entry.size == "-":
        return entry
    folder = entry.bundle.folder
    stamps = frozenset((path, path.stat().st_mtime_ns) for path in folder.iterdir())
    return (
        replace(entry, state="damaged", fault=fault) if (fault := _fault(folder, stamps)) else entry
    )


@lru_cache(256)
def _fault(folder: Path, _stamps: frozenset[tuple[Path, int]]) -> str | None:
    try:
        Bundle.open(folder).verify()
    except BundleError as error:
        return str(error)
    return None


def _entry(bundle: Bundle, state: str, fault: str | None, device: "Device") -> Entry:
    manifest = bundle.manifest
    on_gpu = any("gpu" in builds for builds in manifest.networks.values())
    return Entry(
        manifest.name,
        state,
        manifest.summary,
        manifest.version,
        "-" if bundle.folder.is_relative_to(SHIPPED) else f"{bundle.size / 1e6:.1f} MB",
        device.name if on_gpu else "cpu",
        fault,
        bundle,
    )
