"""Accounts, their sessions and tokens, and whose a request is."""

import hashlib
import secrets
from collections.abc import Collection, Mapping

from starlette.requests import Request

from memeapp.server.guesses import Guesses
from memeapp.ui.identity import Identity

_MAX_SESSIONS = 1000  # of one account; the oldest ends first


class Accounts:
    """Without passwords there is no login, and a session only tells browsers apart."""

    def __init__(self, passwords: Mapping[str, str], owners: Collection[str], shared: bool) -> None:
        self._digests = {name: _digest(password) for name, password in passwords.items()}
        self._owners, self.shared = frozenset(owners), shared
        self._sessions: dict[str, str] = {}  # the account of each
        self._guesses = Guesses()

    @property
    def has_login(self) -> bool:
        return bool(self._digests)

    def sign_in(self, request: Request, name: str, password: str) -> str | None:
        """A new session, if the password is right."""
        if not self._accepts(request, name, password):
            return None
        earlier = [session for session, account in self._sessions.items() if account == name]
        if len(earlier) >= _MAX_SESSIONS:
            self.sign_out(earlier[0])
        self._sessions[session := new_session()] = name
        return session

    def sign_out(self, session: str | None) -> None:
        self._sessions.pop(session or "", None)

    def identify(self, request: Request) -> Identity | None:
        """None for a request that needs a login and has none."""
        session = session_of(request)
        visitor = _digest(session)[:24] if session else None
        if not self.has_login:
            return Identity(None, visitor, owner=not self.shared)
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            name, _, password = token.encode("latin-1").decode(errors="replace").partition(":")
            if self._accepts(request, name := name.strip(), password):
                return Identity(name, f"token of {name}", name in self._owners)
        account = self._sessions.get(session or "")
        return Identity(account, visitor, account in self._owners) if account else None

    def _accepts(self, request: Request, name: str, password: str) -> bool:
        """Raises `TooManyGuesses`. A name may be of any length, so its digest is what is kept."""
        is_right = secrets.compare_digest(self._digests.get(name, ""), _digest(password))
        address = request.client.host if request.client else None
        return self._guesses.judge(_digest(name), address, is_right)


def new_session() -> str:
    return secrets.token_urlsafe(24)


def session_of(request: Request) -> str | None:
    return request.cookies.get(_cookie_name(request))


def session_cookie(request: Request, session: str) -> str:
    """The Set-Cookie header that gives a browser this session. An empty one takes it away."""
    # A Space is shown in a frame of another site, where only such cookies are kept.
    secure = request.headers.get("x-forwarded-proto", request.url.scheme).startswith("https")
    reach = "SameSite=None; Secure; Partitioned" if secure else "SameSite=Lax"
    age = "" if session else "; Max-Age=0"
    return f"{_cookie_name(request)}={session}; Path=/; HttpOnly; {reach}{age}"


def _cookie_name(request: Request) -> str:
    """A browser shares cookies between the ports of one host, which may each have an app."""
    _, port = request.scope["server"]
    return f"memeapp-{port}"


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
