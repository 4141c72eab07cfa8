"""Where a result stands in a review: why it is flagged, and the numbers to filter and sort it by."""

from dataclasses import dataclass

from memeapp.collection.database import storable
from memeapp.pipeline.notes import NO_MULTILINGUAL
from memeapp.schema.results import Analysis, Choice, Flag, Verdict
from memeapp.schema.tasks import TASKS
from memeapp.verdicts.risk import is_in_doubt, risk_of
from memeapp.verdicts.rules import RiskRule
from memeapp.verdicts.second_opinion import without_opinion

REASON = "reason="  # starts the name of a column that marks one kind of flag
OPINION = "opinion="  # starts the name of the column for a large model: whether it flags a meme
LANGUAGE = "language"  # the caption's, marked as a choice is
PROVISIONAL = "provisional"  # it lacked the bundle for its language
OWN_FLAG = "own_flag"  # of a meme with a second opinion: whether the fast models flag it
DISPUTED = "disputed"  # the two differ


@dataclass(frozen=True)
class Standing:
    flagged: bool
    reasons: tuple[str, ...]
    unsure: bool
    risk: float | None  # for a result from before there was one, a stand-in to order it by


def standing_of(result: Analysis, verdicts: dict[str, Verdict] | None = None) -> Standing:
    verdicts = verdicts or result.verdicts
    counting = {
        name: (verdict, level)
        for name, verdict in verdicts.items()
        if isinstance(verdict, Flag) and name in TASKS and (level := TASKS[name].risk_from)
    }
    unsure = is_in_doubt(verdicts)
    if result.risk is not None or not counting:
        return Standing(bool(result.flagged), result.reasons or (), unsure, result.risk)
    # A graded task's score is that of level 1, so it is lowered to the level that was reached.
    scores = {
        name: verdict.score * (1 if level == 1 else max(verdict.level or 0, 0.5) / 3)
        for name, (verdict, level) in counting.items()
    }
    reached = [name for name, (verdict, level) in counting.items() if verdict.reaches(level)]
    reasons = (*(result.reasons or ()), *sorted(reached, key=lambda name: -scores[name]))
    flagged = bool(reasons) if result.flagged is None else result.flagged
    return Standing(flagged, reasons, unsure, round(float(risk_of(scores, RiskRule())), 4))


def numbers_of(result: Analysis) -> dict[str, float]:
    """By the name of their column. A choice marks the column `TASK=LABEL`."""
    verdicts = result.verdicts
    standing = standing_of(result, verdicts)
    numbers: dict[str, float] = {
        "flagged": standing.flagged,
        "unsure": standing.unsure,
        "failed": result.status != "ok",
    }
    if standing.risk is not None:
        numbers["risk"] = standing.risk
    if NO_MULTILINGUAL in result.notes:
        numbers[PROVISIONAL] = True
    if result.language:
        numbers[f"{LANGUAGE}={storable(result.language)}"] = True
    for reason in standing.reasons:
        numbers[REASON + reason] = True
    if (opinion := result.second_opinion) and opinion.flagged is not None:
        own = bool({*standing_of(without_opinion(result), verdicts).reasons} - {"blocklist"})
        numbers[OPINION + storable(opinion.model)] = opinion.flagged
        numbers |= {OWN_FLAG: own, DISPUTED: own != opinion.flagged}
    for name, verdict in verdicts.items():
        if isinstance(verdict, Choice):
            # Each category of a user's own has a mark, as only the columns tell what they are.
            for label in [verdict.label] if name in TASKS else verdict.scores:
                numbers[f"{name}={label}"] = label == verdict.label
            for label, score in verdict.scores.items():
                numbers[f"{name}_{label}"] = score
        else:
            numbers[name], numbers[f"{name}_score"] = verdict.present, verdict.score
    return numbers
