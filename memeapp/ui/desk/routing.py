"""The one shape of the desk's POST routes."""

from collections.abc import Callable
from typing import Any, TypeVar

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from memeapp.ui.bodies import json_body
from memeapp.ui.desk.access import Desk, Key

Body = TypeVar("Body", bound=BaseModel)
Handler = Callable[[Request, str, Body], Any]


def body_route(desk: Desk, path: str, kind: type[Body]) -> Callable[[Handler[Body]], None]:
    """The handler runs on a thread, with the `{id}` in the path and a JSON body of limited size."""

    def add(handler: Handler[Body]) -> None:
        @desk.site.routes.post(path, name=handler.__name__)
        async def route(request: Request, id: Key) -> Any:
            body = await json_body(request, kind, desk.site.uploads)
            return await run_in_threadpool(handler, request, id, body)

    return add
