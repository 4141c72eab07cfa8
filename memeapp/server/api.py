"""The HTTP API. It is answered straight from the pipeline, without Gradio's queue."""

import json
from dataclasses import replace
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from starlette.datastructures import FormData, UploadFile

from memeapp import __version__
from memeapp.media.decoding import MAX_BYTES
from memeapp.pipeline.pipeline import Pipeline
from memeapp.schema.errors import InputError
from memeapp.schema.results import Analysis
from memeapp.server import moderations
from memeapp.server.description import ANALYZE, MODERATIONS
from memeapp.ui.bodies import limited
from memeapp.ui.site import Site
from memeapp.ui.workload import Workload

_FORM_BYTES = MAX_BYTES + 1_000_000  # a file at the limit, and the other fields
_JSON_BYTES = 30_000_000
_FORMS = ("multipart/form-data", "application/x-www-form-urlencoded")
_RECIPE = "curl -F file=@cat.jpg"
_ROUTES = (
    "The API has POST /v1/analyze and POST /v1/moderations, and /docs describes them. "
    "For OpenAI's client, the base URL ends in /v1."
)


def api_routes(site: Site) -> APIRouter:
    routes, workload = APIRouter(), Workload(site.pipeline.workers)

    def judge(pipeline: Pipeline, content: bytes | None, text: str | None) -> Analysis:
        """A lone meme has its stages side by side. Several fill the cores, as in a batch."""
        run = pipeline.analyze if workload.in_hand < pipeline.workers else pipeline.analyze_inline
        result = run(content, text)
        if result.error:
            raise HTTPException(422, result.error)
        return result

    @routes.post("/v1/analyze", openapi_extra=ANALYZE)
    async def analyze(request: Request) -> Response:
        """The library's result for a picture or a video, a text, or both."""
        if not request.headers.get("content-type", "").lower().startswith(_FORMS):
            raise HTTPException(415, f"Send multipart/form-data, as {_RECIPE} does.")
        with workload.admitted(), limited(request, _FORM_BYTES, site.uploads) as bounded:
            async with bounded.form(max_files=3, max_fields=10) as form:
                file, text, post = _fields(form)
                pipeline = site.pipeline.beside(post)

                def answer() -> Response:
                    result = judge(pipeline, file.file.read() if file else None, text)
                    return _json(replace(result, source=file.filename if file else None).to_dict())

                return await workload.run(answer)

    @routes.post("/v1/moderations", openapi_extra=MODERATIONS)
    async def moderate(request: Request) -> Response:
        """OpenAI's request and response, for texts and for pictures in data: URLs."""
        with workload.admitted(), limited(request, _JSON_BYTES, site.uploads) as bounded:
            body = await bounded.body()
            return await workload.run(lambda: _json(moderations.answer(body, site.pipeline, judge)))

    @routes.get("/health", openapi_extra={"security": []})
    async def health() -> dict[str, str]:
        """Answers once the models are loaded. It needs no token."""
        return {"status": "ok", "version": __version__}

    @routes.post("/moderations", include_in_schema=False)
    @routes.api_route("/v1/{other:path}", methods=["GET", "POST"], include_in_schema=False)
    async def mistaken(request: Request) -> None:
        is_ours = request.path_params.get("other") in ("analyze", "moderations")
        raise HTTPException(405 if is_ours else 404, _ROUTES)

    return routes


def _fields(form: FormData) -> tuple[UploadFile | None, str | None, str | None]:
    """An empty field counts as absent, as that is how a web form sends one."""
    for name in form:
        if name not in ("file", "text", "post"):
            raise InputError(
                f'There is no field "{name[:50]}". The fields are file, text and post.'
            )
        if len(form.getlist(name)) > 1:
            raise InputError(f'"{name}" is given more than once. Send one meme in each request.')
    file, text, post = (form.get(name) or None for name in ("file", "text", "post"))
    if isinstance(file, str):
        raise InputError(f'"file" holds text, not a file. No path or URL is opened: use {_RECIPE}.')
    if isinstance(text, UploadFile) or isinstance(post, UploadFile):
        raise InputError('"text" and "post" hold text. Send a picture as "file".')
    file = file if file and (file.filename or file.size) else None
    if not (file or text or post):
        raise InputError(f"Give a file, a text or a post, as in {_RECIPE}.")
    return file, text, post


def _json(value: dict[str, Any]) -> Response:
    return Response(json.dumps(value), media_type="application/json")
