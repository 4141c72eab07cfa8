"""The routes of a study: shares, the filter on metadata, the validation sample and its coding."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

from anyio import to_thread
from fastapi import Request
from pydantic import BaseModel, Field

from memeapp import pages
from memeapp.collection.collection import Collection
from memeapp.collection.conditions import Condition
from memeapp.collection.database import Database
from memeapp.collection.metadata import MetadataIndex
from memeapp.collection.standing import LANGUAGE
from memeapp.collection.study.agreement import agreements
from memeapp.collection.study.methods import methods
from memeapp.collection.study.questions import questions
from memeapp.collection.study.sample import Sample
from memeapp.collection.study.shares import as_csv, shares
from memeapp.collection.verdict_columns import THEME, verdict_column
from memeapp.pages import study
from memeapp.schema.errors import InputError
from memeapp.schema.options import PERIODS
from memeapp.ui.bodies import limited
from memeapp.ui.desk.access import Desk, Key, Reviewer, reviewer_of
from memeapp.ui.desk.browsing import Filters, MemeId
from memeapp.ui.desk.routing import body_route

_SHEET_BYTES = 20_000_000
_OFFERED = 200  # values of a column


class Chosen(BaseModel):
    """The controls of these pages. What is None is chosen for the collection."""

    verdict: str | None = None
    by: str | None = None
    also: str = ""
    per: str = ""
    coder: str = ""
    place: Annotated[int, Field(ge=0)] | None = None  # in the sample


class Page(BaseModel):
    part: Literal["shares", "validation", "coding"]
    filters: Filters = Filters()
    study: Chosen = Chosen()
    as_csv: bool = False


class Drawing(BaseModel):
    size: int
    verdicts: list[str]
    seed: int | None = None


class Coding(BaseModel):
    coder: str
    meme: MemeId
    answers: dict[str, str]


class Named(BaseModel):
    name: str


def add_study_routes(desk: Desk) -> None:
    @body_route(desk, "/desk/{id}/study", Page)
    def show_study(request: Request, id_: str, page: Page) -> dict[str, Any]:
        reviewer = reviewer_of(request)
        keeps = desk.reach(reviewer, id_).keeper in reviewer.keepers
        with desk.opened(reviewer, id_) as collection, collection.database.reading():
            if page.part == "shares":
                return _shares(collection.database, page.study, page.filters.where, page.as_csv)
            if page.part == "validation":
                return {"html": _validation(collection, reviewer, keeps)}
            coder = _coder(reviewer, page.study.coder)
            return {"html": _coding(collection, id_, coder, page.study.place)}

    @body_route(desk, "/desk/{id}/values", Named)
    def values(request: Request, id_: str, column: Named) -> list[str]:
        with desk.opened(reviewer_of(request), id_) as collection:
            found = collection.metadata.column(column.name)
            offered = collection.metadata.values(found, _OFFERED) if found.kind == "text" else ()
        return [str(value)[:500] for value in offered]

    @body_route(desk, "/desk/{id}/draw", Drawing)
    def draw(request: Request, id_: str, drawing: Drawing) -> None:
        desk.reach(reviewer := reviewer_of(request), id_, as_keeper=True)
        with desk.opened(reviewer, id_) as collection:
            collection.sample.draw(drawing.size, drawing.verdicts, seed=drawing.seed)

    @body_route(desk, "/desk/{id}/coded", Coding)
    def coded(request: Request, id_: str, coding: Coding) -> None:
        with desk.opened(reviewer := reviewer_of(request), id_) as collection:
            coder = _coder(reviewer, coding.coder)
            Sample(collection.database).record(coder, {coding.meme: coding.answers})

    @body_route(desk, "/desk/{id}/forget-coder", Named)
    def forget_coder(request: Request, id_: str, coder: Named) -> None:
        desk.reach(reviewer := reviewer_of(request), id_, as_keeper=True)
        with desk.opened(reviewer, id_) as collection:
            collection.sample.forget(coder.name)

    @desk.site.routes.put("/desk/{id_}/sheet")
    async def take_sheet(request: Request, id_: Key, name: str, coder: str = "") -> list[str]:
        reviewer, name = reviewer_of(request), name[-255:]
        await to_thread.run_sync(desk.reach, reviewer, id_, True)
        with limited(request, _SHEET_BYTES, desk.site.uploads) as bounded:
            content = await bounded.body()

        def read() -> list[str]:
            with TemporaryDirectory() as scratch, desk.opened(reviewer, id_) as collection:
                (path := Path(scratch, "sheet")).write_bytes(content)
                try:
                    remarks = collection.sample.read(path, coder=coder or None)
                except InputError as error:
                    raise InputError(str(error).replace(str(path), name)) from error
            return [remark.replace(str(path), name) for remark in remarks]

        return await to_thread.run_sync(read)


def _coder(reviewer: Reviewer, typed: str) -> str:
    """With an account, nobody can answer as another coder, or see another's answers."""
    return reviewer.name if reviewer.has_account else typed


