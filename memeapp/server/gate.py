"""The first thing that a request meets: it is identified, then sent to our routes or to Gradio."""

import re

from fastapi import FastAPI
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.routing import Match
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memeapp.server.accounts import Accounts, new_session, session_cookie, session_of
from memeapp.server.guesses import TooManyGuesses
from memeapp.server.login import login_page
from memeapp.server.refusals import refusal
from memeapp.ui.identity import Identity

_LOOPBACK = re.compile(r"localhost|127(?:\.\d+){3}|::1")
# Gradio calls the last on itself while it starts.
_OPEN = {"/login", "/logout", "/health", "/docs", "/openapi.json", "/gradio_api/startup-events"}


class Gate:
    def __init__(self, app: ASGIApp, own_routes: FastAPI, accounts: Accounts) -> None:
        self._gradio, self._own, self._accounts = app, own_routes, accounts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._gradio(scope, receive, send)
        request, path = Request(scope), _path_within_the_app(scope)
        try:
            identity = self._accounts.identify(request)
        except TooManyGuesses as many:
            return await refusal(429, str(many), many.seconds)(scope, receive, send)
        scope["state"] = {**scope.get("state", {}), "identity": identity or Identity()}
        if path == "/" and identity and not session_of(request):
            send = _with_cookie(send, session_cookie(request, new_session()))
        answer = self._refusal(request, path, identity) or self._destination(scope)
        return await answer(scope, receive, send)

    def _refusal(self, request: Request, path: str, identity: Identity | None) -> ASGIApp | None:
        if not self._accounts.shared:
            # A local app may read local paths, and asks for no cookie, so no web page may reach it.
            if not _LOOPBACK.fullmatch(request.url.hostname or ""):
                return refusal(
                    403,
                    "This app answers on this machine only. Behind a proxy, start it with --auth "
                    "or --public.",
                )
            foreign = request.headers.get("sec-fetch-site") == "cross-site"
            if foreign and request.method not in ("GET", "HEAD"):
                return refusal(403, "Another site's page cannot use this app.")
        if identity or path in _OPEN:
            return None
        if path == "/":
            return login_page()
        return refusal(401, 'Sign in, or send the header "Authorization: Bearer USER:PASSWORD".')

    def _destination(self, scope: Scope) -> ASGIApp:
        ours = any(route.matches(scope)[0] != Match.NONE for route in self._own.routes)
        return self._own if ours else self._gradio


def _path_within_the_app(scope: Scope) -> str:
    """A proxy may pass its prefix on, or strip it."""
    path, prefix = scope["path"], scope.get("root_path", "")
    return str(path.removeprefix(prefix) if path.startswith(f"{prefix}/") else path)


def _with_cookie(send: Send, cookie: str) -> Send:
    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message).append("set-cookie", cookie)
        await send(message)

    return sending
