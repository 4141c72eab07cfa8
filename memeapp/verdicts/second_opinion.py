"""What a second opinion does to a result: it sets `flagged`, and can be taken off again."""

from dataclasses import replace

from memeapp.schema.results import Analysis, SecondOpinion

REASON = "second_opinion"
UNANSWERED = "No second opinion"  # starts a note


def with_opinion(result: Analysis, opinion: SecondOpinion) -> Analysis:
    """It cannot clear a blocklist match, and it leaves our scores and labels as they are."""
    own = without_opinion(result)
    reasons = own.reasons or ()
    if opinion.flagged:
        return replace(own, flagged=True, reasons=(*reasons, REASON), second_opinion=opinion)
    listed = tuple(reason for reason in reasons if reason == "blocklist")
    opinion = replace(opinion, overruled=reasons[len(listed) :] or None)
    return replace(own, flagged=bool(listed), reasons=listed, second_opinion=opinion)


def without_opinion(result: Analysis) -> Analysis:
    """As the fast models left it."""
    result = _without_note(result)
    if (opinion := result.second_opinion) is None:
        return result
    kept = (reason for reason in result.reasons or () if reason != REASON)
    reasons = (*kept, *(opinion.overruled or ()))
    if result.risk is None and not reasons:  # from before results were flagged
        return replace(result, flagged=None, reasons=None, second_opinion=None)
    return replace(result, flagged=bool(reasons), reasons=reasons, second_opinion=None)


def unanswered(result: Analysis, model: str, why: str) -> Analysis:
    """Its verdict stands, with any earlier opinion."""
    result = _without_note(result)
    return replace(result, notes=(*result.notes, f"{UNANSWERED} from {model}: {why}"))


def failure_of(result: Analysis) -> str | None:
    return next((note for note in result.notes if note.startswith(UNANSWERED)), None)


def _without_note(result: Analysis) -> Analysis:
    if not failure_of(result):
        return result
    return replace(result, notes=tuple(n for n in result.notes if not n.startswith(UNANSWERED)))
