"""What coders can be asked about a collection's memes, and the model's answers to the same."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from memeapp.adaptation.labels import SPELLINGS
from memeapp.batch.tables import column_name
from memeapp.collection.arrays import Arrays, Column, Mask
from memeapp.collection.codes import Code, Codes
from memeapp.collection.database import Database
from memeapp.collection.summary import Summary
from memeapp.schema.errors import UsageError
from memeapp.schema.tasks import OWN, TASKS, Task

NO_YES = ("no", "yes")


@dataclass(frozen=True)
class Question:
    name: str  # of its task
    title: str
    prompt: str
    labels: tuple[str, ...] = ()  # of a choice
    parent: str | None = None

    @property
    def answers(self) -> tuple[str, ...]:
        return self.labels or NO_YES

    @property
    def plain_name(self) -> str:
        """As users write it: a label of their own has its prefix only where it needs one."""
        plain = self.name.removeprefix(f"{OWN}_")
        return self.name if plain in (*TASKS, "flagged", "item", "file", "coder", "post") else plain

    @property
    def verdicts(self) -> list["Verdict"]:
        return [Verdict(self, answer) for answer in self.labels or NO_YES[1:]]

    def is_called(self, name: str) -> bool:
        plain = column_name(name)
        return SPELLINGS.get(plain, plain) in map(column_name, (self.name, self.plain_name))


@dataclass(frozen=True)
class Verdict:
    """One answer to a question: what a share is of."""

    question: Question
    answer: str

    @property
    def name(self) -> str:
        return self.question.plain_name + (f"={self.answer}" if self.question.labels else "")

    @property
    def title(self) -> str:
        return self.question.title + (f": {self.answer}" if self.question.labels else "")


@dataclass(frozen=True)
class Judged:
    """The model on one verdict, by meme."""

    known: Mask
    given: Mask
    scores: Column


FLAGGED = Question(
    "flagged",
    "Flagged",
    "Should a person look at it, as misogynous, hateful, violent, about self-harm or very offensive?",
)


def questions(database: Database) -> list[Question]:
    """Those that the model has answered in this collection."""
    defined = {code.task.name: code for code in Codes(database)}
    found = [_question(task, defined.get(task.name)) for task in Summary(database).tasks()]
    return [FLAGGED, *found] if "risk" in Arrays(database).names() else found


def questions_named(database: Database, names: Iterable[str]) -> list[Question]:
    known = questions(database)
    return list(dict.fromkeys(_named(database, known, name.partition("=")[0]) for name in names))


def verdicts_named(database: Database, names: Iterable[str]) -> list[Verdict]:
    """A choice is named as sentiment=negative, or as sentiment for each of its labels."""
    known, found = questions(database), []
    for name, _, label in (name.partition("=") for name in names):
        question, label = _named(database, known, name), label.strip().casefold()
        if not (meant := [v for v in question.verdicts if label in ("", v.answer.casefold())]):
            listed = ", ".join(verdict.name for verdict in question.verdicts)
            raise UsageError(f'"{name}={label}" is no verdict. Choose from: {listed}.')
        found += meant
    return list(dict.fromkeys(found))


def judged(database: Database, verdict: Verdict) -> Judged:
    arrays, question, name = Arrays(database), verdict.question, verdict.question.name
    with database.reading():
        if question.labels:
            given, scores = (
                arrays.marked(f"{name}={verdict.answer}"),
                arrays[f"{name}_{verdict.answer}"],
            )
        else:
            given, scores = (
                arrays.marked(name),
                arrays["risk" if question == FLAGGED else f"{name}_score"],
            )
        known = arrays.analysed() & ~np.isnan(scores)
    return Judged(known, given & known, scores)


def _question(task: Task, code: Code | None) -> Question:
    title = f"{TASKS[task.parent].title}: {task.title}" if task.parent else task.title
    if code and any(code.descriptions):  # coders need the codebook's own words
        described = (f"{name}: {text}" for name, text in code.categories.items() if text != name)
        prompt = f"{title}? {code.description or '; '.join(described)}".strip()
    elif task.kind == "graded":
        prompt = f"Is it at least {task.wording[0]}?"
    else:
        prompt = f"Is it {task.wording[0]}?" if task.wording else f"{title}?"
    return Question(task.name, title, prompt, task.labels, task.parent)


def _named(database: Database, known: list[Question], name: str) -> Question:
    if found := next((question for question in known if question.is_called(name)), None):
        return found
    if any(_question(code.task, code).is_called(name) for code in Codes(database)):
        raise UsageError(f'"{name}" is in the codebook, and has no verdicts yet. Apply it first.')
    if not known:
        raise UsageError("These results have no verdicts.")
    listed = ", ".join(question.plain_name for question in known)
    raise UsageError(f'These results have no verdict "{name}". They have: {listed}.')
