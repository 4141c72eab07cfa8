"""Limits on a request's body, which hold whether or not it states its length."""

from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import HTTPException, Request
from starlette.types import Message

from memeapp.ui.uploads import Uploads


@contextmanager
def limited(request: Request, most: int, uploads: Uploads) -> Iterator[Request]:
    """The same request, whose body ends in a 413 past `most` bytes or past the server's room."""
    stated, arrived = int(request.headers.get("content-length", 0)), 0

    def check(size: int, more: int) -> None:
        if size > most:
            raise HTTPException(413, f"The request is over the limit of {most:,} bytes.")
        if more > uploads.room():
            raise HTTPException(413, "The server has no room for this upload now.")

    async def receive() -> Message:
        nonlocal arrived
        message = await request.receive()
        size = len(message.get("body", b""))
        check(arrived + size, size)
        arrived += size
        uploads.arriving += size
        return message

    check(stated, stated)
    try:
        yield Request(request.scope, receive)
    finally:
        uploads.arriving -= arrived