def _shares(
    database: Database, chosen: Chosen, where: list[Condition], wants_csv: bool
) -> dict[str, str]:
    verdicts = {v.name: v for question in questions(database) for v in question.verdicts}
    if not verdicts:
        return {"html": pages.render("meme", "message", "There are no verdicts to count yet.")}
    verdict = verdicts.get(chosen.verdict or "") or study.usual_verdicts(database)[0]
    columns = {column.name: column for column in MetadataIndex(database).columns()}
    titles = {THEME: "Theme", LANGUAGE: "Language"}
    judged = {name: title for name, title in titles.items() if verdict_column(database, name)}
    judged |= {each.question.name: each.question.title for each in verdicts.values()}
    first = next(iter(study.usual_columns(database)), "") if chosen.by is None else chosen.by
    by = [title for title in (first, chosen.also) if title in columns or title in judged]
    has_dates = any(columns[title].kind == "date" for title in by if title in columns)
    found = shares(database, verdict, by, chosen.per if has_dates and chosen.per else None, where)
    if wants_csv:
        return {"csv": as_csv([found])}
    period = next((each.period for each in found.by if each.period), "")
    parts = (
        study.chart(found),
        [(name, each.title) for name, each in verdicts.items()],
        [(name, column.title) for name, column in columns.items()],
        list(judged.items()),
        Chosen(verdict=verdict.name, by=first, also=chosen.also, per=period),
        [(each, each.capitalize()) for each in PERIODS] if has_dates else [],
    )
    return {"html": pages.render("study_desk", "shares", *parts)}


def _validation(collection: Collection, reviewer: Reviewer, keeps: bool) -> str:
    database = collection.database
    draw = (sample := Sample(database)).drawn()
    parts = {
        "draw": draw,
        "keeps": keeps,
        "account": reviewer.name if reviewer.has_account else None,
        "questions": questions(database),
        "added": draw and sample.added_since(draw),
        "coders": draw and [(c, int(sample.finished(draw, c).sum())) for c in sample.coders()],
        "agreement": study.agreement_table(agreements(database)),
        "methods": methods(database),
    }
    return pages.render("study_desk", "validation", parts)


def _coding(collection: Collection, id_: str, name: str, place: int | None) -> str:
    """A coder may go back, but never past their first open meme, or the coded would not be random."""
    sample = Sample(collection.database)
    draw, coder = sample.required(), sample.coder(name)
    finished = sample.finished(draw, coder)
    first_open = [*finished.tolist(), False].index(False)
    place = first_open if place is None else min(place, first_open)
    left: list[int] = draw.memes[place:].tolist()
    shown, upcoming, *_ = [*left, None, None]
    meme, given = collection.memes[shown] if shown else None, sample.of(coder).get(shown or 0, {})
    parts = coder, draw, place, int(finished.sum()), meme, given, upcoming
    return pages.render("study_desk", "coding", id_, *parts)
