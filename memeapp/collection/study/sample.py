"""The validation sample: memes drawn at random, and what each coder said of them."""

import json
import secrets
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memeapp.collection.arrays import Arrays, Ids, Mask
from memeapp.collection.database import Database, now, storable
from memeapp.collection.study.questions import Question, questions, questions_named
from memeapp.schema.errors import InputError, UsageError

CANNOT_TELL = "?"
MAX_SIZE, MAX_CODERS = 20_000, 50
Answers = Mapping[int, Mapping[str, str]]  # by meme, and by the name of a question
_LONGEST_NAME = 60


@dataclass(frozen=True)
class Draw:
    seed: int
    questions: list[Question]
    memes: Ids  # in a random order, so that any first part of them is a random sample too
    population: int
    last: int  # the newest meme that could be drawn
    at: str


@dataclass(frozen=True)
class Coded:
    """The answers to one question. Each array follows the sample's order."""

    coders: list[str]
    answers: NDArray[np.intp]  # (coder, meme): a place in the question's answers, or -1
    seen: Mask  # someone answered, or could not tell
    votes: NDArray[np.intp]  # (meme, answer)


class Sample:
    def __init__(self, database: Database) -> None:
        self._database = database

    def drawn(self) -> Draw | None:
        with self._database.reading() as sql:
            row = sql.execute("SELECT seed, questions, population, last, at FROM draws").fetchone()
            if row is None:
                return None
            known = {question.name: question for question in questions(self._database)}
            listed = sql.execute("SELECT meme FROM sample ORDER BY rank")
            memes = np.array([meme for (meme,) in listed], np.intp)
            memes = memes[self._eligible()[memes]]
        asked = [known[name] for name in json.loads(row[1]) if name in known]
        return Draw(row[0], asked, memes, *row[2:])

    def required(self) -> Draw:
        if draw := self.drawn():
            return draw
        raise InputError(
            'There is no validation sample yet. Draw one, as "memeapp sample draw" does.'
        )

    def draw(self, size: int, verdicts: list[str], seed: int | None = None) -> Draw:
        """Once a coder has begun, drawing again only adds memes and questions.

        Each meme has a random number for good, and the sample is those with the lowest.
        """
        if self._database.path is None:
            raise UsageError("A result file cannot hold a sample. Export it as NAME.db first.")
        if not 1 <= size <= MAX_SIZE or not 0 <= (seed or 0) < 2**32:
            raise UsageError(
                f"A sample has 1 to {MAX_SIZE:,} memes, and a seed is 0 to 4294967295."
            )
        with self._database.writing() as sql:
            asked, earlier = questions_named(self._database, verdicts), self.drawn()
            begun = earlier if self.coders() else None
            if begun and seed not in (None, begun.seed):
                raise UsageError(f"Coders have begun, so the seed stays {begun.seed}.")
            kept = earlier.questions if earlier and (begun or not asked) else []
            if not (asked := list(dict.fromkeys(kept + asked))):
                raise UsageError(
                    "Name the verdicts that the coders should check, such as misogyny."
                )
            if seed is None:
                seed = earlier.seed if earlier else secrets.randbelow(10**6)
            eligible = self._eligible()
            # RandomState, unlike the newer generators, gives the same numbers in every NumPy.
            numbers, ids = np.random.RandomState(seed).rand(len(eligible)), np.flatnonzero(eligible)
            if begun:
                size = max(size, int(np.sum(numbers[ids] <= numbers[begun.memes].max(initial=0))))
            memes = ids[np.argsort(numbers[ids])[:size]]
            sql.execute("DELETE FROM sample")
            sql.executemany("INSERT INTO sample VALUES (?, ?)", enumerate(memes.tolist()))
            names = json.dumps([question.name for question in asked])
            drawn = seed, names, len(eligible) - 1, len(ids), now()
            sql.execute("REPLACE INTO draws VALUES (1, ?, ?, ?, ?, ?)", drawn)
            return self.required()

    def added_since(self, draw: Draw) -> int:
        """How many memes had no chance to be drawn."""
        return int(self._eligible()[draw.last + 1 :].sum())

    def coders(self) -> list[str]:
        with self._database.reading() as sql:
            return [
                name for (name,) in sql.execute("SELECT DISTINCT coder FROM answers ORDER BY 1")
            ]

    def coder(self, name: str) -> str:
        """As it was first written, in whatever letter case it is typed now."""
        name, known = storable(" ".join(name.split())), self.coders()
        if not 0 < len(name) <= _LONGEST_NAME:
            raise InputError(f"Give the coder a name, of up to {_LONGEST_NAME} characters.")
        name = next((other for other in known if other.casefold() == name.casefold()), name)
        if name not in known and len(known) >= MAX_CODERS:
            raise InputError(f"A sample has up to {MAX_CODERS} coders.")
        return name

    def of(self, coder: str) -> dict[int, dict[str, str]]:
        found: dict[int, dict[str, str]] = {}
        with self._database.reading() as sql:
            query = "SELECT meme, question, answer FROM answers WHERE coder = ?"
            for meme, question, answer in sql.execute(query, [coder]):
                found.setdefault(meme, {})[question] = answer
        return found

    def finished(self, draw: Draw, coder: str) -> Mask:
        """For each meme of the sample, whether the coder has answered every question."""
        given, asked = self.of(coder), {question.name for question in draw.questions}
        return np.array([given.get(meme, {}).keys() >= asked for meme in draw.memes.tolist()], bool)

    def record(self, coder: str, answers: Answers) -> None:
        with self._database.writing() as sql:
            draw, coder = self.required(), self.coder(coder)
            allowed = {q.name: (*q.answers, CANNOT_TELL) for q in draw.questions}
            if not answers.keys() <= set(draw.memes.tolist()):
                raise InputError("That meme is no longer in the sample, which was drawn again.")
            for meme, given in answers.items():
                for question, answer in given.items():
                    if answer not in allowed.get(question, ()):
                        raise InputError(f'"{answer[:40]}" is no answer that the sample asks for.')
                    row = meme, coder, question, answer, now()
                    sql.execute("REPLACE INTO answers VALUES (?, ?, ?, ?, ?)", row)

    def forget(self, coder: str) -> None:
        with self._database.writing() as sql:
            if not sql.execute("DELETE FROM answers WHERE coder = ?", [self.coder(coder)]).rowcount:
                raise InputError(f'There is no coder "{coder}".')

    def coded(self, draw: Draw, question: Question) -> Coded:
        with self._database.reading() as sql:
            query = "SELECT coder, meme, answer FROM answers WHERE question = ?"
            rows = sql.execute(query, [question.name]).fetchall()
        coders = sorted({coder for coder, _, _ in rows})
        places = {meme: place for place, meme in enumerate(draw.memes.tolist())}
        answers, seen = np.full((len(coders), len(places)), -1), np.zeros(len(places), bool)
        for coder, meme, answer in (row for row in rows if row[1] in places):
            if answer in question.answers:
                answers[coders.index(coder), places[meme]] = question.answers.index(answer)
            # A category may have been taken out of the user's own label since.
            seen[places[meme]] |= answer in (*question.answers, CANNOT_TELL)
        votes = (answers[..., None] == np.arange(len(question.answers))).sum(0)
        return Coded(coders, answers, seen, votes)

    def _eligible(self) -> Mask:
        return Arrays(self._database).analysed()
