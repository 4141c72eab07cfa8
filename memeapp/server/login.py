"""Signing in and out. Gradio's own sign-out would end every session of an account."""

from typing import Annotated

from fastapi import APIRouter, Form, Request
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse, Response

from memeapp import pages
from memeapp.server.accounts import Accounts, session_cookie, session_of
from memeapp.server.guesses import TooManyGuesses
from memeapp.server.refusals import refusal

_WRONG = "The user name or the password is wrong."


def login_page(problem: str = "", status: int = 200) -> HTMLResponse:
    page = pages.render("site", "login", problem)
    return HTMLResponse(page, status, {"cache-control": "no-store"})


def login_routes(accounts: Accounts) -> APIRouter:
    routes = APIRouter()

    @routes.post("/login")
    async def sign_in(
        request: Request,
        username: Annotated[str, Form()] = "",
        password: Annotated[str, Form()] = "",
    ) -> Response:
        """For our login page, and for `gradio_client`, which takes no redirect."""
        from_page = "text/html" in request.headers.get("accept", "")
        if not accounts.has_login:
            return _home()
        try:
            session = accounts.sign_in(request, username.strip(), password)
        except TooManyGuesses as many:
            return (
                login_page(str(many), 429) if from_page else refusal(429, str(many), many.seconds)
            )
        if not session:
            return login_page(_WRONG, 401) if from_page else refusal(401, _WRONG)
        accounts.sign_out(session_of(request))
        response = _home() if from_page else JSONResponse({"success": True})
        response.headers["set-cookie"] = session_cookie(request, session)
        return response

    @routes.get("/login")
    async def back_to_the_form() -> Response:
        return _home()

    @routes.api_route("/logout", methods=["GET", "POST"])
    async def sign_out(request: Request) -> Response:
        accounts.sign_out(session_of(request))
        response = _home()
        response.headers["set-cookie"] = session_cookie(request, "")
        return response

    return routes


def _home() -> Response:
    return RedirectResponse("./", 303)
