"""Runs requests' work off the server's loop, and refuses what would wait too long."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import HTTPException, Request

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


async def while_connected(request: Request, work: Future[Result]) -> Result:
    """The result of slow work elsewhere, which is cancelled if its visitor stops waiting."""
    waited = asyncio.wrap_future(work)
    try:
        while not waited.done():
            if await request.is_disconnected():
                raise HTTPException(408, "Nobody is waiting for this answer.")
            await asyncio.wait([waited], timeout=0.5)
        return waited.result()
    finally:
        work.cancel()
