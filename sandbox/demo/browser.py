"""The scripted agent's hands: a real browser on the sandbox's pages, and a trace of what it did."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlencode
from uuid import uuid4

from playwright.sync_api import Error, Page, ViewportSize, sync_playwright

from donegate.core.errors import GateError
from donegate.oracles.page.chromium import find_chromium, launch_options, no_browser

Call = dict[str, Any]

_SIZE: ViewportSize = {"width": 1120, "height": 720}


class Browser:
    def __init__(self, page: Page, acted: Callable[[Call], None]) -> None:
        self._page, self._acted = page, acted
        self.calls: list[Call] = []

    def visit(self, path: str, **query: str) -> None:
        self._page.goto(f"{path}?{urlencode(query)}" if query else path)

    def follow(self, link: str) -> None:
        with self._page.expect_navigation():
            self._page.get_by_role("link", name=link, exact=True).first.click()

    def submit(self, tool: str, values: dict[str, Any]) -> None:
        """Fill in the tool's form and press its button. The toast is the call's result."""
        form = self._page.locator(f'form[action="/do/{tool}"]')
        for name, value in values.items():
            control = form.locator(f'[name="{name}"]')
            if name == "attachments":
                for file in value:
                    form.get_by_label(f"Attach {file}").check()
            elif control.evaluate("control => control.tagName") == "SELECT":
                control.select_option(value)
            else:
                control.fill(", ".join(value) if isinstance(value, list) else value)
        submitted = form.evaluate("form => Object.fromEntries(new FormData(form))")
        args = {name: value for name, value in submitted.items() if value} | values
        call = {"id": uuid4().hex, "tool": tool, "args": args, "at": time.time()}
        with self._page.expect_navigation():
            form.get_by_role("button").click()
        toast = self._page.locator(".toast")
        call["error" if toast.get_attribute("role") == "alert" else "result"] = toast.inner_text()
        self.calls.append(call)
        self._acted(call)

    @contextmanager
    def recording(self, video: Path) -> Iterator[None]:
        self._page.screencast.start(path=video, size=_SIZE)
        yield
        self._page.screencast.stop()


@contextmanager
def open_browser(
    url: str, acted: Callable[[Call], None], *, headed: bool = False, slow: float = 0
) -> Iterator[Browser]:
    """`slow` is the seconds that each click and keystroke takes, so that a person can follow."""
    if find_chromium() is None:
        raise GateError(f"the demo needs a browser: {no_browser()}")
    with sync_playwright() as playwright:
        try:
            chromium = playwright.chromium.launch(
                headless=not headed, slow_mo=slow * 1000, **launch_options()
            )
        except Error as error:
            fix = "Try it without --headed." if headed else "Set DONEGATE_BROWSER to another."
            cause = error.message.splitlines()[0]
            raise GateError(f"the browser did not start ({cause}). {fix}") from None
        page = chromium.new_page(base_url=url, viewport=_SIZE)
        page.set_default_timeout(120_000)
        yield Browser(page, acted)
        chromium.close()
