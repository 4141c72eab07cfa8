"""The second opinions of `memeapp analyze`. Without a model, each step does nothing."""

import math
import sys
from argparse import Namespace
from collections.abc import Container, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from tqdm import tqdm

from memeapp.batch.columns import printable
from memeapp.batch.holding import Holding
from memeapp.batch.inputs import Item
from memeapp.batch.opinions import Following
from memeapp.batch.output import Output
from memeapp.batch.runner import Batch
from memeapp.cli import say
from memeapp.collection.database import Database
from memeapp.collection.opinions import ask_about
from memeapp.opinions.choosing import Budget
from memeapp.opinions.large_model import LargeModel
from memeapp.opinions.question import Case
from memeapp.opinions.rounds import Round
from memeapp.schema.errors import UsageError
from memeapp.schema.results import Analysis


def round_for(options: Namespace, large: LargeModel | None) -> Round | None:
    budget = Budget(options.second_opinion_share, options.second_opinion_seconds)
    if large is None and budget != Budget():
        raise UsageError("A share or a time is for a second opinion. Name its model too.")
    if large and large.server.elsewhere:
        say(f"Memes that get a second opinion are sent to {large.server.elsewhere}.")
    return Round(large, budget) if large else None


class Opinions:
    def __init__(self, options: Namespace, large: LargeModel | None) -> None:
        self._round, self._text = round_for(options, large), options.text
        self._items: dict[str, Item] = {}  # by place, as a table writes it

    def note(self, items: Iterable[Item]) -> None:
        """Memes of this run, whether or not they are done already."""
        if self._round:
            self._items |= {printable(item.place): item for item in items}

    def noted(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            self.note([item])
            yield item

    def of_text(self, result: Analysis | None) -> list[Analysis]:
        """A text without a picture waits for its opinion. None if it is done already."""
        results = [result] if result else []
        if self._round is None:
            return results
        if not results:
            say("That text is done already. To ask about it now, pass --overwrite.")
        return self._round.all_of([Case.of(each, None, self._text) for each in results])

    @contextmanager
    def following(self, output: Output, batch: Batch, total: int | None) -> Iterator[Output]:
        """Where the fast results go. A file is then amended, and a stream gets each result once."""
        if self._round is None:
            yield output
            return
        following = Following(self._round, batch, self._items)
        if output.can_amend:
            yield output
            with _progress(self._round):
                following.amend(output)
            return
        most = math.inf if total is None else self._round.budget.count(total)
        with TemporaryFile() as scratch:
            holding = Holding(output, most, scratch)
            try:
                yield holding
                with _progress(self._round):
                    following.complete(holding)
            finally:
                holding.release(holding.held)

    def finish(self, collection: Path | None) -> None:
        if (round_ := self._round) is None:
            return
        if collection and self._items:
            _ask(collection, round_, self._items)
        elif len(self._items) > 1 or round_.answered < round_.chosen:
            say(str(round_))

    def about_all(self, collection: Path) -> None:
        if self._round:
            _ask(collection, self._round, None)


def _ask(collection: Path, round_: Round, places: Container[str] | None) -> None:
    with closing(Database(collection)) as database, _progress(round_):
        ask_about(database, round_, places)
    say(str(round_))


@contextmanager
def _progress(round_: Round) -> Iterator[Any]:
    def show(_: Round) -> None:
        bar.total = round_.chosen
        bar.update(round_.done - bar.n)

    interval = 0.2 if sys.stderr.isatty() else 10
    with tqdm(unit=" opinions", mininterval=interval, delay=interval, leave=False) as bar:
        round_.watch = show
        yield bar
