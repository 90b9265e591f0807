"""Uvicorn on the shared loop."""

import asyncio
import socket

import uvicorn
from starlette.types import ASGIApp

from donegate.sandbox.servers.loop import Loop


class HttpServer:
    def __init__(self, loop: Loop, app: ASGIApp, sock: socket.socket) -> None:
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=5,
        )
        self._server = uvicorn.Server(config)
        # The socket is listening already, so a request that comes early waits instead of failing.
        self._serving = asyncio.run_coroutine_threadsafe(self._server.serve([sock]), loop.loop)

    def close(self) -> None:
        self._server.should_exit = True
        self._serving.result(60)
