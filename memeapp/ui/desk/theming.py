"""The route of a collection's Themes page."""

from typing import Annotated

from fastapi import Request
from pydantic import BaseModel, Field

from memeapp import pages
from memeapp.collection.themes import MOST_THEMES
from memeapp.ui.desk.access import Desk, reviewer_of
from memeapp.ui.desk.routing import body_route


class Asking(BaseModel):
    find: bool = False
    count: Annotated[int, Field(ge=2, le=MOST_THEMES)] | None = None


def add_theme_route(desk: Desk) -> None:
    @body_route(desk, "/desk/{id}/themes", Asking)
    def themes(request: Request, id_: str, asking: Asking) -> dict[str, str]:
        with desk.opened(reviewer_of(request), id_) as collection:
            found = (
                collection.find_themes(asking.count) if asking.find else collection.themes.found()
            )
            flagged, total = collection.arrays.marked("flagged"), len(collection)
        return {"html": pages.render("codebook", "themes", id_, found, flagged, total, MOST_THEMES)}
