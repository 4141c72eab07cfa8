"""The routes of a collection's Codebook page."""

from collections import Counter
from typing import Annotated, Any

import numpy as np
from fastapi import HTTPException, Request
from pydantic import BaseModel, Field

from memeapp import pages
from memeapp.adaptation.bundling import check_free
from memeapp.adaptation.labels import LEAST_EXAMPLES
from memeapp.collection.arrays import Ids
from memeapp.collection.codebook import category_of, drafted
from memeapp.collection.codebook_bundles import bundle_codebook
from memeapp.collection.collection import Collection
from memeapp.collection.lessons import POOL, Lesson, Pool
from memeapp.collection.rescoring import BATCH, LEFT, Rescorer, drop_unused_labels
from memeapp.pipeline.registry import named_methods
from memeapp.schema.errors import InputError, UsageError
from memeapp.store.inventory import missing_bundles
from memeapp.ui.desk.access import Desk, reviewer_of
from memeapp.ui.desk.browsing import PAGE, MemeId, paged
from memeapp.ui.desk.routing import body_route
from memeapp.ui.memo import Memo
from memeapp.verdicts.heads import Heads

Name = Annotated[str, Field(max_length=200)]


class Showing(BaseModel):
    code: Name | None = None  # None for the list of them
    category: Name | None = None  # whose ranking to show
    page: Annotated[int, Field(ge=0, le=POOL)] = 0


class Definition(BaseModel):
    name: Name
    description: str = ""
    categories: Annotated[str, Field(max_length=20_000)] = ""  # one on each line
    replaces: bool = False


class Turn(BaseModel):
    """With a `meme`, its answer is saved first. None takes it back."""

    code: Name
    meme: MemeId | None = None
    answer: Name | None = None
    shown: MemeId | None = None  # stays on the page, unless it has its answer
    passed: Annotated[list[MemeId], Field(max_length=POOL)] = []


class Sweep(BaseModel):
    """A page works through a collection a batch at a time, so that it can show how far it is."""

    name: Name  # of a label or a bundle
    after: Annotated[int, Field(ge=0, le=2**24)] = 0


