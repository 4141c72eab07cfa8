"""Gathers many threads' examples into batches for a GPU."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from numpy.typing import NDArray

Arrays = Sequence[NDArray[Any]]
Shapes = tuple[tuple[int, ...], ...]


def shapes_of(example: Arrays) -> Shapes:
    return tuple(array.shape for array in example)


class Batcher:
    """Examples of one shape that arrive while a batch runs make the next. None waits for company."""

    def __init__(self, run: Callable[[Sequence[Arrays]], list[Arrays]], largest: int) -> None:
        self._run, self._largest = run, largest
        self._waiting: deque[tuple[Arrays, Future[Arrays]]] = deque()
        self._thread = ThreadPoolExecutor(1, "memeapp-gpu")

    def submit(self, examples: Sequence[Arrays]) -> list[Future[Arrays]]:
        jobs: list[tuple[Arrays, Future[Arrays]]] = [(example, Future()) for example in examples]
        self._waiting.extend(jobs)
        self._thread.submit(self._run_waiting)
        return [answer for _, answer in jobs]

    def _run_waiting(self) -> None:
        by_shape = defaultdict(list)
        for _ in range(len(self._waiting)):
            job = self._waiting.popleft()
            by_shape[shapes_of(job[0])].append(job)
        for alike in by_shape.values():
            for start in range(0, len(alike), self._largest):
                examples, answers = zip(*alike[start : start + self._largest], strict=True)
                try:
                    outputs = self._run(examples)
                except Exception as error:  # each waiting thread raises it for its own meme
                    for answer in answers:
                        answer.set_exception(error)
                else:
                    for answer, output in zip(answers, outputs, strict=True):
                        answer.set_result(output)
