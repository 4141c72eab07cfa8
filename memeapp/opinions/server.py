"""A chat server that the owner has named. Nothing is sent anywhere else."""

import ipaddress
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from memeapp.opinions.question import NoAnswer, quoted, schema
from memeapp.schema.errors import UsageError
from memeapp.schema.options import OLLAMA

KEY = "MEMEAPP_SECOND_OPINION_KEY"
_MAX_TOKENS = 2000  # an answer takes about 250; the rest is for models that think first
_OF_ONE_REQUEST = (400, 413, 422)


class ServerFault(NoAnswer):
    """The next meme would fare no better."""


@dataclass(frozen=True)
class Server:
    model: str
    url: str

    @classmethod
    def given(cls, model: str, url: str | None) -> "Server":
        if not (model := model.strip()) or not model.isprintable():
            raise UsageError("Name the model for the second opinion, as its server calls it.")
        if not re.fullmatch(r"[!-~]*", _key()):
            raise UsageError(f"{KEY} has characters that no key can have.")
        server = cls(model, OLLAMA if url is None else _checked(url))
        if url is None and server.elsewhere:
            raise UsageError(
                f'Ollama sends what "{model}" is asked to its cloud. If memes may leave this '
                f"machine, say so by giving the address: {OLLAMA}"
            )
        return server

    @property
    def elsewhere(self) -> str | None:
        """Where memes go, unless they stay on this machine."""
        host = urlsplit(self.url).hostname or ""
        if not is_loopback(host):
            return host
        return "Ollama's cloud" if self.model.lower().endswith((":cloud", "-cloud")) else None

    async def complete(self, messages: Sequence[Any]) -> str:
        """What the model says. It waits for as long as its caller does."""
        import openai

        # No proxy of the environment and no redirect may take a picture to another host.
        http = openai.DefaultAsyncHttpxClient(
            trust_env=False, follow_redirects=False, event_hooks={"request": [_own_headers]}
        )
        try:
            async with openai.AsyncOpenAI(
                base_url=self.url, api_key="unused", http_client=http, timeout=None, max_retries=1
            ) as client:
                completion = await client.chat.completions.create(
                    model=self.model,
                    messages=messages,
                    response_format={
                        "type": "json_schema",
                        "json_schema": {"name": "opinion", "strict": True, "schema": schema()},
                    },
                    temperature=0,
                    max_tokens=_MAX_TOKENS,
                )
            choice = completion.choices[0]
            said, refusal = choice.message.content, choice.message.refusal
        except openai.APIStatusError as error:
            raise _refusal(error.status_code, error.body) from error
        except openai.APIConnectionError as error:
            raise ServerFault("its server cannot be reached. Is it running?") from error
        except Exception as error:  # the client checks no answer, so any part may be missing
            raise ServerFault("there is no chat server at its address.") from error
        if refusal:
            raise NoAnswer(f'it refused: "{quoted(str(refusal))}"')
        if choice.finish_reason == "length":
            raise NoAnswer(
                "its answer was cut off. Its context may be too short, or it thinks too long."
            )
        return str(said or "")


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def _checked(url: str) -> str:
    """As people paste one: without /v1, or with the whole path."""
    wrong = UsageError(f"Write the second opinion's address like this one: {OLLAMA}")
    try:
        parts = urlsplit(url.strip())
        is_whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError as error:
        raise wrong from error
    if "@" in parts.netloc:
        raise UsageError(f"An address takes no password. Put the server's key in {KEY}.")
    if not is_whole or parts.query or parts.fragment or not re.fullmatch(r"[!-~]+", url.strip()):
        raise wrong
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    return parts._replace(path=path or "/v1").geturl()


def _key() -> str:
    return os.environ.get(KEY, "").strip()


async def _own_headers(request: Any) -> None:
    """The client adds what the OPENAI_ variables hold, which is meant for another server."""
    length, json = request.headers["content-length"], "application/json"
    request.headers.clear()
    request.headers.update({"host": request.url.netloc.decode(), "user-agent": "memeapp"})
    request.headers.update({"accept": json, "content-type": json, "content-length": length})
    if _key():
        request.headers["authorization"] = f"Bearer {_key()}"


def _refusal(status: int, body: object) -> NoAnswer:
    if status < 400:
        return ServerFault("its server points to another address, and that is never followed.")
    if status in (401, 403):  # its words may quote the key
        return ServerFault(f"its server refused access. If it needs a key, set {KEY}.")
    said = body.get("message", body) if isinstance(body, dict) else body
    kind = NoAnswer if status in _OF_ONE_REQUEST else ServerFault
    return kind(f'its server answered with status {status}: "{quoted(str(said or ""))}"')
