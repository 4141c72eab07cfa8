"""Second opinions in a result file, once it has all the fast results."""

import math
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any

from memeapp.batch.amending import Amendment
from memeapp.batch.formats import Stored
from memeapp.batch.inputs import Inputs, Item
from memeapp.batch.output import Output
from memeapp.batch.runner import Batch
from memeapp.opinions.cells import opinion_in
from memeapp.opinions.choosing import need
from memeapp.opinions.question import Case, NoAnswer
from memeapp.opinions.rounds import Round
from memeapp.schema.results import Analysis, Caption
from memeapp.schema.tasks import TASKS
from memeapp.verdicts.second_opinion import UNANSWERED


class Following:
    """Asks about the neediest of a run's memes."""

    def __init__(self, round_: Round, batch: Batch, items: Mapping[str, Item]) -> None:
        """`items` are by place, as a table writes it."""
        self.round, self._batch, self._items = round_, batch, items

    def amend(self, output: Output) -> None:
        """The results of this run's memes, with those that an earlier run wrote."""
        needs = [_need(each.row) if self._item(each) else math.nan for each in output.written()]
        chosen: dict[int, Any] = dict.fromkeys(self.round.choose(needs))
        for index, stored in enumerate(output.written()):
            if index in chosen and not self.round.is_answered(opinion_in(stored.row)):
                chosen[index] = self._item(stored), _slim(stored)

        inputs = self._batch.inputs

        def cases() -> Iterator[tuple[int, Case]]:
            for index, (item, result) in (pair for pair in chosen.items() if pair[1]):
                is_whole = bool(result.frames)  # a table has no scenes, and escapes its captions
                judged = result if is_whole or self.round.has_given_up else self._batch.recall(item)
                yield index, case_of(item, replace(judged, sha256=result.sha256), inputs)

        amendments = {}
        try:
            with closing(self.round.ask(cases())) as replies:
                for index, reply, _ in replies:
                    amendments[index] = Amendment.to(reply.given_to(chosen[index][1]))
        finally:
            if amendments:
                output.amend(amendments)

    def _item(self, stored: Stored) -> Item | None:
        return self._items.get(stored.row.get("path") or "")


def case_of(item: Item, result: Analysis, inputs: Inputs) -> Case:
    def picture() -> bytes | str:
        content, sha256 = inputs.meme(item)
        if sha256 != result.sha256:
            raise NoAnswer("the file has changed since it was analysed.")
        return content

    return Case(result, picture, item.text)


def _need(row: Mapping[str, Any]) -> float:
    if row.get("risk") is None:
        return math.nan
    unsure = any(row.get(f"{task.name}_unsure") for task in TASKS.values() if task.risk_from)
    return float(need(row["risk"], unsure, "blocklist" in _reasons(row)))


def _reasons(row: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple((row.get("reasons") or "").split())


def _slim(stored: Stored) -> Analysis:
    """No more than a question and an amendment need, as there may be very many."""
    row, whole = stored.row, stored.result
    own, _, _ = row["notes"].partition(UNANSWERED)
    slim = Analysis(
        notes=(own.strip(),) if own else (),
        reasons=_reasons(row),
        second_opinion=opinion_in(row),
        flagged=row.get("flagged"),
        risk=row.get("risk"),
        sha256=row.get("sha256"),
    )
    if whole is None:
        return slim
    kept = {
        name: getattr(whole, name) for name in "notes frames scenes post second_opinion".split()
    }
    return replace(slim, text=whole.text and Caption(whole.text.value), **kept)
