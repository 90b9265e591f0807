"""A fresh context with one page, used for one look."""

import asyncio
import json
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any, ClassVar, Self

from playwright.async_api import Browser, CDPSession, Error, Page

from donegate.oracles.page.traffic import Traffic

_REPORT = "window[Symbol.for('donegate')]?.({})"
_PICK = """(found, detail) => found.forEach(
    (one) => one.dispatchEvent(new CustomEvent("donegate-pick", {detail, composed: true})))"""


@cache
def _script(name: str) -> str:
    return files("donegate.oracles.page").joinpath(name).read_text("utf-8")


@dataclass(frozen=True)
class Kind:
    """What must be known before a tab can be made ready."""

    traced: bool = False
    width: int = 1280
    height: int = 720
    state: str | None = field(default=None, repr=False)


class Tab:
    main_frames: ClassVar[set[str]] = set()

    def __init__(self, page: Page, session: CDPSession, frame: str, kind: Kind) -> None:
        self.page, self.session, self.frame, self.kind = page, session, frame, kind
        self.traffic = Traffic(session, frame)
        self.crashed = False
        self._worlds: dict[str, int] = {}
        page.on("crash", lambda _: setattr(self, "crashed", True))
        session.on("Runtime.executionContextCreated", self._world_made)
        session.on("Runtime.executionContextDestroyed", self._world_gone)
        session.on("Runtime.executionContextsCleared", lambda _: self._worlds.clear())

    @classmethod
    async def open(cls, browser: Browser, kind: Kind) -> Self:
        context = await browser.new_context(
            viewport={"width": kind.width, "height": kind.height},
            storage_state=json.loads(kind.state) if kind.state else None,
            # A service worker would answer from its own cache, and past the guard.
            service_workers="block",
            accept_downloads=False,
        )
        try:
            if kind.traced:
                await context.tracing.start(snapshots=True, title="Donegate")
            page = await context.new_page()
            session = await context.new_cdp_session(page)
            tree, *_ = await asyncio.gather(
                session.send("Page.getFrameTree"),
                session.send("Page.enable"),
                session.send("Network.enable"),
                session.send(
                    "Page.addScriptToEvaluateOnNewDocument", {"source": _script("watch.js")}
                ),
            )
            tab = cls(page, session, tree["frameTree"]["frame"]["id"], kind)
            await asyncio.gather(session.send("Runtime.enable"), tab.traffic.start())
        except BaseException:
            with suppress(Exception):
                await asyncio.wait_for(context.close(), 5)
            raise
        cls.main_frames.add(tab.frame)
        return tab

    @property
    def usable(self) -> bool:
        browser = self.page.context.browser
        return bool(
            browser and browser.is_connected() and not (self.crashed or self.page.is_closed())
        )

    def _world_made(self, event: dict[str, Any]) -> None:
        about = event["context"].get("auxData", {})
        if about.get("isDefault"):
            self._worlds[about["frameId"]] = event["context"]["id"]
            if about["frameId"] == self.frame:
                self._worlds.pop("reader", None)

    def _world_gone(self, event: dict[str, Any]) -> None:
        gone = event["executionContextId"]
        self._worlds = {name: world for name, world in self._worlds.items() if world != gone}

    async def _evaluate(self, expression: str, world: int) -> Any:
        how = {"contextId": world, "returnByValue": True, "awaitPromise": True}
        reply = await self.session.send("Runtime.evaluate", {"expression": expression, **how})
        if "exceptionDetails" in reply:
            raise Error(reply["result"].get("description", "a script failed"))
        return reply["result"].get("value")

    async def reports(self, patience: float) -> list[dict[str, Any]]:
        """What each frame's scripts have yet to do."""
        worlds = [world for name, world in self._worlds.items() if name != "reader"]
        ask = _REPORT.format(patience * 1000)
        asked = [self._evaluate(ask, world) for world in worlds]
        found = await asyncio.gather(*asked, return_exceptions=True)
        # A frame that was left in the meantime has nothing more to do.
        return [report for report in found if isinstance(report, dict)]

    async def call(self, function: str, argument: Any = None) -> Any:
        """Call a function of read.js."""
        source = ""
        if (world := self._worlds.get("reader")) is None:
            # The protocol spells it so. It lets the reader into frames of other origins.
            how = {"frameId": self.frame, "worldName": "donegate", "grantUniveralAccess": True}
            made = await self.session.send("Page.createIsolatedWorld", how)
            world = self._worlds["reader"] = made["executionContextId"]
            source = _script("sight.js") + _script("read.js")
        # As one string, a large reading crosses the driver several times faster.
        call = f"Promise.resolve(reader.{function}({json.dumps(argument)})).then(JSON.stringify)"
        try:
            return json.loads(await self._evaluate(source + call, world) or "null")
        except Error:
            self._worlds.pop("reader", None)
            raise

    async def read(self, request: dict[str, Any]) -> dict[str, Any]:
        found: dict[str, Any] = await self.call("read", request)
        while "foreign" in found:
            for selector in found["foreign"]:
                for frame in self.page.frames:
                    if frame.url:
                        await frame.locator(selector).evaluate_all(_PICK, selector)
            found = await self.call("read", request | {"again": True})
        return found

    async def freeze(self) -> None:
        """Stop the page, so that evidence taken later shows what was judged."""
        self.traffic.frozen = True
        await self.session.send("Emulation.setScriptExecutionDisabled", {"value": True})

    async def close(self) -> None:
        self.main_frames.discard(self.frame)
        with suppress(Exception):
            await asyncio.wait_for(self.page.context.close(), 30)
