"""What bundles there are and in what state, for `bundles list` and the Models tab."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from memeapp.schema.errors import BundleError
from memeapp.store.store import DEFAULT_BUNDLES, Store, shipped_bundles

if TYPE_CHECKING:
    from memeapp.runtime.devices import Device


@dataclass(frozen=True)
class Entry:
    name: str
    state: str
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
            installed = store.find(name)
        except BundleError as error:
            entries.append(Entry(name, "damaged", str(error)))
            continue
        manifest = (installed or shipped[name]).manifest
        on_gpu = any("gpu" in builds for builds in manifest.networks.values())
        entries.append(
            Entry(
                name,
                "installed" if installed else "not pulled",
                manifest.summary,
                manifest.version,
                f"{installed.size / 1e6:.1f} MB" if installed else "-",
                device.name if on_gpu else "cpu",
                manifest.licence,
                manifest.scores,
            )
        )
    return entries


def with_requirements(names: Iterable[str]) -> list[str]:
    shipped = shipped_bundles()
    needed = [
        other for name in names if name in shipped for other in shipped[name].manifest.requires
    ]
    return list(dict.fromkeys([*names, *needed]))
