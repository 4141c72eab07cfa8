"""Second opinions in a stream for programs, where a meme has one row that cannot be amended."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

from memeapp.batch.output import Output
from memeapp.batch.resuming import Edits
from memeapp.batch.waiting import Waiting
from memeapp.opinions.choosing import Chooser, need_of
from memeapp.opinions.question import Case
from memeapp.opinions.rounds import Round
from memeapp.schema.results import Analysis

_GLANCE = 0.1  # seconds


class Holding(Output):
    """A chosen result goes out when its answer comes, and any other at once."""

    def __init__(
        self,
        output: Output,
        round_: Round,
        case_of: Callable[[Analysis], Case],
        waiting: Waiting,
        total: int | None,
    ) -> None:
        self._output, self._round, self._case_of, self._waiting = output, round_, case_of, waiting
        self._chooser, self._lock = Chooser(round_.budget, total), threading.Lock()
        self._ended = threading.Event()  # no more results will come
        self._asking = ThreadPoolExecutor(1, "memeapp-holding").submit(self._ask)

    def start(self, edits: Edits) -> None:
        self._output.start(edits)

    def write(self, result: Analysis) -> None:
        if self._asking.done():
            self._asking.result()  # raises what ended it, such as a closed pipe
        if self._chooser.takes(need_of(result)):
            self._round.chosen += 1
            self._waiting.put(result)
        else:
            self._let_go(result)

    def finish(self) -> None:
        """Waits for the answers."""
        self._ended.set()
        while not wait([self._asking], _GLANCE).done:  # on Windows, Ctrl-C breaks no endless wait
            pass

    def close(self, complete: bool) -> None:
        """Whatever still waits goes out with its fast verdict."""
        self._round.stop()
        self._ended.set()
        self._asking.result()

    def _ask(self) -> None:
        cases = ((None, self._case_of(each)) if each else None for each in self._coming())
        with closing(self._round.ask(cases)) as replies:
            for _, _, result in replies:
                self._let_go(result)
        for result in filter(None, self._coming()):  # if the round ended early
            self._let_go(result)

    def _coming(self) -> Iterator[Analysis | None]:
        while not self._ended.is_set() or self._waiting:
            yield self._waiting.take(_GLANCE)

    def _let_go(self, result: Analysis) -> None:
        with self._lock:
            self._output.write(result)
