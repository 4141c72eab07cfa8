"""What a large model adds, when it is asked about a share of the memes."""

import logging
import time
from collections.abc import Callable, Sequence

import numpy as np

from memeapp.opinions.choosing import Budget, need_of
from memeapp.opinions.large_model import LargeModel
from memeapp.opinions.question import Case
from memeapp.opinions.rounds import Round
from memeapp.schema.errors import MemeappError
from memeapp.schema.results import Analysis
from memeapp.schema.tasks import TASKS, needs_review
from trainers.datasets.examples import Example
from trainers.evaluation import metrics
from trainers.evaluation.markdown import table

_SHARES = (0.0, 0.1, 0.2, 0.3, 0.5, 1.0)
_HEADER = (
    *("Share", "Chosen", "Answered"),
    *("Flags that are right", "Flagged, of what should be", "F1", "F1 gained"),
)


def cascade_table(
    large: LargeModel, budget: Budget, examples: Sequence[Example], results: Sequence[Analysis]
) -> str:
    """One round at the largest share gives every smaller one, as the order is the same."""
    counting = [name for name, task in TASKS.items() if task.risk_from]
    labelled = [name for name in counting if any(name in each.labels for each in examples)]
    if not labelled:
        raise MemeappError(
            f"These memes have no label that risk stands for: {', '.join(counting)}."
        )
    most = 1.0 if budget.share is None else budget.share
    cases = [Case.of(result, each.picture) for each, result in zip(examples, results, strict=True)]
    round_ = Round(large, Budget(most, budget.seconds), _logging())
    final = round_.all_of(cases)
    if round_.chosen and not round_.answered:
        raise MemeappError(str(round_))

    truth = np.array([needs_review(each.labels) for each in examples], int)
    own, theirs = (np.array([each.flagged for each in found], int) for found in (results, final))
    answered, needs = np.array([bool(r.second_opinion) for r in final]), list(map(need_of, results))
    rows = []
    for share in sorted({*(share for share in _SHARES if share < most), most}):
        asked, flagged = Budget(share).chosen(needs), own.copy()
        flagged[asked] = theirs[asked]
        scores = (
            *(
                metrics.estimate(m, truth, flagged)
                for m in (metrics.precision, metrics.recall, _f1)
            ),
            metrics.estimate(lambda t, new, old: _f1(t, new) - _f1(t, old), truth, flagged, own),
        )
        rows.append((f"{share:.0%}", len(asked), int(answered[asked].sum()), *scores))
    return (
        f"{large.name} on {len(truth):,} memes, of which {truth.sum():,} should be flagged for "
        f"{' or '.join(labelled)}. Brackets hold a 95% interval. {round_}\n\n{table(_HEADER, rows)}"
    )


def _f1(truth: metrics.Array, found: metrics.Array) -> float:
    return float(2 * np.sum(truth & found) / max(1, truth.sum() + found.sum()))


def _logging() -> Callable[[Round], None]:
    last = time.monotonic()

    def log(round_: Round) -> None:
        nonlocal last
        if time.monotonic() > last + 30:
            last = time.monotonic()
            logging.getLogger(__name__).info("Asked about %d of %d", round_.done, round_.chosen)

    return log
