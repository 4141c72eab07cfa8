"""The screen as a Gradio component, whose value is the state, and the routes that it calls."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from fastapi import Query, Request, Response
from fastapi.responses import FileResponse

from memeapp import pages
from memeapp.batch.inputs import Item, read_item
from memeapp.explanation import explain
from memeapp.faces.keypoints import REPRESENTATIONS
from memeapp.opinions.question import Case
from memeapp.pipeline.pipeline import Pipeline
from memeapp.schema.errors import MemeappError, UsageError
from memeapp.schema.options import OCR_ENGINES
from memeapp.schema.results import Analysis
from memeapp.schema.tasks import task_named
from memeapp.ui.bodies import json_body
from memeapp.ui.events import scripted
from memeapp.ui.identity import Identity, identity_of
from memeapp.ui.meme.files import EXAMPLES, OpenFile, OpenFiles
from memeapp.ui.meme.judging import Judge
from memeapp.ui.meme.settings import DownloadNeeded, Settings
from memeapp.ui.meme.state import FileKey, MemeState
from memeapp.ui.meme.view import TABS, Shown, regions
from memeapp.ui.site import Site
from memeapp.ui.workload import Workload, while_connected

_PRIVATE = {"cache-control": "private, max-age=3600"}


class MemeScreen:
    """Other tabs take `component` as an input or an output, and give its value to these methods.

    `judged` is the event for when the page has caught up with a new state.
    """

    def __init__(self, site: Site) -> None:
        self._site, self._files = site, OpenFiles(site.uploads)
        self._settings, self._judge = Settings(site.pipeline), Judge(self._files)
        self._add_routes()
        frame = pages.render("screen", "frame", TABS, EXAMPLES, OCR_ENGINES, REPRESENTATIONS)
        self.component = scripted(frame, "meme", MemeState().model_dump(mode="json"))
        self.judged = self.component.submit

    def shown(self, value: dict[str, Any], request: Any) -> Shown:
        """The open file and its result, as the page has them."""
        return self._shown(MemeState(**value), identity_of(request))

    def pipeline(self, value: dict[str, Any], request: Any) -> Pipeline:
        """With this visitor's settings. Raises a `MemeappError` if they cannot be used."""
        return self._settings.pipeline(MemeState(**value), identity_of(request))

    def opening(
        self,
        value: dict[str, Any],
        request: Any,
        item: Item | None,
        stored: Analysis | None = None,
        caption: str | None = None,
    ) -> dict[str, Any]:
        """The component's value that shows a stored result, or else judges `item` with `caption`."""
        name = (item.source if item else stored and stored.source) or "A stored result"
        at_hand = item if item and Path(item.path).is_file() else None
        key = self._files.add(identity_of(request).visitor, OpenFile(name, at_hand, stored))
        if stored:  # a caption without lines was given, and not read
            given = stored.text and stored.text.value and not stored.text.lines
            caption = stored.text.value if stored.text and given else None
        post = (stored and stored.post) or ""
        meme = {
            "file": key,
            "stored": bool(stored),
            "caption": caption,
            "post": post,
            "opinion": False,
        }
        return value | meme | {"opening": True}

    def _shown(self, state: MemeState, identity: Identity) -> Shown:
        file = self._files.get(identity.visitor, state.file) if state.file else None
        if state.stored and file and file.stored:
            return Shown(state, file, file.stored)
        try:
            pipeline = self._settings.pipeline(state, identity)
            return Shown(state, file, self._judge.result(state, file, pipeline), pipeline)
        except DownloadNeeded as needed:
            return Shown(state, file, problem=needed)
        except MemeappError as error:
            return Shown(state, file, problem=UsageError(self._site.told(str(error), identity)))

    def _view(self, state: MemeState, identity: Identity) -> dict[str, Any]:
        shown = self._shown(state, identity)
        menus = {
            f"method-{tab}": pages.render(
                "screen", "menu", self._settings.menu(tab, state, identity)
            )
            for tab in TABS
        }
        page = regions(shown) | (dict.fromkeys(menus, "") if state.stored else menus)
        page["notes"] += (offer := self._offer(shown, state.opinion))
        facts = {"caption": shown.caption, "owner": identity.owner, "offers": bool(offer)}
        return {"regions": page} | facts

    def _offer(self, shown: Shown, asking: bool) -> str:
        large, result = self._site.large, shown.result
        if not (large and result and result.status == "ok"):
            return ""
        return pages.render("opinions", "offer", large, asking, result)

    def _case(self, shown: Shown) -> Case:
        if not (shown.result and shown.result.status == "ok"):
            raise shown.problem or UsageError("There is no verdict to get a second opinion on.")
        item = shown.file and shown.file.item
        return Case.of(shown.result, read_item(item) if item else None)

    def _why(self, state: MemeState, identity: Identity, task: str) -> dict[str, str]:
        shown = self._shown(state, identity)
        if not (shown.result and shown.pipeline):
            raise shown.problem or UsageError("There is no verdict to explain.")
        item = shown.file and shown.file.item
        found = explain(shown.pipeline, shown.result, task, read_item(item) if item else None)
        label = task_named(task).title if found.label == task else found.label
        picture = shown.picture(found.frame)
        return {"html": pages.render("meme", "why", found, label, shown.result, picture)}

    def _add_routes(self) -> None:
        routes, workload = self._site.routes, Workload(self._site.pipeline.workers)
        opinions = Workload(1)

        @routes.post("/meme/view")
        async def view(request: Request) -> dict[str, Any]:
            state = await json_body(request, MemeState, self._site.uploads)
            with workload.admitted():
                return await workload.run(lambda: self._view(state, identity_of(request)))

        @routes.post("/meme/why")
        async def why(request: Request, task: str) -> dict[str, str]:
            state = await json_body(request, MemeState, self._site.uploads)
            with workload.admitted():
                return await workload.run(lambda: self._why(state, identity_of(request), task))

        @routes.post("/meme/opinion")
        async def opinion(request: Request) -> dict[str, Any]:
            """It waits without a thread, and apart from the fast requests."""
            state = await json_body(request, MemeState, self._site.uploads)
            if (large := self._site.large) is None:
                raise UsageError("This app was started without --second-opinion.")
            with opinions.admitted():
                shown = await workload.run(lambda: self._shown(state, identity_of(request)))
                case = await workload.run(lambda: self._case(shown))
                asked = await workload.run(lambda: large.start(case))
                reply = await while_connected(request, asked)
            shown = replace(shown, result=reply.given_to(case.result))
            page = await workload.run(lambda: regions(shown))
            notes = page["notes"] + self._offer(shown, False)
            return {"regions": {"summary": page["summary"], "notes": notes}}

        @routes.put("/meme/files/{key}")
        async def upload(request: Request, key: FileKey, name: str) -> None:
            await self._files.receive(request, key, name[-255:])

        @routes.get("/meme/files/{key}/picture")
        def picture(request: Request, key: str, frame: Annotated[int, Query(ge=0)] = 0) -> Response:
            file = self._files.get(identity_of(request).visitor, key)
            return Response(self._files.preview(file, frame), 200, _PRIVATE, "image/jpeg")

        @routes.get("/meme/files/{key}/video")
        def video(request: Request, key: str) -> Response:
            visitor = identity_of(request).visitor
            path, media_type = self._files.video(visitor, self._files.get(visitor, key))
            return FileResponse(path, 200, _PRIVATE, media_type)
