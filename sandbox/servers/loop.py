"""One event loop in a thread, which all the in-process servers share."""

import asyncio
import socket
import threading
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from donegate.sandbox.world import HOST

T = TypeVar("T")
Handler = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]


def listen(port: int = 0) -> socket.socket:
    bound = socket.create_server((HOST, port), backlog=256)
    # Only on a socket that names TCP does asyncio turn off Nagle, which adds 40 ms to each reply.
    return socket.socket(bound.family, bound.type, socket.IPPROTO_TCP, bound.detach())


class Loop:
    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self.loop.run_forever, name="sandbox", daemon=True)
        self._thread.start()

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self.loop).result(120)

    def close(self) -> None:
        self.run(self._cancel())
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()
        self.loop.close()

    @staticmethod
    async def _cancel() -> None:
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


class Door:
    """A port that an outage shuts: open connections are cut, and new ones dropped."""

    def __init__(self, loop: Loop, handler: Handler, shut: Callable[[], bool]) -> None:
        self._loop, self._handler, self._shut = loop, handler, shut
        self._open: set[asyncio.StreamWriter] = set()
        sock = listen()
        self.port: int = sock.getsockname()[1]
        self._server = loop.run(asyncio.start_server(self._enter, sock=sock, backlog=256))

    def apply(self) -> None:
        if self._shut():
            self._loop.run(self._cut())

    def close(self) -> None:
        self._loop.loop.call_soon_threadsafe(self._server.close)
        self._loop.run(self._cut())

    async def _enter(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._open.add(writer)
        try:
            with suppress(OSError, EOFError, asyncio.CancelledError):
                if not self._shut():
                    await self._handler(reader, writer)
        finally:
            self._open.discard(writer)
            writer.close()

    async def _cut(self) -> None:
        for writer in list(self._open):
            writer.transport.abort()
