"""Signing in, by a one-time link or a token, and signing out."""

import re
from typing import Annotated

from fastapi import Depends, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from donegate.core.errors import Forbidden
from donegate.operator_ui import sessions
from donegate.operator_ui.pages import Viewer, form_of, page_router
from donegate.operator_ui.rendering import render

router = page_router()


def _here(path: str) -> str:
    """A path of this site, or the queue's: a sign-in must not lead anywhere else."""
    return path if re.fullmatch(r"/[a-z][\w/?&=%+.-]{0,500}", path, re.ASCII) else "/"


def _form(back: str, message: str = "", status: int = 200) -> Response:
    return HTMLResponse(render("signin.html", who=None, back=back, message=message), status)


def _enter(request: Request, token: str, back: str) -> Response:
    response = RedirectResponse(back, 303)
    try:
        sessions.sign_in(request, response, token)
    except sessions.SignedOut as error:
        # A second click on a link that signed this very browser in is no error.
        if request.method == "POST" or not sessions.signed_in(request):
            return _form(back, str(error), 401)
    except Forbidden as error:
        return _form(back, str(error), 403)
    return response


@router.get("/signin")
def by_link(
    request: Request, token: str = "", back: Annotated[str, Query(alias="next")] = "/"
) -> Response:
    if token:
        return _enter(request, token, _here(back))
    return RedirectResponse(_here(back), 303) if sessions.signed_in(request) else _form(_here(back))


@router.post("/signin")
def by_token(request: Request, form: Annotated[dict[str, str], Depends(form_of)]) -> Response:
    sessions.refuse_other_sites(request)
    pasted = form.get("token", "").rpartition("token=")[2]
    return _enter(request, pasted, _here(form.get("next", "/")))


@router.post("/signout")
def leave(visit: Viewer) -> Response:
    response = visit.redirect("/signin")
    sessions.sign_out(visit.request, response, visit.who)
    return response
