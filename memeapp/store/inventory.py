"""What bundles there are and in what state, for `bundles list` and the Models tab."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from memeapp.schema.errors import BundleError
from memeapp.store.manifest import Bundle
from memeapp.store.store import DEFAULT_BUNDLES, Store, recipe, shipped_bundles

if TYPE_CHECKING:
    from memeapp.runtime.devices import Device


@dataclass(frozen=True)
class Entry:
    name: str
    state: str  # installed, kept (beside the version in use), not pulled or damaged
    summary: str
    version: str = "-"
    size: str = "-"
    device: str = "-"
    licence: str = ""
    scores: dict[str, float] = field(default_factory=dict)


def inventory(store: Store, device: "Device") -> list[Entry]:
    shipped, entries = shipped_bundles(), []
    for name in dict.fromkeys([*DEFAULT_BUNDLES, *shipped, *store.names()]):
        try:
            in_use, versions = store.find(name), store.versions(name)
        except BundleError as error:
            entries.append(Entry(name, "damaged", str(error)))
            continue
        if in_use:
            entries.append(_entry(in_use, "installed", device))
        else:
            entries.append(_entry(shipped[name], "not pulled", device))
        entries += [_entry(other, "kept", device) for other in versions if other != in_use]
    return entries


def pull_with_requirements(store: Store, names: Iterable[str]) -> list[Bundle]:
    """A name may be NAME/VERSION. Damaged bundles are repaired, in every version that is kept."""
    bundles = [store.pull(*name.split("/", 1)) for name in names]
    others = [needed for bundle in bundles for needed in bundle.manifest.required.values()]
    kept = (other for bundle in bundles for other in store.versions(bundle.manifest.name))
    others += [other.manifest.id for other in kept if recipe(*other.manifest.id)]
    pulled = {bundle.manifest.id for bundle in bundles}
    return [*bundles, *(store.pull(*each) for each in dict.fromkeys(others) if each not in pulled)]


def with_earlier_requirements(store: Store, bundles: list[Bundle]) -> list[Bundle]:
    """Adds the other versions, of bundles among these, that any of them needs."""
    held = {bundle.manifest.name: bundle.manifest.version for bundle in bundles}
    required = (needed for bundle in bundles for needed in bundle.manifest.required.values())
    others = (each for each in required if held.get(each.name, each.version) != each.version)
    return [*bundles, *(store.get(*each) for each in dict.fromkeys(others))]


def _entry(bundle: Bundle, state: str, device: "Device") -> Entry:
    manifest = bundle.manifest
    on_gpu = any("gpu" in builds for builds in manifest.networks.values())
    return Entry(
        manifest.name,
        state,
        manifest.summary,
        manifest.version,
        "-" if state == "not pulled" else f"{bundle.size / 1e6:.1f} MB",
        device.name if on_gpu else "cpu",
        manifest.licence,
        manifest.scores,
    )
