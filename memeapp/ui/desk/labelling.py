"""The routes of the labels form, for a collection's meme and for the One meme screen's."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Annotated, Any

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from memeapp import pages
from memeapp.batch.inputs import read_item
from memeapp.collection.collection import Collection
from memeapp.collection.corrections import Correction, suggested
from memeapp.collection.memes import Entry
from memeapp.runtime.files import replacing
from memeapp.schema.errors import InputError
from memeapp.schema.results import Analysis
from memeapp.schema.tasks import TASKS
from memeapp.ui.bodies import json_body
from memeapp.ui.desk.access import Desk, Key, Reviewer, reviewer_of
from memeapp.ui.desk.browsing import MemeId
from memeapp.ui.desk.routing import body_route
from memeapp.ui.meme.screen import MemeScreen
from memeapp.ui.meme.state import MemeState

CORRECTIONS = "Corrections"  # the name of the collection for memes that belong to no other
_REMEMBERED = 20_000


class Form(BaseModel):
    """Names a collection's meme, or else the One meme screen's. With `changes`, it saves them."""

    collection: Key | None = None
    meme: MemeId = 1
    screen: MemeState = MemeState()
    changes: Annotated[dict[str, str | None], Field(max_length=200)] | None = None


class Removal(BaseModel):
    correction: Annotated[int, Field(ge=1, lt=2**62)]
    label: str | None = None  # None for all of them


@dataclass(frozen=True)
class Subject:
    id: str  # of the collection
    meme: int | None  # None until its first save
    result: Analysis  # as the page shows it
    content: bytes | None = None


class Labelling:
    def __init__(self, desk: Desk, screen: MemeScreen) -> None:
        self._desk, self._screen = desk, screen
        self._origins: dict[str, tuple[str, int]] = {}  # of the screen's files, by their key

        @desk.site.routes.post("/desk/labels")
        async def form(request: Request) -> dict[str, str]:
            asked = await json_body(request, Form, desk.site.uploads)
            return {"html": await run_in_threadpool(self._form, request, asked)}

        @body_route(desk, "/desk/{id}/unlabel", Removal)
        def remove(request: Request, id_: str, removal: Removal) -> None:
            with desk.opened(reviewer_of(request), id_) as collection:
                collection.corrections.remove(removal.correction, removal.label)

    def opened_from(self, key: str, id_: str, meme: int) -> None:
        """That file's labels go to the collection that it came from."""
        self._origins[key] = id_, meme
        if len(self._origins) > _REMEMBERED:
            del self._origins[next(iter(self._origins))]

    def carry_over(self, reviewer: Reviewer, kept: dict[str, dict[str, Any]]) -> int:
        """What 1.0.0 kept in the browser. Returns how many were new."""
        with self._own_collection(reviewer) as collection:
            return collection.corrections.carry_over(kept, reviewer.name)

    def _form(self, request: Request, form: Form) -> str:
        reviewer = reviewer_of(request)
        if (subject := self._subject(request, reviewer, form)) is None:
            if form.changes is not None:
                raise InputError("Open a picture first.")
            return pages.render("meme", "message", "Open a picture to correct its labels.")
        if form.changes is not None:
            subject = self._saved(reviewer, subject, form)
        shelved = self._desk.shelf.get(subject.id)
        correction: Correction | None = None
        own, count = [], 0
        if shelved and not shelved.expired:
            with self._desk.opened(reviewer, subject.id) as collection:
                kept = collection.corrections
                correction = (
                    kept.of(subject.meme) if subject.meme else kept.awaiting(subject.result)
                )
                own, count = kept.own_labels(), len(kept)
        model = suggested(subject.result)
        named = {task.title: task for task in (*own, *subject.result.own_labels)}
        tasks = TASKS | {label: named[label] for label in sorted(named.keys() - TASKS.keys())}
        place = shelved.name if shelved else CORRECTIONS, count
        return pages.render("review", "labels", subject.result, tasks, model, correction, *place)

    def _subject(self, request: Request, reviewer: Reviewer, form: Form) -> Subject | None:
        if form.collection:
            with self._desk.opened(reviewer, form.collection) as collection:
                result = collection.memes[form.meme].result
            return Subject(form.collection, form.meme, result) if result.status == "ok" else None
        shown = self._screen.shown(form.screen.model_dump(), request)
        if not (shown.file and shown.result and shown.result.status == "ok"):
            return None
        result = replace(shown.result, source=shown.file.name)
        if origin := self._origins.get(form.screen.file or ""):
            self._desk.reach(reviewer, origin[0])
            return Subject(*origin, result)
        if not shown.file.item:
            return None
        content, id_ = read_item(shown.file.item), reviewer.corrections
        result = replace(result, sha256=hashlib.sha256(content).hexdigest())
        memes, shelved = [], self._desk.shelf.get(id_)
        if shelved and not shelved.expired:
            with self._desk.opened(reviewer, id_) as collection:
                memes = collection.memes.holding(result.sha256 or "")
        return Subject(id_, memes[0].id if memes else None, result, content)

    def _saved(self, reviewer: Reviewer, subject: Subject, form: Form) -> Subject:
        if subject.meme is None:
            subject = replace(subject, meme=self._shelved(reviewer, subject))
        with self._desk.opened(reviewer, subject.id) as collection:
            shown = None if form.collection else subject.result
            collection.corrections.save(subject.meme or 0, form.changes or {}, reviewer.name, shown)
        return subject

    def _shelved(self, reviewer: Reviewer, subject: Subject) -> int:
        """Keeps the picture with its labels, as `adapt` may need it."""
        shelf, result, content = self._desk.shelf, subject.result, subject.content or b""
        with self._own_collection(reviewer) as collection:
            place = shelf.place_for(subject.id, result.sha256 or "", result.source or "")
            place.parent.mkdir(parents=True, exist_ok=True)
            with replacing(place) as scratch:
                scratch.write_bytes(content)
            shelf.note_input(subject.id, "", place, result.source, len(content))
            (meme,) = collection.memes.add([Entry(result, str(place))])
            collection.corrections.link()
            collection.group()
        return meme

    @contextmanager
    def _own_collection(self, reviewer: Reviewer) -> Iterator[Collection]:
        self._desk.create(reviewer, reviewer.corrections, CORRECTIONS)
        with self._desk.opened(reviewer, reviewer.corrections) as collection:
            yield collection
