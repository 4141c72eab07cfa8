"""Limits on a request's body, which hold whether or not it states its length."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from fastapi import HTTPException, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from starlette.types import Message

from memeapp.ui.uploads import Uploads

Model = TypeVar("Model", bound=BaseModel)
_JSON_BYTES = 2_000_000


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


async def json_body(request: Request, kind: type[Model], uploads: Uploads) -> Model:
    """FastAPI's own parameters would read a body of any size."""
    with limited(request, _JSON_BYTES, uploads) as bounded:
        try:
            return kind.model_validate_json(await bounded.body())
        except ValidationError as error:
            raise RequestValidationError(error.errors()) from error
