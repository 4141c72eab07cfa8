"""One round of questions: the neediest memes first, several at once, within a budget."""

import math
import time
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from typing import TypeVar

from numpy.typing import ArrayLike

from memeapp.opinions.choosing import Budget, need_of
from memeapp.opinions.large_model import AT_ONCE, LargeModel, Reply
from memeapp.opinions.question import Case, NoAnswer
from memeapp.opinions.server import ServerFault
from memeapp.schema.results import Analysis, SecondOpinion

Key = TypeVar("Key")


@dataclass
class Round:
    """`watch` is called a few times a second while it asks, and may raise to end it."""

    large: LargeModel
    budget: Budget
    watch: Callable[["Round"], object] = lambda _: None
    chosen: int = 0
    answered: int = 0
    earlier: int = 0  # of those, the answers that had been given before
    failed: int = 0
    failure: str = ""  # the last one
    stopped: str = "it was stopped"  # why some were not asked
    has_given_up: bool = False  # on a server that kept failing
    _is_stopped: bool = False

    @property
    def done(self) -> int:
        return self.answered + self.failed

    def choose(self, needs: ArrayLike) -> list[int]:
        places: list[int] = self.budget.chosen(needs).tolist()
        self.chosen = len(places)
        return places

    def is_answered(self, opinion: SecondOpinion | None) -> bool:
        """Whether a chosen meme has this model's opinion under this policy. It then counts."""
        ours = self.large.name, self.large.policy_digest
        has_it = opinion is not None and (opinion.model, opinion.policy) == ours
        self.answered += has_it
        self.earlier += has_it
        return has_it

    def stop(self) -> None:
        """From any thread."""
        self._is_stopped = True

    def ask(
        self, cases: Iterable[tuple[Key, Case] | None]
    ) -> Generator[tuple[Key, Reply, Analysis]]:
        """Each reply as it comes, and the result with it.

        A server that keeps failing is asked no more, and the rest get a note that says so.
        None among the cases means that the next is not there yet. The time runs from the first.
        """
        deadline, seconds, faults = math.inf, self.budget.seconds or math.inf, 0
        left, running = iter(cases), dict[Future[Reply], tuple[Key, Case]]()
        try:
            while faults < AT_ONCE and time.monotonic() < deadline and not self._is_stopped:
                self.watch(self)
                try:
                    asked = next(left) if len(running) < AT_ONCE else None
                except StopIteration:
                    if not running:
                        return
                    asked = None
                if asked:
                    deadline = min(deadline, time.monotonic() + seconds)
                    running[self.large.start(asked[1])] = asked
                for done in wait(running, 0 if asked else 0.2, FIRST_COMPLETED).done:
                    reply, (key, case) = done.result(), running.pop(done)
                    self._count(reply)
                    if not reply.was_kept:
                        faults = faults + 1 if isinstance(reply.problem, ServerFault) else 0
                    yield key, reply, reply.given_to(case.result)
            self.has_given_up = faults >= AT_ONCE
            if not self._is_stopped:
                self.stopped = "the server kept failing" if self.has_given_up else "the time was up"
            late = Reply(self.large.name, problem=NoAnswer(f"{self.stopped}."))
            for unfinished, (key, case) in running.items():
                reply = late if unfinished.cancel() else unfinished.result()
                if reply is not late:
                    self._count(reply)
                yield key, reply, reply.given_to(case.result)
            for key, case in filter(None, left) if self.has_given_up else ():
                yield key, late, late.given_to(case.result)
        finally:
            for unfinished in running:
                unfinished.cancel()

    def all_of(self, cases: Sequence[Case]) -> list[Analysis]:
        """Every case's result, in order, and those that were chosen with their replies."""
        results = [case.result for case in cases]
        chosen = self.choose(list(map(need_of, results)))
        for place, _, result in self.ask((place, cases[place]) for place in chosen):
            results[place] = result
        return results

    def __str__(self) -> str:
        counts = {
            "of those given before": self.earlier,
            "failed": self.failed,
            f"left, as {self.stopped}": self.chosen - self.done,
        }
        parts = "".join(f", {count:,} {what}" for what, count in counts.items() if count)
        line = f"Second opinions: {self.answered:,} of {self.chosen:,} chosen{parts}."
        return f"{line} The last failure: {self.failure}" if self.failed else line

    def _count(self, reply: Reply) -> None:
        if reply.opinion:
            self.answered += 1
            self.earlier += reply.was_kept
        else:
            self.failed += 1
            self.failure = str(reply.problem)
