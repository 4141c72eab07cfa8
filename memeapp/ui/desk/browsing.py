"""The routes that show a collection: its state, its cards, its charts, and its pictures."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import HTTPException, Request, Response
from fastapi import Query as Parameter
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from memeapp import pages
from memeapp.collection.collection import Collection
from memeapp.collection.conditions import SIGNS, Condition
from memeapp.collection.database import storable
from memeapp.collection.describing import described
from memeapp.collection.groups import originals
from memeapp.collection.queries import Query
from memeapp.collection.standing import numbers_of, standing_of
from memeapp.pages.cards import why
from memeapp.pages.report import overview
from memeapp.schema.errors import InputError
from memeapp.schema.features import BundleId, Vectors
from memeapp.ui.desk.access import EXPIRY, Desk, Key, reviewer_of
from memeapp.ui.desk.routing import body_route
from memeapp.ui.identity import identity_of
from memeapp.ui.meme.files import OpenFile, OpenFiles
from memeapp.ui.memo import Memo

PAGE = 24
MemeId = Annotated[int, Field(ge=1, le=2**24)]
_PRIVATE = {"cache-control": "private, max-age=3600"}


class Filters(BaseModel):
    """The queue's controls."""

    words: str = ""
    shows: str = ""
    only: str = ""
    decision: str = "undecided"
    sort: str = "risk"
    least: Annotated[float, Field(ge=0, le=1)] = 0
    ascending: bool = False
    fold: bool = True
    where: Annotated[list[Condition], Field(max_length=20)] = []
    like: MemeId | None = None
    original: MemeId | None = None
    template: Annotated[int, Field(ge=-(2**24), le=2**24)] | None = None
    theme: MemeId | None = None

    def query(self, collection: Collection, desk: Desk) -> Query:
        like: Mapping[BundleId, Vectors] | None = None
        if self.shows.strip():
            like = described(desk.describer.stages(), collection.vectors, self.shows)
        elif self.like:
            features = collection.memes[self.like].result.features
            if not (like := features.pictures if features else None):
                raise InputError("This result has no picture vector to compare with.")
        plain = self.model_dump(
            include={"words", "sort", "least", "ascending", "original", "template", "theme"}
        )
        return Query(
            **plain,
            only=(storable(self.only),) if self.only else (),
            decision=self.decision or None,
            where=tuple(self.where),
            like=like,
            fold=self.fold and not self.original,
        )


class View(BaseModel):
    part: Literal["queue", "charts", "templates", "labels"] = "queue"
    filters: Filters = Filters()
    page: Annotated[int, Field(ge=0, le=2**24)] = 0


def add_browsing_routes(desk: Desk) -> None:
    routes, videos, clips = desk.site.routes, OpenFiles(desk.site.uploads), Memo[OpenFile](64)

    @routes.get("/desk/{id_}/state")
    def state(request: Request, id_: Key) -> dict[str, Any]:
        reviewer = reviewer_of(request)
        shelved, progress = desk.reach(reviewer, id_), desk.runs.progress(id_)
        jobs, problem = desk.shelf.jobs(id_), desk.runs.problem(id_)
        problem = problem and desk.site.told(problem, identity_of(request))
        with desk.opened(reviewer, id_) as collection:
            counts, summary = collection.summary.counts(), collection.summary
            choices = {"only": {"": "All", **summary.filters()}, "sort": summary.sorts()}
            columns = collection.metadata.columns()
        regions = {
            "desk-title": pages.render("desk", "title", shelved, reviewer, EXPIRY),
            "desk-run": pages.render("desk", "run", progress, jobs, problem, desk.teller(shelved)),
            "desk-counts": pages.render("desk", "counts", counts),
            "where-fields": pages.render("study_desk", "where", columns, SIGNS),
        }
        facts = {"running": bool(progress), "local": not desk.site.shared}
        return {"regions": regions, "choices": choices, "counts": counts} | facts

    @body_route(desk, "/desk/{id}/view", View)
    def view(request: Request, id_: str, view: View) -> dict[str, Any]:
        with desk.opened(reviewer_of(request), id_) as collection:
            if view.part == "charts":
                return {"html": overview(collection), "page": 0}
            if view.part == "templates":
                return {"html": _templates(collection, id_), "page": 0}
            if view.part == "labels":
                return _labels(collection, id_, view)
            if view.filters.shows.strip() and (
                lack := desk.describer.lack(identity_of(request).owner)
            ):
                return {"html": lack, "page": 0}
            return _queue(collection, id_, view, view.filters.query(collection, desk))

    @routes.get("/desk/{id_}/memes/{meme}/picture")
    def picture(
        request: Request, id_: Key, meme: int, size: Annotated[int, Parameter(ge=16, le=1600)] = 320
    ) -> Response:
        with desk.opened(reviewer_of(request), id_) as collection:
            found = collection.memes[meme]
        try:
            return Response(
                pages.jpeg(desk.files.picture(found), size), 200, _PRIVATE, "image/jpeg"
            )
        except InputError as error:
            raise HTTPException(404, str(error)) from error

    @routes.get("/desk/{id_}/memes/{meme}/video")
    def video(request: Request, id_: Key, meme: int) -> Response:
        with desk.opened(reviewer_of(request), id_) as collection:
            item = desk.files.item(collection.memes[meme])
        clip = clips.get((id_, meme, item), lambda: OpenFile(item.source, item))
        path, media_type = videos.video(identity_of(request).visitor, clip)
        return FileResponse(path, 200, _PRIVATE, media_type)


def paged(count: int, page: int) -> tuple[int, int]:
    """The page to show, and how many there are."""
    last = max(1, math.ceil(count / PAGE))
    return min(page, last - 1), last


def _queue(collection: Collection, id_: str, view: View, query: Query) -> dict[str, Any]:
    with collection.database.reading():
        found = collection.find(query)
        page, last = paged(len(found.ids), view.page)
        ids = found.ids[page * PAGE :][:PAGE].tolist()
        groups, decided = originals(collection.arrays), collection.decisions.standing(ids)
        sizes = np.bincount(groups[collection.memes.ids()], minlength=len(groups))
        seen = collection.arrays["encoder"]
    cards = [
        {
            "meme": meme,
            "why": why(meme.result),
            "flagged": standing_of(meme.result).flagged,
            "score": numbers_of(meme.result).get(query.sort),
            "copies": int(sizes[groups[meme.id]]),
            "seen": seen[meme.id] > 0,
            "record": decided.get(meme.id),
        }
        for meme in collection.memes.each(ids, features=False)
    ]
    sort = collection.summary.sorts().get(query.sort, "")
    html = pages.render("desk", "queue", id_, cards, found, view.filters, sort, page, last)
    return {"html": html, "page": page}


def _templates(collection: Collection, id_: str) -> str:
    flagged = collection.arrays.marked("flagged")
    found = collection.summary.templates(2 * PAGE)
    shown = [(each, each.example < len(flagged) and flagged[each.example]) for each in found]
    return pages.render("desk", "templates", id_, shown)


def _labels(collection: Collection, id_: str, view: View) -> dict[str, Any]:
    count = len(collection.corrections)
    page, last = paged(count, view.page)
    corrections = collection.corrections.latest(PAGE, page * PAGE)
    return {"html": pages.render("desk", "labelled", corrections, count, page, last), "page": page}
