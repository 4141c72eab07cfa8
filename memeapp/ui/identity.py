"""Who a request comes from. The server's gate decides it, once, for every request."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Identity:
    account: str | None = None  # None where there is no login
    visitor: str | None = None  # one browser or client, and no secret; None if it keeps no cookie
    owner: bool = False  # may change bundles; everyone who reaches an app that is not shared


def identity_of(request: Any) -> Identity:
    """Of a Gradio handler's `gr.Request`, or of a route's `fastapi.Request`."""
    identity: Identity = request.state.identity
    return identity
