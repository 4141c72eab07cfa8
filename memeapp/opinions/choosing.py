"""Which memes are worth a second opinion, and in what order."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from memeapp.pipeline.options import Options
from memeapp.schema.errors import UsageError
from memeapp.schema.options import SHARE
from memeapp.schema.results import Analysis
from memeapp.verdicts.risk import is_in_doubt

_DOUBT = 0.15  # of risk, which an unsure meme is moved forward by
_PRIOR = (0.01, 0.03, 0.1, 0.3, 0.7)  # what a stream's first needs are compared with; most are low
_RECENT = 1000  # memes


@dataclass(frozen=True)
class Budget:
    share: float | None = None  # by default SHARE, or all where there is a time
    seconds: float | None = None

    def __post_init__(self) -> None:
        if self.share is not None and not 0 <= self.share <= 1:
            raise UsageError(
                f"A share lies between 0 and 1, such as 0.3, and {self.share} does not."
            )
        if self.seconds is not None and not 0 < self.seconds < math.inf:
            raise UsageError("The time for second opinions must be more than 0.")

    def count(self, memes: int) -> int:
        share = (1 if self.seconds else SHARE) if self.share is None else self.share
        return math.ceil(round(share * memes, 6))

    def chosen(self, needs: ArrayLike) -> NDArray[np.intp]:
        """The places of the memes to ask about, the neediest first. NaN is never among them."""
        needs = np.asarray(needs, float)
        return np.argsort(-needs, kind="stable")[: self.count(int(np.sum(~np.isnan(needs))))]


class Chooser:
    """Chooses memes as they come, by how each compares with the recent ones.

    It never passes the share: of the `total`, or if that is unknown, of the memes so far.
    A time does not lift the default share, as then every meme would wait for the first answers.
    """

    def __init__(self, budget: Budget, total: int | None) -> None:
        self._share = SHARE if budget.share is None else budget.share
        self._total, self._seen, self._taken = total, 0, 0
        self._recent = deque(_PRIOR, _RECENT)

    def takes(self, need: float) -> bool:
        if math.isnan(need):
            self._total = self._total and self._total - 1
            return False
        self._seen += 1
        self._recent.append(need)
        room = Budget(self._share).count(self._total or self._seen) - self._taken
        wanted = room / (self._total - self._seen + 1) if self._total else self._share
        needier = sum(other > need for other in self._recent) / len(self._recent)
        is_taken = room > 0 and needier < wanted
        self._taken += is_taken
        return is_taken


def need(risk: ArrayLike, unsure: ArrayLike, listed: ArrayLike) -> NDArray[np.float64]:
    """For any number of memes. One that is on the blocklist comes last, as no answer clears it."""
    return np.asarray(
        np.asarray(risk, float) + _DOUBT * np.asarray(unsure) - 2 * np.asarray(listed)
    )


def check_judged(options: Options) -> None:
    if not options.judges:
        raise UsageError("A second opinion needs a first: ask for more than text and faces.")


def need_of(result: Analysis) -> float:
    listed = "blocklist" in (result.reasons or ())
    risk = math.nan if result.risk is None else result.risk
    return float(need(risk, is_in_doubt(result.verdicts), listed))
