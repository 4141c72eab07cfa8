"""Which collections a request may reach, and how long a visitor's are kept."""

import getpass
import hashlib
import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from fastapi import HTTPException
from pydantic import StringConstraints

from memeapp.collection.collection import Collection
from memeapp.collection.database import CollectionError, Database
from memeapp.collection.pictures import PictureFiles
from memeapp.collection.runs import Runs
from memeapp.collection.shelf import LOCAL, VISITOR, Shelf, Shelved
from memeapp.ui.desk.describing import Describer
from memeapp.ui.identity import identity_of
from memeapp.ui.site import Site
from memeapp.ui.uploads import KEPT_SECONDS, MAX_BYTES

# The page makes these up, so a request that is sent twice does its work once.
Key = Annotated[str, StringConstraints(pattern=r"^[a-f0-9]{32}$")]
EXPIRY = f"deleted {KEPT_SECONDS // 3600} hours after it was last open"
_MOST_COLLECTIONS = 200  # of anyone but the owner
_MINUTE = 60


@dataclass(frozen=True)
class Reviewer:
    name: str  # for the history
    keepers: tuple[str, ...]  # whose collections are theirs; the first keeps what they make
    has_account: bool
    is_owner: bool

    @property
    def may_block(self) -> bool:
        """The blocklist holds for everyone who uses this machine."""
        return self.has_account or self.is_owner

    @property
    def corrections(self) -> str:
        """The id of their collection for memes that were corrected one at a time."""
        return hashlib.sha256(ascii(self.keepers[0]).encode()).hexdigest()[:31] + "c"


def reviewer_of(request: Any) -> Reviewer:
    identity = identity_of(request)
    if identity.account:
        keepers = (f"account:{identity.account}", *(LOCAL,) * identity.owner)
        return Reviewer(identity.account, keepers, True, identity.owner)
    if identity.owner:
        return Reviewer(_user_name(), (LOCAL,), False, True)
    if identity.visitor is None:
        raise HTTPException(403, "Collections need a cookie. Allow it, and reload the page.")
    return Reviewer("visitor", (VISITOR + identity.visitor,), False, False)


class Desk:
    def __init__(self, site: Site) -> None:
        self.site, self.shelf = site, Shelf(site.pipeline.store.home)
        self.runs, self.files = Runs(self.shelf, site.pipeline), PictureFiles()
        self.describer = Describer(site.pipeline.store)
        threading.Thread(target=self._look_after, daemon=True).start()

    def listed(self, reviewer: Reviewer) -> list[Shelved]:
        return self.shelf.listed(reviewer.keepers, reviewer.has_account)

    def create(self, reviewer: Reviewer, id_: str, name: str, linked: Any = None) -> Shelved:
        if not reviewer.is_owner and len(self.listed(reviewer)) >= _MOST_COLLECTIONS:
            raise HTTPException(413, f"You have {_MOST_COLLECTIONS} collections. Delete one first.")
        self.room(reviewer)
        self.shelf.create(id_, name, reviewer.keepers[0], linked)
        return self.reach(reviewer, id_)

    def reach(self, reviewer: Reviewer, id_: str, as_keeper: bool = False) -> Shelved:
        """Another's collection is refused as one that does not exist is."""
        found = self.shelf.get(id_)
        keeps = found is not None and found.keeper in reviewer.keepers
        if found is None or not (keeps or (found.shared and reviewer.has_account)):
            raise HTTPException(404, "This collection was deleted, or it is not shared with you.")
        if found.expired:
            raise HTTPException(
                410, f"This collection has expired. Without an account, one is {EXPIRY}."
            )
        if as_keeper and not keeps:
            raise HTTPException(403, "Only the maker of a collection can do that.")
        if found.used < time.time() - _MINUTE:
            self.shelf.touch(id_)
        return found

    @contextmanager
    def opened(self, reviewer: Reviewer, id_: str) -> Iterator[Collection]:
        shelved = self.reach(reviewer, id_)
        if not shelved.path.exists():
            raise HTTPException(404, f"The file {shelved.path.name} is no longer in its place.")
        with Collection(Database(shelved.path)) as collection:
            collection.database.uploads = self.shelf.folder if self.site.shared else None
            yield collection

    def teller(self, shelved: Shelved) -> Callable[[str], str]:
        """On a shared app, a run's messages name what the owner added, but not where it lies."""
        paths = (shelved.path, *self.shelf.local_inputs(shelved.id)) if self.site.shared else ()
        folders = {each.parent for path in paths for each in (path, path.resolve())}
        starts = sorted((os.path.join(each, "") for each in folders if each.name), reverse=True)
        return partial(re.compile("|".join(map(re.escape, starts))).sub, "")

    def room(self, reviewer: Reviewer, keeper: str | None = None) -> int:
        """The bytes that a keeper's collections may still grow by."""
        if reviewer.is_owner:
            return 2**62
        if (room := MAX_BYTES - self.shelf.size(keeper or reviewer.keepers[0])) <= 0:
            raise HTTPException(
                413, "The server has no more room for collections. Delete one first."
            )
        return room

    def delete(self, id_: str, expired: bool = False) -> None:
        self.runs.cancel(id_)
        self.files.close()
        self.shelf.delete(id_, expired)

    def sweep(self) -> None:
        for shelved in self.shelf.unused(KEPT_SECONDS):
            self.delete(shelved.id, expired=True)

    def _look_after(self) -> None:
        with suppress(CollectionError):  # whoever opens the tab is told
            self.sweep()
            self.runs.resume_all()
        while True:
            time.sleep(_MINUTE)
            with suppress(CollectionError):
                self.sweep()


def _user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have none
        return "owner"
