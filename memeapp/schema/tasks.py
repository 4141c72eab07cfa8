"""The questions that memeapp answers about a meme, each declared once.

Results, columns, label tables, charts, filters, forms and evaluation all read `TASKS`. A task
that no bundle answers is unknown in all of them. This module uses the standard library alone.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

OWN = "custom"  # the part that holds a user's own labels


@dataclass(frozen=True)
class Task:
    name: str
    kind: Literal["choice", "flag", "graded"]
    part: str  # what `--only` calls it, together with its neighbours
    title: str
    labels: tuple[str, ...] = ()  # of a choice
    wording: tuple[str, ...] = ()  # what ends "This meme is ...", for each level from 1
    parent: str | None = None  # it is asked only of memes for which that flag is present
    worst_passage: bool = False  # one passage decides for a long caption, and not their mean
    risk_from: int | None = None  # the level from which it counts toward risk

    @property
    def values(self) -> tuple[str, ...]:
        """How a labels table writes its answers. An answer's number is its place here."""
        return self.labels or tuple(map(str, range(4 if self.kind == "graded" else 2)))

    @property
    def outputs(self) -> int:
        """A logit for each label, or for each of "at least 1", "at least 2" and so on."""
        return len(self.labels) or len(self.values) - 1

    @property
    def has_level(self) -> bool:
        """Every emotion type has one, so that the four read alike."""
        return self.kind == "graded" or (self.kind, self.part) == ("flag", "emotion")

    @property
    def children(self) -> list["Task"]:
        return [task for task in TASKS.values() if task.parent == self.name]

    @property
    def score_columns(self) -> list[str]:
        return [f"{self.name}_{ending}" for ending in self.labels or ("score",)]


def _emotion(name: str, *wording: str, risk_from: int | None = None) -> Task:
    return Task(
        name,
        "graded" if len(wording) > 1 else "flag",
        "emotion",
        name.capitalize(),
        wording=wording,
        worst_passage=risk_from is not None,
        risk_from=risk_from,
    )


def _harm(name: str, part: str, title: str, wording: str, risk_from: int | None = 1) -> Task:
    return Task(
        name, "flag", part, title, wording=(wording,), worst_passage=True, risk_from=risk_from
    )


def _child(parent: str, part: str, name: str, title: str) -> Task:
    return Task(name, "flag", part, title, parent=parent, worst_passage=True)


SENTIMENTS = ("negative", "neutral", "positive")
FEELINGS = ("happiness", "love", "anger", "sorrow", "fear", "hate", "surprise")

TASKS: dict[str, Task] = {
    task.name: task
    for task in (
        Task("sentiment", "choice", "sentiment", "Sentiment", SENTIMENTS),
        Task("feeling", "choice", "emotion", "Feeling", FEELINGS),
        _emotion("humour", "mildly funny", "funny", "hilarious"),
        _emotion("sarcasm", "lightly sarcastic", "sarcastic", "bitingly sarcastic"),
        _emotion(
            "offence", "slightly offensive", "very offensive", "extremely offensive", risk_from=2
        ),
        _emotion("motivation", "motivational"),
        _harm("misogyny", "misogyny", "Misogyny", "misogynous"),
        _child("misogyny", "misogyny", "shaming", "Shaming"),
        _child("misogyny", "misogyny", "stereotype", "Stereotype"),
        _child("misogyny", "misogyny", "objectification", "Objectification"),
        _child("misogyny", "misogyny", "violence", "Violence"),
        _harm("hate", "harm", "Hate", "hateful"),
        _child("hate", "harm", "race", "Race"),
        _child("hate", "harm", "faith", "Faith"),
        _child("hate", "harm", "lgbt", "LGBT"),
        _child("hate", "harm", "disability", "Disability"),
        _harm("sexual", "harm", "Sexual", "sexual", risk_from=None),
        _harm("violent", "harm", "Violent", "violent"),
        _harm("self_harm", "harm", "Self-harm", "about self-harm"),
    )
}
PART_TITLES = {
    "sentiment": "Sentiment",
    "emotion": "Emotion type",
    "misogyny": "Misogyny",
    "harm": "Harm",
    OWN: "Your labels",
}


def own_task(label: str, categories: Iterable[str] = ()) -> Task:
    """A user's own flag or choice. Its prefix keeps it apart from a task that a later release has."""
    labels = tuple(categories)
    return Task(f"{OWN}_{label}", "choice" if labels else "flag", OWN, label, labels)


def task_named(name: str) -> Task:
    """The declared task, or else a user's own, whose categories a name does not tell."""
    return TASKS.get(name) or own_task(name.removeprefix(f"{OWN}_"))


def all_tasks(own_labels: Iterable[Task] = ()) -> list[Task]:
    return [*TASKS.values(), *own_labels]


def flags_of(part: str) -> list[Task]:
    """A part's flags and graded tasks, without their children."""
    return [t for t in TASKS.values() if t.part == part and t.kind != "choice" and not t.parent]


def needs_review(labels: Mapping[str, int]) -> bool:
    """What `risk` is the probability of."""
    return any(labels.get(name, 0) >= t.risk_from for name, t in TASKS.items() if t.risk_from)


# Names by kind, as the datasets and the papers group them.
CLASSES = {task.name: task.labels for task in TASKS.values() if task.kind == "choice"}
GRADED = tuple(task.name for task in TASKS.values() if task.kind == "graded")
EMOTIONS = tuple(task.name for task in flags_of("emotion"))
MISOGYNY_TYPES = tuple(task.name for task in TASKS["misogyny"].children)
