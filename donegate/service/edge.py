"""Around every request, the pages' too: a bound on its body, a last resort, a log line, a count."""

import logging
import re
import time

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from donegate.core import limits
from donegate.service.errors import reply_to
from donegate.service.metrics import Metrics
from donegate.service.reading import too_large

log = logging.getLogger("donegate.requests")

_FORM_BYTES = limits.MB
_METHODS = frozenset(("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"))
_RUN = re.compile(r"r[0-9a-f]{12}")


def is_api(scope: Scope) -> bool:
    return bool(scope["path"].startswith("/v1/") or scope["path"] in ("/metrics", "/healthz"))


class Edge:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self.app, self.metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        started, status, size, api = time.perf_counter(), 0, 0, is_api(scope)

        async def bounded() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > _FORM_BYTES:
                raise too_large(_FORM_BYTES)
            return message

        async def noting(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                if api:
                    headers = MutableHeaders(scope=message)
                    headers.setdefault("Cache-Control", "no-store")
                    headers.setdefault("X-Content-Type-Options", "nosniff")
            await send(message)

        try:
            await self.app(scope, receive if api else bounded, noting)
        except Exception as error:
            reply = reply_to(error)
            if not status:
                await reply(scope, receive, noting)
        finally:
            self._note(scope, status, time.perf_counter() - started)

    def _note(self, scope: Scope, status: int, seconds: float) -> None:
        # The route's pattern, never the path: a path is the caller's text and may hold a token.
        route = getattr(scope.get("route"), "path", "other")
        method = scope["method"] if scope["method"] in _METHODS else "other"
        self.metrics.requests.labels(method, route, status).inc()
        self.metrics.seconds.labels(route).observe(seconds)
        # Probes, assets and the pages' own polling would bury the lines that matter.
        routine = 0 < status < 400 and method == "GET" and not route.startswith("/v1/")
        level = logging.DEBUG if routine else logging.INFO
        if log.isEnabledFor(level):
            state = scope.get("state", {})
            fields = {"method": method, "route": route, "status": status}
            fields["ms"] = round(seconds * 1000, 1)
            if _RUN.fullmatch(run := str(scope.get("path_params", {}).get("run"))):
                fields["run"] = run
            log.log(level, "request", extra={"fields": fields | state.get("logged", {})})
