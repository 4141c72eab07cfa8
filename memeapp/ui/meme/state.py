"""The screen's one value. It comes whole with every request, so the server keeps no session."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints

FileKey = Annotated[str, StringConstraints(pattern=r"^[a-z0-9-]{1,40}$")]


class MemeState(BaseModel):
    model_config = ConfigDict(frozen=True)

    file: FileKey | None = None  # the open file
    stored: bool = False  # show the result that it came with; any change ends that
    caption: str | None = None  # the user's own, in place of the one that is read
    post: str = ""
    methods: tuple[str, ...] = ()  # the last one wins
    engine: str = "default"
    languages: str = ""  # the engine's
    thresholds: dict[str, float] = {}  # those that the user has moved
    opinion: bool = False  # the user has asked for a second one, on this meme and these words
    representation: str = "directed graph"  # of a face's keypoints
