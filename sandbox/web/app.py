"""The sandbox's web application."""

from pathlib import Path

from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import PlainTextResponse
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from donegate.sandbox.office import Office
from donegate.sandbox.web.api import Api
from donegate.sandbox.web.pages import Pages
from donegate.sandbox.world import HOST


class _SameOrigin:
    """There is no sign-in, so a page from elsewhere must not be able to press the buttons."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        ours = headers.get("origin") in (None, f"http://{headers.get('host')}")
        app = self._app if ours else PlainTextResponse("Cross-site request refused", 403)
        await app(scope, receive, send)


def build_app(office: Office) -> Starlette:
    pages = Pages(office)
    static = Mount("/static", StaticFiles(directory=Path(__file__).parents[1] / "static"))
    return Starlette(
        routes=[*Api(office).routes(), *pages.routes(), static],
        middleware=[
            Middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"]),
            Middleware(_SameOrigin),
        ],
        exception_handlers={404: pages.not_found},
    )
