"""What a card says of a collection's meme, in the app and in the report."""

from memeapp.collection.standing import standing_of
from memeapp.schema.results import Analysis, Flag
from memeapp.schema.tasks import TASKS

_KINDS = {"blocklist": "On the blocklist", "not flagged": "Not flagged"}


def kind_title(kind: str) -> str:
    """Of one of a result's reasons."""
    return (
        TASKS[kind].title
        if kind in TASKS
        else _KINDS.get(kind, kind.replace("_", " ").capitalize())
    )


def why(result: Analysis) -> str:
    """Why a meme stands where it does in the queue."""
    if result.status != "ok":
        return f"Failed: {result.error}"
    standing, verdicts = standing_of(result), result.verdicts
    scores = {
        name: verdict.score
        for name, verdict in verdicts.items()
        if isinstance(verdict, Flag) and name in TASKS and TASKS[name].risk_from
    }

    def worded(reason: str) -> str:
        verdict = verdicts.get(reason)
        if not isinstance(verdict, Flag) or reason not in TASKS:
            return kind_title(reason)
        if not verdict.present:
            return f"Possible {kind_title(reason).lower()} ({verdict.score:.0%})"
        if verdict.level:
            return TASKS[reason].wording[verdict.level - 1].capitalize()
        kinds = [
            TASKS[n].title.lower()
            for n, c in verdict.children.items()
            if c and c.present and n in TASKS
        ]
        return f"{kind_title(reason)} ({', '.join([f'{verdict.score:.0%}', *kinds])})"

    if standing.flagged:
        return " · ".join(map(worded, standing.reasons)) or "Flagged"
    if result.second_opinion and result.second_opinion.overruled:
        return "Cleared by the second opinion · " + " · ".join(
            map(worded, result.second_opinion.overruled)
        )
    if not scores:
        return "Not judged for harm"
    nearest = max(scores, key=scores.__getitem__)
    if verdicts[nearest].unsure or getattr(verdicts[nearest], "present", False):
        return f"Not flagged, but {worded(nearest).lower()}"
    return "Not flagged, but unsure" if standing.unsure else "Not flagged"
