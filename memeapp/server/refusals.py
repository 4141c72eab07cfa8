"""Every error answer, in one form. It is OpenAI's, so that its clients show the message."""

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from memeapp.schema.errors import InputError, MemeappError, UsageError
from memeapp.ui.identity import identity_of
from memeapp.ui.site import Site

_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    429: "rate_limit_error",
    503: "server_error",
}


def refusal(status: int, message: str, retry_after: int = 1) -> JSONResponse:
    headers = {401: {"www-authenticate": "Bearer"}, 429: {"retry-after": str(retry_after)}}
    message = message.encode(errors="backslashreplace").decode()
    kind = _TYPES.get(status, "invalid_request_error")
    error = {"message": message, "type": kind, "param": None, "code": None}
    return JSONResponse({"error": error, "detail": message}, status, headers.get(status))


def explain_errors(app: FastAPI, site: Site) -> None:
    @app.exception_handler(MemeappError)
    async def our_own(request: Request, error: MemeappError) -> JSONResponse:
        status = 400 if isinstance(error, InputError | UsageError) else 503
        return refusal(status, site.told(str(error), identity_of(request)))

    @app.exception_handler(HTTPException)
    async def with_a_status(_: Request, error: HTTPException) -> JSONResponse:
        return refusal(error.status_code, error.detail)

    @app.exception_handler(ClientDisconnect)
    async def cut_off(_: Request, error: ClientDisconnect) -> JSONResponse:
        return refusal(400, "The request ended before all of it had arrived.")

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]
        return refusal(400, f"{'.'.join(map(str, first['loc']))}: {first['msg']}.")
