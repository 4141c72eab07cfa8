"""Stands before Gradio, which would serve any cached file to anyone and fetch any URL it is given."""

import json
import re
from collections.abc import Iterator
from typing import Any

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memeapp.server.refusals import refusal
from memeapp.ui.identity import identity_of
from memeapp.ui.uploads import Uploads

_MAX_CALL_BYTES = 20_000_000
_CLOSED = re.compile(r"/(?:proxy=|deep_link|process_recording|vibe-|undo-vibe)")


class FileGuard:
    def __init__(self, app: ASGIApp, uploads: Uploads) -> None:
        self._app, self._uploads = app, uploads

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, path = Request(scope, receive), scope["path"]
        visitor = identity_of(request).visitor
        file = re.search(r"/gradio_api/file[=/](.*)", path, re.DOTALL)
        if (file and not (visitor and self._uploads.owns(file[1], visitor))) or (
            not file and _CLOSED.search(path)
        ):
            return await refusal(403, "This file is not yours.")(scope, receive, send)
        if request.method != "POST":
            return await self._app(scope, receive, send)
        if path.endswith("/gradio_api/upload"):
            return await self._upload(request, visitor, send)
        return await self._call(request, visitor, send)

    async def _upload(self, request: Request, visitor: str | None, send: Send) -> None:
        size = int(request.headers.get("content-length", -1))
        if self._uploads.shared and not 0 <= size <= self._uploads.room():
            message = (
                "The server has no room for this upload now."
                if size >= 0
                else "An upload must state its length."
            )
            return await refusal(413, message)(request.scope, request.receive, send)
        accepted, body = False, b""

        async def noting(message: Message) -> None:
            nonlocal accepted, body
            accepted |= message.get("status") == 200
            body += message.get("body", b"")
            if (
                accepted
                and message["type"] == "http.response.body"
                and not message.get("more_body")
            ):
                for path in json.loads(body):
                    self._uploads.grant(path, visitor)
            await send(message)

        # The answer is read here, so it must not be compressed.
        MutableHeaders(scope=request.scope)["accept-encoding"] = "identity"
        self._uploads.arriving += size
        try:
            await self._app(request.scope, request.receive, noting)
        finally:
            self._uploads.arriving -= size

    async def _call(self, request: Request, visitor: str | None, send: Send) -> None:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > _MAX_CALL_BYTES:
                return await refusal(413, "The request is too large.")(
                    request.scope, request.receive, send
                )
        try:
            paths = list(_named_files(json.loads(body)))
        except (ValueError, RecursionError):  # something that Gradio will refuse
            paths = []
        if not all(self._uploads.owns(path, visitor) for path in paths):
            message = (
                "Only a file that you uploaded can be used. If it has expired, upload it again."
            )
            return await refusal(403, message)(request.scope, request.receive, send)
        pending = [{"type": "http.request", "body": bytes(body)}]

        async def replay() -> Message:
            return pending.pop() if pending else await request.receive()

        return await self._app(request.scope, replay, send)


def _named_files(value: Any) -> Iterator[str]:
    if isinstance(value, dict) and isinstance(value.get("path"), str):
        yield value["path"]
    for inner in (
        value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    ):
        yield from _named_files(inner)
