"""The `http` target: an API's base address and the gate's own headers for it."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from donegate.core.errors import CannotLook
from donegate.oracles.fetch import Reply, fetch, valid_base
from donegate.oracles.target import Target


class HttpTarget(Target):
    url: Annotated[str, AfterValidator(valid_base)] = Field(description="Paths start here.")
    headers_env: dict[str, str] = Field({}, description="A header to the variable that holds it.")
    authoritative: bool = False

    def get(self, url: str, timeout: float) -> Reply:
        headers = {"accept": "application/json, */*;q=0.5", "cache-control": "no-cache"}
        headers |= {name.lower(): self.env(var).strip() for name, var in self.headers_env.items()}
        return fetch(url, base=self.url, timeout=timeout, headers=headers)

    def secrets(self) -> set[str]:
        # An API that echoes a token leaves out the `Bearer` in front of it.
        whole = super().secrets()
        return whole | {re.sub(r"^[A-Za-z]+ ", "", value.strip()) for value in whole}

    def identity(self) -> str:
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}"

    def probe(self) -> str:
        status = self.get(self.url, self.timeout).status
        if status in (401, 403):
            raise CannotLook(f"{self.identity()} answers {status}. Check `headers_env`.")
        if status == 429 or status >= 500:
            raise CannotLook(f"{self.identity()} answers {status}. Check that the API is up.")
        return f"{self.identity()} answers {status}"
