"""Which memes of a collection to show, and in what order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from memeapp.collection.arrays import Arrays, Ids, Mask
from memeapp.collection.conditions import Condition, meeting
from memeapp.collection.database import Database
from memeapp.collection.groups import originals
from memeapp.collection.standing import REASON
from memeapp.collection.vectors import VectorIndex
from memeapp.collection.words import WordIndex
from memeapp.schema.errors import UsageError
from memeapp.schema.features import BundleId, Vectors

DECISIONS = ("keep", "remove", "escalate")  # the column `decision` holds a place in this
_STEPS = 10_000  # scores have four decimals


@dataclass(frozen=True)
class Query:
    words: str = ""
    only: tuple[str, ...] = ()  # columns that must be marked: "flagged", "sentiment=negative"
    decision: str | None = None  # one of DECISIONS, "decided" or "undecided"
    original: int | None = None  # the reposts of this meme
    template: int | None = None
    theme: int | None = None
    # Further conditions: SQL that selects the numbers of memes, with its parameters.
    among: tuple[tuple[str, Sequence[Any]], ...] = ()
    where: tuple[Condition, ...] = ()
    sort: str = "risk"  # a column of scores, "added" or "relevance"
    least: float = 0.0  # of that score
    ascending: bool = False
    like: Mapping[BundleId, Vectors] | None = None  # orders by likeness, and keeps the `nearest`
    nearest: int = 480
    fold: bool = False  # of each group of reposts, only the first that is found


@dataclass(frozen=True)
class Found:
    ids: Ids  # in order
    matching: int  # with the reposts that were folded away
    incomparable: int = 0  # left out of a search by likeness, as another encoder saw them


def find(database: Database, query: Query) -> Found:
    with database.reading():
        arrays, mask, incomparable = Arrays(database), matching(database, query), 0
        if query.like is None:
            ids = _ordered(database, query, mask)
        else:
            index = VectorIndex(database)
            ids, _ = index.nearest(query.like, mask, query.nearest)
            others = (seen for name, seen in index.encoders().items() if name not in query.like)
            incomparable = sum(int((seen & mask).sum()) for seen in others)
        return Found(folded(ids, originals(arrays)) if query.fold else ids, len(ids), incomparable)


def matching(database: Database, query: Query) -> Mask:
    """By meme, before any ordering or folding."""
    with database.reading() as sql:
        arrays = Arrays(database)
        mask = arrays.marked("current")
        for name in query.only:
            mask &= arrays.marked(name)
        if query.decision:
            mask &= decided(arrays, query.decision)
        if query.original is not None:
            groups = originals(arrays)
            mask &= 0 < query.original < len(groups) and groups == groups[query.original]
        if query.template is not None:
            mask &= arrays["template"] == query.template
        if query.theme is not None:
            mask &= arrays["theme"] == query.theme
        if query.least > 0 and query.sort not in ("added", "relevance"):
            mask &= arrays[query.sort] >= np.float32(query.least)
        if query.words.strip():
            mask &= arrays.mask(WordIndex(database).having(query.words))
        for condition in query.where:
            mask &= meeting(database, condition)
        for select, parameters in query.among:
            listed = f"WITH chosen (id) AS ({select}) SELECT group_concat(id, ' ') FROM chosen"
            (ids,) = sql.execute(listed, parameters).fetchone()
            mask &= arrays.mask(np.fromstring(ids or "", np.intp, sep=" "))
    return mask


def decided(arrays: Arrays, decision: str) -> Mask:
    column = arrays["decision"]
    if decision in DECISIONS:
        return np.asarray(column == DECISIONS.index(decision))
    if decision not in ("decided", "undecided"):
        raise UsageError(f'"{decision}" is none of {", ".join(DECISIONS)}, decided and undecided.')
    return np.isnan(column) == (decision == "undecided")


def _ordered(database: Database, query: Query, mask: Mask) -> Ids:
    arrays, ids, sort = Arrays(database), np.flatnonzero(mask), query.sort
    if sort == "added":
        return ids if query.ascending else ids[::-1]
    if sort == "relevance":
        ranked = WordIndex(database).ranked(query.words) if query.words.strip() else None
        if ranked is not None:
            return ranked[mask[ranked]]
        sort = "risk"
    scores = arrays[sort]
    if sort == "risk":  # a blocklist match or a second opinion can flag a meme of little risk
        raised = 2 * arrays.marked("flagged") + 2 * arrays.marked(f"{REASON}blocklist")
        scores = np.where(raised, np.nan_to_num(scores) + raised, scores)
    scores = scores[ids] * (_STEPS if query.ascending else -_STEPS)
    # One sort of plain integers is several times quicker than a stable argsort.
    ranks = np.rint(np.nan_to_num(scores, nan=2**30)).astype(np.int64)
    return np.asarray(np.sort(ranks << 24 | ids) & (2**24 - 1), np.intp)


def folded(ids: Ids, groups: Ids) -> Ids:
    """The first of each group."""
    places, first = np.arange(len(ids)), np.full(len(groups), len(ids))
    theirs = groups[ids]
    np.minimum.at(first, theirs, places)
    return ids[first[theirs] == places]
