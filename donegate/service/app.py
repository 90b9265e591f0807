"""The ASGI application: the API, `/healthz` and the operator's pages."""

import inspect
from typing import Any

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException

from donegate import __version__, operator_ui
from donegate.core.errors import GateError
from donegate.service.bodies import Health, Problem
from donegate.service.context import Service
from donegate.service.edge import Edge, is_api
from donegate.service.errors import Reply, reply_to, unreadable
from donegate.service.routes import admin, reviews, runs


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        schema = super().openapi()
        schema["components"]["securitySchemes"] = {"bearer": {"type": "http", "scheme": "bearer"}}
        return schema


def create_app(service: Service) -> FastAPI:
    # FastAPI's docs pages load their scripts from a CDN, into the operator's origin.
    app = _App(title="Donegate", version=__version__, docs_url=None, redoc_url=None)
    app.state.service = service

    @app.head("/healthz", include_in_schema=False)
    @app.get("/healthz", responses={200: {"model": Health}, 503: {"model": Problem}})
    async def health() -> Reply:
        """200 while the server can read its store. It needs no token."""
        try:
            await service.lanes.run("reads", service.engine.store.backlog)
        except GateError as error:
            return reply_to(unreadable(error))
        return Reply({"status": "ok", "version": __version__})

    for module in (runs, reviews, admin):
        app.include_router(module.route.router)
    if hasattr(operator_ui, "mount"):
        operator_ui.mount(app, service.engine)
    for_pages = app.exception_handlers[HTTPException]

    async def no_route(request: Request, error: Exception) -> Response:
        reply = reply_to(error) if is_api(request.scope) else for_pages(request, error)
        return await reply if inspect.isawaitable(reply) else reply

    app.add_exception_handler(HTTPException, no_route)
    app.add_middleware(Edge, metrics=service.metrics)
    return app
