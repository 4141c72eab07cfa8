"""What every tab is built on."""

from dataclasses import dataclass, field

from fastapi import APIRouter

from memeapp.opinions.large_model import LargeModel
from memeapp.pipeline.pipeline import Pipeline
from memeapp.ui.identity import Identity
from memeapp.ui.uploads import Uploads


@dataclass(frozen=True)
class Site:
    """A tab adds plain HTTP routes to `routes` while it is built.

    They lie behind the login, and outside Gradio's queue and the API's description. A
    `MemeappError` in one is answered as JSON with its message. Pages link to them without a
    leading slash, as the app may lie under a proxy's path prefix.
    """

    pipeline: Pipeline
    uploads: Uploads
    large: LargeModel | None = None  # for second opinions
    routes: APIRouter = field(default_factory=APIRouter)

    def __post_init__(self) -> None:
        if self.shared:
            self.pipeline.pull_nothing_for_captions()

    @property
    def shared(self) -> bool:
        """Whether anyone but this machine's user can reach the app."""
        return self.uploads.shared

    def told(self, message: str, identity: Identity) -> str:
        """An error's message, in which only the owner sees where the server keeps its files."""
        home = self.pipeline.store.home
        for folder in (
            () if identity.owner else (home.resolve(), home.absolute(), self.uploads.folder)
        ):
            message = message.replace(str(folder), "…")
        return message
