"""Which memes are worth a second opinion, and in what order."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from memeapp.pipeline.options import Options
from memeapp.schema.errors import UsageError
from memeapp.schema.options import SHARE
from memeapp.schema.results import Analysis
from memeapp.verdicts.risk import is_in_doubt

_DOUBT = 0.15  # of risk, which an unsure meme is moved forward by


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
