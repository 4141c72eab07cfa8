"""Runs requests' work off the server's loop, and refuses what would wait too long."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import HTTPException

Result = TypeVar("Result")
MAX_REQUESTS = 64


class Workload:
    def __init__(self, workers: int) -> None:
        # More threads than cores, so that a long video or two do not hold up everyone else.
        self._threads = CapacityLimiter(2 * workers)
        self.in_hand = 0

    @contextmanager
    def admitted(self) -> Iterator[None]:
        if self.in_hand >= MAX_REQUESTS:
            message = f"The server is busy with {self.in_hand} requests. Try again in a moment."
            raise HTTPException(429, message)
        self.in_hand += 1
        try:
            yield
        finally:
            self.in_hand -= 1

    async def run(self, work: Callable[[], Result]) -> Result:
        return await to_thread.run_sync(work, limiter=self._threads)
