"""The routes of a review: memes are handed out, decided on, and decisions are undone."""

from contextlib import suppress
from typing import Annotated, Any, Literal

from fastapi import HTTPException, Request
from pydantic import BaseModel, Field

from memeapp import pages
from memeapp.collection.collection import Collection
from memeapp.collection.memes import Meme
from memeapp.collection.queries import Query, matching
from memeapp.collection.standing import standing_of
from memeapp.pages.cards import why
from memeapp.reposts.blocklist import Entry
from memeapp.reposts.fingerprint import Fingerprint, fingerprint_of
from memeapp.schema.errors import InputError
from memeapp.ui.desk.access import Desk, Key, Reviewer, reviewer_of
from memeapp.ui.desk.browsing import Filters, MemeId
from memeapp.ui.desk.routing import body_route

Held = Annotated[list[MemeId], Field(max_length=8)]


class Holding(BaseModel):
    seat: Key  # one page that reviews
    held: Held = []


class Asking(Holding):
    filters: Filters = Filters()
    count: Annotated[int, Field(ge=1, le=4)] = 1
    passed: list[MemeId] = []
    after: MemeId | None = None


class Opening(Holding):
    meme: MemeId


class Deciding(BaseModel):
    meme: MemeId
    decision: Literal["keep", "remove", "escalate", "block"]
    note: str = ""
    reposts: bool = False
    seen: int | None = None  # the step of the decision that the page showed


class Undoing(BaseModel):
    step: Annotated[int, Field(ge=1, lt=2**62)]


def add_review_routes(desk: Desk) -> None:
    @body_route(desk, "/desk/{id}/next", Asking)
    def hand_out(request: Request, id_: str, asking: Asking) -> list[dict[str, Any]]:
        reviewer = reviewer_of(request)
        with desk.opened(reviewer, id_) as collection:
            ids = collection.decisions.hand_out(
                asking.filters.query(collection, desk),
                *(asking.seat, asking.count, asking.held, asking.passed, asking.after),
            )
            return [_sheet(collection, id_, meme, reviewer) for meme in ids]

    @body_route(desk, "/desk/{id}/open", Opening)
    def open_meme(request: Request, id_: str, opening: Opening) -> dict[str, Any]:
        reviewer = reviewer_of(request)
        with desk.opened(reviewer, id_) as collection:
            taken = collection.decisions.hold(opening.seat, [opening.meme, *opening.held])
            return _sheet(collection, id_, opening.meme, reviewer, opening.meme in taken)

    @body_route(desk, "/desk/{id}/hold", Holding)
    def hold(request: Request, id_: str, holding: Holding) -> list[int]:
        with desk.opened(reviewer_of(request), id_) as collection:
            return collection.decisions.hold(holding.seat, holding.held)

    @body_route(desk, "/desk/{id}/decide", Deciding)
    def decide(request: Request, id_: str, deciding: Deciding) -> dict[str, Any]:
        reviewer = reviewer_of(request)
        with desk.opened(reviewer, id_) as collection:
            return _decide(desk, collection, reviewer, deciding)

    @body_route(desk, "/desk/{id}/undo", Undoing)
    def undo(request: Request, id_: str, undoing: Undoing) -> dict[str, Any]:
        reviewer = reviewer_of(request)
        with desk.opened(reviewer, id_) as collection:
            records = collection.decisions.of_step(undoing.step)
            if not records or records[0].reviewer != reviewer.name:
                raise HTTPException(403, "You can undo only your own decisions.")
            collection.decisions.undo(undoing.step, reviewer.name)
        if records[0].blocklist and reviewer.may_block:
            with suppress(InputError):  # it was taken off the list already
                desk.site.pipeline.blocklist.remove(records[0].blocklist)
        return {"meme": records[0].opened}


def _sheet(
    collection: Collection, id_: str, number: int, reviewer: Reviewer, taken: bool = False
) -> dict[str, Any]:
    """All that the page shows of one meme."""
    decisions = collection.decisions
    with collection.database.reading():
        meme, record = collection.memes[number], decisions.standing([number]).get(number)
        parts = {
            "meme": meme,
            "why": why(meme.result),
            "flagged": standing_of(meme.result).flagged,
            "record": record,
            "history": decisions.history(number),
            "covered": len(decisions.covered_with(number)),
            "copies": int(matching(collection.database, Query(original=number)).sum()),
            "taken": taken,
            "may_block": reviewer.may_block,
        }
    html = pages.render("review", "sheet", id_, parts)
    return {"id": number, "html": html, "step": record and record.step, "name": meme.result.source}


def _decide(
    desk: Desk, collection: Collection, reviewer: Reviewer, deciding: Deciding
) -> dict[str, Any]:
    meme, blocks = collection.memes[deciding.meme], deciding.decision == "block"
    if blocks and not reviewer.may_block:
        raise HTTPException(403, "Only a reviewer with an account can add to the blocklist.")
    fingerprint = _fingerprint(desk, meme) if blocks else None
    blocklist, added = desk.site.pipeline.blocklist, None
    try:
        with collection.database.writing():
            record = collection.decisions.standing([meme.id]).get(meme.id)
            if record and record.step != deciding.seen:
                raise HTTPException(
                    409, f'{record.reviewer} has just decided "{record.decision}" on it.'
                )
            # An entry that was on the list before must outlast an undo.
            if fingerprint and blocklist.extend([Entry.of(fingerprint, deciding.note or None)]):
                added = blocklist.add(fingerprint)
            decision = "remove" if blocks else deciding.decision
            records = collection.decisions.decide(
                meme.id, decision, reviewer.name, deciding.note, deciding.reposts, added
            )
    except BaseException:
        if added:
            blocklist.remove(added)
        raise
    return {"step": records[0].step, "covered": len(records) - 1}


def _fingerprint(desk: Desk, meme: Meme) -> Fingerprint:
    """From the picture itself, where the result has no fingerprint or no words that were read."""
    result = meme.result
    if not (result.features and result.features.fingerprint and result.text and result.text.lines):
        with suppress(InputError):
            return desk.site.pipeline.fingerprint(desk.files.content(meme))
    if (fingerprint := fingerprint_of(result)) is None:
        raise InputError("This result has no picture to block.")
    return fingerprint
