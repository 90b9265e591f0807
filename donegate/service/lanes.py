"""Threads for the engine's blocking calls, apart by kind so that slow work delays no other."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, TypeVar

Lane = Literal["reads", "claims", "looks", "rulings"]
T = TypeVar("T")

THREADS: dict[Lane, int] = {"reads": 8, "claims": 64, "looks": 64, "rulings": 16}


class Lanes:
    def __init__(self) -> None:
        self._pools = {lane: ThreadPoolExecutor(size, lane) for lane, size in THREADS.items()}

    async def run(self, lane: Lane, work: Callable[..., T], *args: object) -> T:
        return await asyncio.wrap_future(self._pools[lane].submit(work, *args))

    def close(self) -> None:
        """Work that has begun is finished. The rest was never acknowledged."""
        for pool in self._pools.values():
            pool.shutdown(cancel_futures=True)
