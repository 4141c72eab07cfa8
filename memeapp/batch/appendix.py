"""Second opinions in a table for people: a section of their own, below all the rows."""

from collections.abc import Callable
from contextlib import closing

from memeapp.batch.columns import printable
from memeapp.batch.output import Output
from memeapp.batch.resuming import Edits
from memeapp.batch.waiting import Waiting
from memeapp.opinions.question import Case
from memeapp.opinions.rounds import Round
from memeapp.schema.results import Analysis
from memeapp.verdicts.second_opinion import failure_of


class Appendix(Output):
    """No row waits."""

    def __init__(
        self, output: Output, round_: Round, case_of: Callable[[Analysis], Case], waiting: Waiting
    ) -> None:
        self._output, self._round, self._case_of, self._waiting = output, round_, case_of, waiting
        self.replaces = output.replaces

    def start(self, edits: Edits) -> None:
        self._output.start(edits)

    def write(self, result: Analysis) -> None:
        self._output.write(result)
        if result.risk is not None:
            self._waiting.put(result)

    def finish(self) -> None:
        """Asks, and adds each answer as it comes."""
        self._round.chosen = count = self._round.budget.count(len(self._waiting))
        if count:
            self._output.add(f"\nSecond opinions by {self._round.large.name}, on memes above:\n")
        chosen = filter(None, (self._waiting.take() for _ in range(count)))
        with closing(self._round.ask((own, self._case_of(own)) for own in chosen)) as replies:
            for own, _, result in replies:
                line = f"  {own.source or '(text)'} (risk {own.risk:.2f}): {_said(own, result)}"
                self._output.add(printable(line) + "\n")


def _said(own: Analysis, result: Analysis) -> str:
    if (opinion := result.second_opinion) is None:
        return str(failure_of(result))
    if opinion.flagged:
        verdict = "still flagged" if own.flagged else "now flagged"
    elif result.flagged:
        verdict = "it would not flag this, but the blocklist does"
    else:
        verdict = "cleared" if own.flagged else "still not flagged"
    return f"{verdict}. {opinion.reason}"
