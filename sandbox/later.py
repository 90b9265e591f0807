"""Effects that arrive after the call that caused them has returned."""

import threading
from collections.abc import Callable


class Later:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._waiting: dict[threading.Timer, Callable[[], None]] = {}

    def add(self, seconds: float | None, effect: Callable[[], None]) -> None:
        """With no `seconds`, the effect waits for `catch_up`."""
        timer = threading.Timer(seconds or 0, lambda: self._run(timer))
        timer.daemon = True
        # No lock: the mail server calls this from the loop that a running effect waits for.
        self._waiting[timer] = effect
        if seconds is not None:
            timer.start()

    def catch_up(self) -> None:
        with self._lock:
            for timer in list(self._waiting):
                timer.cancel()
                self._run(timer)

    def drop(self) -> None:
        with self._lock:
            while self._waiting:
                self._waiting.popitem()[0].cancel()

    def _run(self, timer: threading.Timer) -> None:
        with self._lock:
            if effect := self._waiting.pop(timer, None):
                effect()
