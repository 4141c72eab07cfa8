"""The routes that list, make, add to, rename, share, delete and download collections."""

import hashlib
import os
import secrets
import shutil
from pathlib import Path
from typing import Annotated, Any, Literal

from anyio import open_file, to_thread
from fastapi import HTTPException, Request
from fastapi.responses import FileResponse
from pydantic import BaseModel, StringConstraints

from memeapp import pages
from memeapp.collection.database import is_database
from memeapp.media.decoding import MAX_BYTES
from memeapp.pages.report import report
from memeapp.schema.errors import InputError
from memeapp.ui.bodies import limited
from memeapp.ui.desk.access import EXPIRY, Desk, Key, Reviewer, reviewer_of
from memeapp.ui.desk.routing import body_route
from memeapp.ui.identity import identity_of
from memeapp.ui.meme.screen import MemeScreen

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=120)]
DOWNLOADS = {
    "report.html": "Report",
    "results.csv": "Results, CSV",
    "results.xlsx": "Results, Excel",
    "results.jsonl": "Results, JSON Lines",
    "decisions.csv": "History of decisions",
    "labels.zip": "Labels, for memeapp adapt",
    "model-labels.zip": "Labels, with the second opinions'",
}
_OF_SAMPLE = ("sheet.zip", "answers.csv")  # the Validation page offers these


class New(BaseModel):
    name: Name
    path: str = ""  # opened in place, if it is a collection's file


class Start(BaseModel):
    job: Key
    path: str = ""
    settings: dict[str, Any] = {}  # the One meme screen's state
    dates: Literal["", "day-first", "month-first"] = ""  # of a table of posts


class Change(BaseModel):
    do: Literal["rename", "share", "unshare", "delete", "cancel", "resume"]
    name: Name | None = None


class Download(BaseModel):
    file: str


def add_shelf_routes(desk: Desk, screen: MemeScreen) -> None:
    routes, shelf, uploads = desk.site.routes, desk.shelf, desk.site.uploads

    @routes.get("/desk")
    def listed(request: Request) -> dict[str, Any]:
        reviewer = reviewer_of(request)
        found = desk.listed(reviewer)
        rows = [(each, bool(desk.runs.progress(each.id))) for each in found if not each.expired]
        expiry = None if reviewer.may_block else EXPIRY
        html = pages.render("desk", "shelf", rows, len(found) - len(rows), reviewer, expiry)
        return {"regions": {"desk-shelf": html}, "local": not desk.site.shared}

    @body_route(desk, "/desk/{id}/new", New)
    def create(request: Request, id_: str, new: New) -> dict[str, Any]:
        reviewer, path = reviewer_of(request), _local_path(desk, new.path)
        if not (path and is_database(path)):
            return {"id": desk.create(reviewer, id_, new.name).id, "linked": False}
        known = (each for each in desk.listed(reviewer) if each.path == path.resolve())
        return {
            "id": (next(known, None) or desk.create(reviewer, id_, new.name, path)).id,
            "linked": True,
        }

    @routes.put("/desk/{id_}/files")
    async def upload(request: Request, id_: Key, job: Key, name: str) -> None:
        reviewer, name = reviewer_of(request), name[-255:]
        shelved = await to_thread.run_sync(desk.reach, reviewer, id_)
        room = await to_thread.run_sync(desk.room, reviewer, shelved.keeper)
        most = min(room, MAX_BYTES) if desk.site.shared else room
        scratch, digest = shelf.folder / id_ / f"{secrets.token_hex(8)}.part", hashlib.sha256()
        scratch.parent.mkdir(exist_ok=True)
        try:
            with limited(request, most, uploads) as bounded:
                async with await open_file(scratch, "wb") as file:
                    async for chunk in bounded.stream():
                        digest.update(chunk)
                        await file.write(chunk)
            place, size = shelf.place_for(id_, digest.hexdigest(), name), scratch.stat().st_size
            if not (is_known := place.exists()):
                place.parent.mkdir(parents=True, exist_ok=True)
                scratch.replace(place)
            await to_thread.run_sync(
                shelf.note_input, id_, job, place, name, 0 if is_known else size
            )
        except OSError as error:
            raise HTTPException(507, f"The file cannot be saved: {error.strerror}.") from error
        finally:
            scratch.unlink(missing_ok=True)

    @body_route(desk, "/desk/{id}/start", Start)
    def start(request: Request, id_: str, start: Start) -> None:
        desk.reach(reviewer_of(request), id_)
        options = screen.pipeline(start.settings, request).options.recorded()
        options |= {"dates": start.dates} if start.dates else {}
        if path := _local_path(desk, start.path):
            shelf.note_input(id_, start.job, path, None)
        if not shelf.inputs(id_, start.job):
            raise InputError(
                "Add pictures, videos, ZIP archives, result files or a table of posts."
            )
        shelf.add_job(id_, start.job, options, trusted=not desk.site.shared)
        desk.runs.start(id_)

    @body_route(desk, "/desk/{id}/change", Change)
    def change(request: Request, id_: str, change: Change) -> None:
        reviewer = reviewer_of(request)
        desk.reach(reviewer, id_, as_keeper=change.do not in ("cancel", "resume"))
        _apply(desk, reviewer, id_, change)

    @body_route(desk, "/desk/{id}/download", Download)
    def prepare(request: Request, id_: str, download: Download) -> dict[str, Any]:
        if download.file not in (*DOWNLOADS, *_OF_SAMPLE):
            raise InputError(f"There is no download {download.file[:40]}.")
        reviewer, remarks = reviewer_of(request), []
        name = desk.reach(reviewer, id_, as_keeper=download.file == "answers.csv").name
        if uploads.room() <= 0:
            raise HTTPException(413, "The server has no room for this download now.")
        path = uploads.new_path(download.file)
        try:
            with desk.opened(reviewer, id_) as collection:
                if path.stem == "report":
                    path.write_text(report(collection, name), encoding="utf-8")
                else:
                    remarks = collection.export(path, path.stem)
        except BaseException:
            shutil.rmtree(path.parent, ignore_errors=True)
            raise
        uploads.grant(path, identity_of(request).visitor)
        return {"address": f"desk/downloads/{path.parent.name}/{path.name}", "remarks": remarks}

    @routes.get("/desk/downloads/{folder}/{name}")
    def download(request: Request, folder: Key, name: str) -> FileResponse:
        path = uploads.folder / folder / name
        if not uploads.owns(str(path), identity_of(request).visitor):
            raise HTTPException(404, "This download has expired. Ask for it again.")
        return FileResponse(path, filename=name)


def _apply(desk: Desk, reviewer: Reviewer, id_: str, change: Change) -> None:
    match change.do:
        case "rename" if change.name:
            desk.shelf.rename(id_, change.name)
        case "share" | "unshare" if reviewer.has_account:
            desk.shelf.share(id_, change.do == "share")
        case "delete":
            desk.delete(id_)
        case "cancel":
            desk.runs.cancel(id_)
        case "resume":
            desk.runs.resume(id_)
        case _:
            raise InputError("A name is needed to rename a collection, and an account to share it.")


def _local_path(desk: Desk, typed: str) -> Path | None:
    """As people paste one: with quotes, or with a tilde."""
    if not (typed := typed.strip().strip("\"'")):
        return None
    if desk.site.shared:
        raise HTTPException(403, "A shared app takes only uploads.")
    if not os.path.exists(path := os.path.abspath(os.path.expanduser(typed))):
        raise InputError(f"There is no folder or file {path}.")
    return Path(path)
