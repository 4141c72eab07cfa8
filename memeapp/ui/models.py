"""The Models tab: each bundle's state and card, and the owner's button to fetch or repair it."""

from typing import Any

from fastapi import HTTPException, Request

from memeapp import pages
from memeapp.pipeline.registry import kind_of
from memeapp.schema.errors import MemeappError, UsageError
from memeapp.store.inventory import Entry, download_needed, inventory
from memeapp.store.store import recipe, shipped_bundles
from memeapp.ui.downloads import Downloads
from memeapp.ui.events import scripted
from memeapp.ui.identity import Identity, identity_of
from memeapp.ui.site import Site


def models_tab(site: Site) -> None:
    store, device = site.pipeline.store, site.pipeline.device
    downloads = Downloads(store)

    def card(entry: Entry, identity: Identity) -> dict[str, Any]:
        """`download` is None where there is nothing that we could fetch."""
        shipped = recipe(entry.name)
        source = shipped or (entry.bundle if entry.state == "half-pulled" else None)
        lacking = source and entry.state not in ("installed", "kept")
        size = download_needed(store, source) if source and lacking else None
        extra = _missing_extra(entry.name) if identity.owner else None
        fault = entry.fault and site.told(entry.fault, identity)
        return {"entry": entry, "fault": fault, "download": size, "extra": extra}

    @site.routes.get("/models/cards")
    def cards(request: Request) -> dict[str, str]:
        identity = identity_of(request)
        entries = [card(entry, identity) for entry in inventory(store, device, verify=True)]
        return {"html": pages.render("models", "cards", entries, device, identity.owner)}

    @site.routes.post("/models/download")
    def download(request: Request, name: str) -> None:
        if not identity_of(request).owner:
            raise HTTPException(403, "Only the app's owner can download or repair a bundle.")
        if not (bundle := shipped_bundles().get(name) or store.find(name)):
            raise UsageError(f'There is no bundle "{name}".')
        if problem := _missing_extra(name):
            raise UsageError(problem)
        downloads.start(name, download_needed(store, bundle))

    @site.routes.get("/models/progress")
    def progress(request: Request) -> dict[str, Any]:
        last = downloads.last if identity_of(request).owner else None
        html = pages.render("models", "progress", last) if last else ""
        return {"html": html, "running": bool(last and last.running), "error": last and last.error}

    scripted(pages.render("models", "frame"), "models")


def _missing_extra(name: str) -> str | None:
    """What to install before a download is of any use."""
    try:
        if (shipped := recipe(name)) and shipped.manifest.kind != "stage":
            kind_of(shipped).check_extras()
    except MemeappError as error:
        return str(error)
    return None
