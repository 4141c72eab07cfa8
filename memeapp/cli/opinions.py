"""The second opinions of `memeapp analyze`. Without a model, each step does nothing."""

import sys
from argparse import Namespace
from collections.abc import Container, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from tqdm import tqdm

from memeapp.batch.appendix import Appendix
from memeapp.batch.columns import printable
from memeapp.batch.holding import Holding
from memeapp.batch.inputs import Item
from memeapp.batch.opinions import Following, case_of
from memeapp.batch.output import Output
from memeapp.batch.runner import Batch
from memeapp.batch.waiting import Waiting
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
        self._round, self._text = round_for(options, large), options.text or ""
        self._items: dict[str, Item] = {}  # by place, as a table writes it
        self._sources: dict[str | None, Item] = {}

    def note(self, items: Iterable[Item]) -> None:
        """Memes of this run, whether or not they are done already."""
        for item in items if self._round else ():
            self._items[printable(item.place)] = self._sources[item.source] = item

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
        """Where the fast results go, for their opinions to follow."""
        if (round_ := self._round) is None:
            yield output
            return
        if output.can_amend:
            yield output
            with _progress(round_):
                Following(round_, batch, self._items).amend(output)
            return

        def case(result: Analysis) -> Case:
            item = self._sources.get(result.source)
            return case_of(item, result, batch.inputs) if item else Case(result, None, self._text)

        with TemporaryFile() as scratch:
            to: Appendix | Holding = (
                Appendix(output, round_, case, Waiting(scratch))
                if output.is_for_people
                else Holding(output, round_, case, Waiting(scratch), total)
            )
            try:
                yield to
                with _progress(round_):
                    to.finish()
            except BaseException:
                to.close(complete=False)
                raise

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

    interval, delay = (0.2, 0) if sys.stderr.isatty() else (10, 10)
    with tqdm(unit=" opinions", mininterval=interval, delay=delay, leave=False) as bar:
        round_.watch = show
        yield bar
