"""The pages' own files, and Playwright's trace viewer. Neither holds anything of a run."""

from functools import cache
from pathlib import Path

from fastapi import Request, Response
from fastapi.responses import FileResponse

from donegate.core.errors import Forbidden, NotFound
from donegate.operator_ui import sessions
from donegate.operator_ui.pages import page_router
from donegate.operator_ui.rendering import STATIC

router = page_router()

# Windows takes these from the registry, where a script is often `text/plain`.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_VIEWER_POLICY = "default-src 'self' 'unsafe-inline' blob: data:; form-action 'none'"
_OTHER_NAME = {"127.0.0.1": "localhost", "::1": "localhost", "localhost": "127.0.0.1"}


@cache
def _files(folder: Path) -> dict[str, Path]:
    return {p.relative_to(folder).as_posix(): p for p in folder.rglob("*") if p.is_file()}


def _file(folder: Path, name: str, headers: dict[str, str]) -> Response:
    if (path := _files(folder).get(name)) is None:
        raise NotFound("There is no such file.")
    return FileResponse(path, media_type=_TYPES.get(path.suffix), headers=headers)


@router.get("/static/{name:path}")
def static(name: str) -> Response:
    return _file(STATIC, name, {"Cache-Control": "max-age=86400"})


def viewer_origin(request: Request) -> str | None:
    """Another address of this server. The viewer rebuilds captured pages in its own origin."""
    url = request.url
    if named := sessions.engine_of(request).config.settings.server.trace_viewer_url:
        return named.rstrip("/")
    if other := _OTHER_NAME.get(url.hostname or ""):
        return f"{url.scheme}://{other}{f':{url.port}' if url.port else ''}"
    return None


@router.get("/trace-viewer/{name:path}")
def trace_viewer(request: Request, name: str) -> Response:
    from donegate.oracles.page.traces import trace_viewer_folder

    # As a page of its own it would settle in an origin where somebody may sign in later.
    if sessions.session_token(request) or request.headers.get("sec-fetch-dest") == "document":
        raise Forbidden("The trace viewer opens only from a run's page, at an address of its own.")
    headers = {"Content-Security-Policy": _VIEWER_POLICY, "Cache-Control": "no-cache"}
    return _file(trace_viewer_folder(), name, headers)
