"""A result in words. Nothing is stated that its bars would contradict."""

from collections.abc import Iterable

from memeapp.schema.results import Analysis, Choice, Flag
from memeapp.schema.tasks import OWN, TASKS, flags_of, task_named

_OTHER_REASONS = {"blocklist": "on the blocklist", "second_opinion": "the second opinion"}


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def share_with_interval(interval: tuple[float, float, float] | None) -> str:
    return "{:.1%} ({:.1%} to {:.1%})".format(*interval) if interval else "-"


def in_words(things: Iterable[str]) -> str:
    *first, last = list(things) or [""]
    return f"{', '.join(first)} and {last}" if first else last


def chosen(choice: Choice) -> str:
    """A rare label is favoured, and may win with a lower score. Then both are named."""
    likeliest = max(choice.scores, key=choice.scores.__getitem__)
    is_outscored = choice.scores[likeliest] > choice.scores[choice.label]
    return f"{likeliest} or {choice.label}" if is_outscored else choice.label


def clear_feeling(result: Analysis) -> str | None:
    """The feeling is barely above chance, so any doubt keeps it from being a finding."""
    feeling = result.feeling
    is_clear = feeling and not feeling.unsure and chosen(feeling) == feeling.label
    return feeling.label if feeling and is_clear else None


def findings(result: Analysis, part: str, brief: bool = False) -> list[str]:
    """What ends "This meme is ...", for each of a part's flags that is present. A `brief` list has
    no room for doubt, so it leaves out an unsure finding that is no harm."""
    verdicts, found = result.verdicts, []
    for task in flags_of(part):
        if isinstance(flag := verdicts.get(task.name), Flag) and flag.present:
            if brief and flag.unsure and not task.worst_passage:
                continue
            present = (name for name, child in flag.children.items() if child and child.present)
            kinds = ", ".join(TASKS[name].title.lower() for name in present)
            found.append(task.wording[(flag.level or 1) - 1] + (f" ({kinds})" if kinds else ""))
    return found


def is_unsure(result: Analysis, part: str) -> bool:
    verdicts = result.verdicts
    return any(verdicts[task.name].unsure for task in flags_of(part) if task.name in verdicts)


def reasons(result: Analysis) -> list[str]:
    names = result.reasons or ()
    return [_OTHER_REASONS.get(name) or task_named(name).title.lower() for name in names]


def lead(result: Analysis) -> str:
    """Whether a person should look, and why."""
    if result.flagged is None:
        return "No risk score"
    why = ", ".join(reasons(result))
    if result.flagged:
        return f"Flagged: {why}" if why else "Flagged"
    if result.second_opinion and result.second_opinion.overruled:
        return "Cleared by the second opinion"
    return "Not flagged overall" if has_harm(result) else "Not flagged"


def has_harm(result: Analysis) -> bool:
    """Whether some tab shows a harm, which it may do in a result that is not flagged."""
    return any(
        isinstance(flag, Flag) and task.worst_passage and flag.reaches(task.risk_from or 1)
        for task, flag in ((task_named(name), flag) for name, flag in result.verdicts.items())
    )


def overview(result: Analysis) -> list[str]:
    """A few words from each tab."""
    parts = dict.fromkeys(task.part for task in TASKS.values() if task.part != OWN)
    words = [chosen(result.sentiment)] if result.sentiment else []
    words += (finding for part in parts for finding in findings(result, part, brief=True))
    for label, found in result.custom.items():
        if isinstance(found, Choice):
            words.append(f"{label}: {found.label}")
        elif found.present:
            words.append(label)
    return words + ([count_of(len(result.faces), "face")] if result.faces else [])


def clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"
