"""What reviewers decided. The history only grows: an undo is a step of its own."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np

from memeapp.collection.arrays import Arrays
from memeapp.collection.database import Database, now, storable
from memeapp.collection.groups import originals
from memeapp.collection.memes import Memes
from memeapp.collection.queries import DECISIONS, Query, decided, find, folded
from memeapp.schema.errors import InputError, UsageError

MAX_NOTE = 2000  # characters
CLAIM_SECONDS = 120  # a page that is still open renews its claims
_FIELDS = "meme, step, opened, decision, note, reviewer, at, undoes, blocklist"


@dataclass(frozen=True)
class Record:
    """One line of the history."""

    meme: int
    step: int  # shared by the reposts that one decision covered
    opened: int  # the meme that the reviewer looked at
    decision: str | None  # None where an undo left it undecided
    note: str
    reviewer: str
    at: str  # ISO 8601
    undoes: int | None = None  # the step that this one took back
    blocklist: int | None = None  # the entry that this step added


class Decisions:
    def __init__(self, database: Database) -> None:
        self._database, self._arrays = database, Arrays(database)

    def decide(
        self,
        meme: int,
        decision: str,
        reviewer: str,
        note: str = "",
        reposts: bool = False,
        blocklist: int | None = None,
    ) -> list[Record]:
        """With `reposts` it covers those too, except any that were decided on by themselves."""
        if decision not in DECISIONS:
            raise UsageError(f'"{decision}" is not a decision. Use one of: {", ".join(DECISIONS)}.')
        if len(note) > MAX_NOTE:
            raise InputError(f"A note has at most {MAX_NOTE:,} characters.")
        with self._database.writing():
            Memes(self._database)[meme]
            covered = [meme, *(self.covered_with(meme) if reposts else ())]
            said = decision, storable(note), storable(reviewer), now(), None, blocklist
            step = self._next_step()
            return self._append([Record(each, step, meme, *said) for each in covered])

    def covered_with(self, meme: int) -> list[int]:
        """Its reposts that are undecided, or that follow the same decision as it does."""
        with self._database.reading():
            groups = originals(self._arrays)
            group = (groups == groups[meme]) & self._arrays.marked("current")
            ids = np.flatnonzero(group).tolist()
            standing = self.standing(
                np.flatnonzero(group & decided(self._arrays, "decided")).tolist()
            )
        shared = (meme, standing[meme].opened if meme in standing else meme)
        return [
            each
            for each in ids
            if each != meme and (each not in standing or standing[each].opened in shared)
        ]

    def undo(self, step: int, reviewer: str) -> list[Record]:
        """Gives each meme of a step the decision that it had before, unless it has a later one."""
        with self._database.writing():
            back = []
            for record in self.of_step(step):
                history = self.history(record.meme)
                if _in_force(history) == record:
                    before = _in_force([each for each in history if each.step != step])
                    back.append(before or replace(record, decision=None, note=""))
            if not back:
                raise InputError("That decision cannot be undone, as it was changed since.")
            stamp = self._next_step(), storable(reviewer), now()
            return self._append(
                [
                    Record(r.meme, stamp[0], r.opened, r.decision, r.note, *stamp[1:], undoes=step)
                    for r in back
                ]
            )

    def standing(self, memes: Iterable[int]) -> dict[int, Record]:
        """The decision that holds for each of these memes that has one, as its reviewer made it."""
        with self._database.reading():
            found = {meme: _in_force(self.history(meme)) for meme in memes}
        return {meme: record for meme, record in found.items() if record}

    def history(self, meme: int) -> list[Record]:
        return self._select("meme = ?", meme)

    def of_step(self, step: int) -> list[Record]:
        return self._select("step = ?", step)

    def __iter__(self) -> Iterator[Record]:
        """The whole history, oldest first."""
        start = 0
        while page := self._select("id > ?1 AND id <= ?1 + 1000", start):
            yield from page
            start += 1000

    def adopt(self, records: Iterable[Record]) -> None:
        """Appends another collection's history, whose memes have this one's numbers already."""
        with self._database.writing():
            shift, new = self._next_step(), []
            for record in records:
                said = astuple(record)[3:7]
                if all(astuple(known)[3:7] != said for known in self.history(record.meme)):
                    undoes = record.undoes and record.undoes + shift
                    new.append(
                        replace(record, step=record.step + shift, undoes=undoes, blocklist=None)
                    )
            self._append(new)

    def hand_out(
        self,
        query: Query,
        seat: str,
        count: int,
        held: Sequence[int] = (),
        passed: Sequence[int] = (),
        after: int | None = None,
    ) -> list[int]:
        """The next memes of a query that no other seat holds, now held by this one.

        They are undecided, unless the query asks for decided ones. A claim covers a meme's
        reposts. The seat keeps those that it has `held`, and gets none that it has `passed`.
        The list starts `after` a meme, and then goes on from its top.
        """
        ids = find(self._database, replace(query, decision=None, fold=False)).ids
        ids = np.roll(ids, -int(np.argmax(ids == after))) if after and len(ids) else ids
        with self._database.writing() as sql:
            groups, others = originals(self._arrays), "seat != ? AND until >= ?"
            claims = sql.execute(f"SELECT original FROM claims WHERE {others}", (seat, time.time()))
            seen = [meme for meme in (*held, *passed) if 0 < meme < len(groups)]
            taken = [original for (original,) in claims] + (groups[seen].tolist() * query.fold)
            free = ~self._arrays.mask(taken)[groups] & ~self._arrays.mask(seen)
            ids = ids[(free & decided(self._arrays, query.decision or "undecided"))[ids]]
            handed: list[int] = (folded(ids, groups) if query.fold else ids)[:count].tolist()
            self.hold(seat, [*held, *handed])
        return handed

    def hold(self, seat: str, memes: Sequence[int]) -> list[int]:
        """Makes these the seat's only claims. Returns those that another seat holds."""
        with self._database.writing() as sql:
            sql.execute("DELETE FROM claims WHERE until < ? OR seat = ?", (time.time(), seat))
            groups, refused = originals(self._arrays), []
            for meme in (meme for meme in memes if 0 < meme < len(groups)):
                claim = int(groups[meme]), seat, time.time() + CLAIM_SECONDS
                sql.execute("INSERT OR IGNORE INTO claims VALUES (?, ?, ?)", claim)
                query = "SELECT seat FROM claims WHERE original = ?"
                if sql.execute(query, claim[:1]).fetchone()[0] != seat:
                    refused.append(meme)
        return refused

    def _select(self, where: str, value: int) -> list[Record]:
        with self._database.reading() as sql:
            query = f"SELECT {_FIELDS} FROM history WHERE {where} ORDER BY id"
            return [Record(*row) for row in sql.execute(query, [value])]

    def _next_step(self) -> int:
        query = "SELECT coalesce(max(step), 0) + 1 FROM history"
        return int(self._database.sql.execute(query).fetchone()[0])

    def _append(self, records: list[Record]) -> list[Record]:
        insert = f"INSERT INTO history ({_FIELDS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
        self._database.sql.executemany(insert, map(astuple, records))
        self._arrays.put_rows(
            {
                record.meme: {
                    "decision": DECISIONS.index(record.decision) if record.decision else np.nan,
                    "opened": bool(record.decision) and record.opened == record.meme,
                }
                for record in records
            }
        )
        return records


def _in_force(history: Sequence[Record]) -> Record | None:
    """The last decision that no undo took back."""
    undone = {record.undoes for record in history}
    kept = (r for r in reversed(history) if r.undoes is None and r.step not in undone)
    return next(kept, None)