def add_codebook_routes(desk: Desk) -> None:
    pools, pipeline = Memo[Pool](4), desk.site.pipeline

    def lesson_of(collection: Collection, name: str) -> Lesson:
        code, database = collection.codebook.codes[name], collection.database
        return Lesson(
            database, code, pools.get(Pool.key(database, code), lambda: Pool(database, code))
        )

    def own_bundles() -> list[str]:
        methods = named_methods(pipeline.store)
        return [name for name, bundle in methods.items() if bundle.manifest.kind == "heads"]

    @body_route(desk, "/desk/{id}/codebook", Showing)
    def show(request: Request, id_: str, showing: Showing) -> dict[str, str]:
        reviewer = reviewer_of(request)
        lack = desk.describer.lack(reviewer.is_owner)
        with desk.opened(reviewer, id_) as collection:
            codes = {code.name: code for code in collection.codebook.codes}
            if showing.code in codes:
                lesson = lesson_of(collection, showing.code or "")
                parts = _standing(lesson) | _ranking(collection, lesson, showing)
                parts["applied"] = int(collection.codebook.applied(lesson.code).sum())
                return {"html": pages.render("codebook", "code", id_, parts, len(collection), lack)}
            rows = [
                (code, len(collection.corrections.answers(name))) for name, code in codes.items()
            ]
        return {"html": pages.render("codebook", "codes", rows, own_bundles(), reviewer, lack)}

    @body_route(desk, "/desk/{id}/codebook/define", Definition)
    def define(request: Request, id_: str, given: Definition) -> dict[str, str]:
        categories = [category_of(line) for line in given.categories.splitlines() if line.strip()]
        code = drafted(given.name, given.description, categories)
        with desk.opened(reviewer_of(request), id_) as collection:
            if not given.replaces and code.name in (
                each.name for each in collection.codebook.codes
            ):
                raise InputError(f'There is a label "{code.name}" already. Open it to change it.')
            return {"code": collection.codebook.adopt(code, desk.describer.stages).name}

    @body_route(desk, "/desk/{id}/codebook/teach", Turn)
    def teach(request: Request, id_: str, turn: Turn) -> dict[str, str]:
        reviewer = reviewer_of(request)
        with desk.opened(reviewer, id_) as collection:
            if turn.meme:
                collection.codebook.label(turn.code, turn.meme, turn.answer, reviewer.name)
            lesson = lesson_of(collection, turn.code)
            stays = turn.shown and turn.shown not in lesson.answers
            offered = [turn.shown or 0] if stays else lesson.to_label(1, turn.passed)
            meme = next(collection.memes.each(offered, features=False), None)
        return {"html": pages.render("codebook", "teaching", id_, _standing(lesson), meme)}

    @body_route(desk, "/desk/{id}/codebook/apply", Sweep)
    def apply(request: Request, id_: str, sweep: Sweep) -> dict[str, Any]:
        with desk.opened(reviewer_of(request), id_) as collection:
            ids, step = _step(collection, sweep)
            done = collection.codebook.apply_to(lesson_of(collection, sweep.name), ids)
            if step["after"] is None:
                drop_unused_labels(collection.database)
        return step | {"done": done, "left": "those without vectors"}

    @body_route(desk, "/desk/{id}/codebook/rescore", Sweep)
    def rescore(request: Request, id_: str, sweep: Sweep) -> dict[str, Any]:
        reviewer = reviewer_of(request)
        if sweep.name not in ("default", *own_bundles()):  # a name could also be a folder's
            raise UsageError(f'There is no bundle "{sweep.name}" of your own.')
        with desk.opened(reviewer, id_) as collection:
            if (bundle := named_methods(pipeline.store).get(sweep.name)) and (
                missing := missing_bundles(pipeline.store, bundle)
            ):
                raise UsageError(f'"{sweep.name}" needs {missing[0]} first: see Models.')
            ids, step = _step(collection, sweep)
            done = Rescorer(collection.database, pipeline.using(method=[sweep.name])).rescore(ids)
            if step["after"] is None:
                drop_unused_labels(collection.database)
        return step | {"done": done, "left": LEFT}

    @body_route(desk, "/desk/{id}/codebook/remove", Sweep)
    def remove(request: Request, id_: str, sweep: Sweep) -> None:
        with desk.opened(reviewer_of(request), id_) as collection:
            collection.codebook.remove(sweep.name)

    @body_route(desk, "/desk/{id}/codebook/bundle", Sweep)
    def bundle(request: Request, id_: str, sweep: Sweep) -> None:
        reviewer, base = reviewer_of(request), pipeline.methods[0]
        if not reviewer.is_owner:
            raise HTTPException(403, "Only the app's owner can make a bundle.")
        assert isinstance(base, Heads)
        check_free(pipeline.store, sweep.name)
        with desk.opened(reviewer, id_) as collection:
            bundle_codebook(collection, pipeline.store, base, sweep.name)


def _standing(lesson: Lesson) -> dict[str, Any]:
    counts = Counter(lesson.answers.values())
    return {
        "code": lesson.code,
        "counts": counts,
        "outcome": lesson.outcome(),
        "least": LEAST_EXAMPLES,
    }


def _ranking(collection: Collection, lesson: Lesson, showing: Showing) -> dict[str, Any]:
    categories = lesson.code.task.labels
    category = showing.category if showing.category in categories else next(iter(categories), None)
    ids, scores = lesson.ranking(category)
    page, last = paged(len(ids), showing.page)
    memes = collection.memes.each(ids[page * PAGE :][:PAGE], features=False)
    flagged = collection.arrays.marked("flagged")
    cards = [
        (meme, score, flagged[meme.id], lesson.answers.get(meme.id))
        for meme, score in zip(memes, scores[page * PAGE :], strict=False)
    ]
    ranked = {"cards": cards if np.ptp(scores) else [], "sampled": len(ids) >= POOL}
    return ranked | {"category": category, "page": page, "last": last}


def _step(collection: Collection, sweep: Sweep) -> tuple[Ids, dict[str, Any]]:
    """The next batch, and what the page needs to ask for the one after it."""
    everything = collection.memes.ids()
    left = everything[everything > sweep.after]
    ids = left[:BATCH]
    after = int(ids[-1]) if len(left) > len(ids) else None
    return ids, {"after": after, "total": len(everything)}
