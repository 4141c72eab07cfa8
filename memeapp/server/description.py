"""The API's OpenAPI description, and the page that shows it. Neither needs a network."""

from typing import Any

from fastapi import FastAPI, Request
from fastapi.openapi.utils import get_openapi
from fastapi.responses import HTMLResponse
from pydantic import TypeAdapter

from memeapp import pages
from memeapp.schema.migrations import RESULT_FORMAT
from memeapp.schema.results import Analysis
from memeapp.server.moderations import CATEGORIES, MAX_TEXTS

Schema = dict[str, Any]
_REFERENCE = "#/components/schemas/{model}"
_REFUSALS = {
    400: "The request is malformed.",
    401: "The app has a login, and the token is missing or wrong.",
    413: "The request is too large.",
    415: "/v1/analyze was sent something other than a form.",
    422: "The file or the text cannot be analysed.",
    429: "The server is busy. Try again after Retry-After seconds.",
    503: "A bundle is missing or damaged.",
}


def _object(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties}


def _string(description: str, **more: Any) -> Schema:
    return {"type": "string", "description": description, **more}


def _list(items: Schema, **more: Any) -> Schema:
    return {"type": "array", "items": items, **more}


def _by_category(value: Schema) -> Schema:
    return _object(**dict.fromkeys(CATEGORIES, value))


def _operation(media_type: str, request: Schema, response: Schema) -> Schema:
    def answer(description: str, schema: Schema) -> Schema:
        return {"description": description, "content": {"application/json": {"schema": schema}}}

    error = _object(error=_object(message=_string("The cause, and what to do.")))
    return {
        "requestBody": {"required": True, "content": {media_type: {"schema": request}}},
        "responses": {"200": answer("The answer.", response)}
        | {str(status): answer(meaning, error) for status, meaning in _REFUSALS.items()},
    }


ANALYZE = _operation(
    "multipart/form-data",
    _object(
        file=_string("A picture or a video.", format="binary"),
        text=_string("A caption, in place of the one that would be read."),
        post=_string("The text posted beside the meme, judged together with the caption."),
    ),
    {"$ref": _REFERENCE.format(model="Analysis")},
)
_PART = _object(
    type={"enum": ["text", "image_url"]},
    text=_string("Beside a picture, it is the post."),
    image_url=_object(url=_string("data:image/jpeg;base64,...")),
)
_INPUTS = [{"type": "string"}, *(_list(i, maxItems=MAX_TEXTS) for i in ({"type": "string"}, _PART))]
MODERATIONS = _operation(
    "application/json",
    _object(
        input={
            "description": "A string, a list of strings, or a list of text and image_url parts.",
            "anyOf": _INPUTS,
        },
        model=_string("Ignored."),
    )
    | {"required": ["input"]},
    _object(
        id=_string("Of this answer."),
        model=_string("memeapp and its version."),
        results=_list(
            _object(
                flagged={"type": "boolean"},
                categories=_by_category({"type": "boolean"}),
                category_scores=_by_category({"type": "number"}),
                category_applied_input_types=_by_category(_list({"enum": ["text", "image"]})),
                memeapp=_object(
                    risk={"type": "number"},
                    reasons=_list({"type": "string"}),
                    notes=_list({"type": "string"}),
                ),
            )
        ),
    ),
)


def describe(app: FastAPI, has_login: bool) -> None:
    """Adds /openapi.json and /docs."""

    @app.get("/openapi.json", include_in_schema=False)
    def openapi() -> Schema:
        described = get_openapi(title=app.title, version=app.version, routes=app.routes)
        described["servers"] = [{"url": "."}]  # wherever a proxy shows it
        described["components"] = {"schemas": _result_schemas()}
        if has_login:
            token = {"type": "http", "scheme": "bearer", "description": "USER:PASSWORD"}
            described["components"]["securitySchemes"] = {"token": token}
            described["security"] = [{"token": []}]
        return described

    @app.get("/docs", include_in_schema=False)
    def docs(request: Request) -> HTMLResponse:
        base = str(request.base_url).rstrip("/")
        page = pages.render(
            "api", "page", base, has_login, openapi()["paths"], CATEGORIES, _REFUSALS
        )
        return HTMLResponse(page)


def _result_schemas() -> Schema:
    result = TypeAdapter(Analysis).json_schema(ref_template=_REFERENCE, mode="serialization")
    result["properties"]["format"] = {"const": RESULT_FORMAT}
    return {**result.pop("$defs"), "Analysis": result}
