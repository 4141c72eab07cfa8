"""The results that wait for a question."""

import heapq
import pickle
import threading
from io import SEEK_END
from typing import IO

from memeapp.opinions.choosing import need_of
from memeapp.schema.results import Analysis


class Waiting:
    """The neediest leaves first. They lie in a scratch file, so that memory stays flat."""

    def __init__(self, scratch: IO[bytes]) -> None:
        self._scratch, self._changed = scratch, threading.Condition()
        self._heap: list[tuple[float, int]] = []

    def __len__(self) -> int:
        return len(self._heap)

    def put(self, result: Analysis) -> None:
        with self._changed:
            offset = self._scratch.seek(0, SEEK_END)
            pickle.dump(result, self._scratch)
            heapq.heappush(self._heap, (-need_of(result), offset))
            self._changed.notify()

    def take(self, seconds: float = 0) -> Analysis | None:
        """None if none comes in that time."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._heap, seconds):
                return None
            self._scratch.seek(heapq.heappop(self._heap)[1])
            result: Analysis = pickle.load(self._scratch)
            return result
