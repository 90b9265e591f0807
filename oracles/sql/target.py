"""The `sql` target: a SQLite file or a PostgreSQL database."""

import os
import re
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qs, unquote, urlsplit

from pydantic import Field, model_validator

from donegate.core.errors import CannotLook
from donegate.core.model import problem
from donegate.oracles.sql import sqlite
from donegate.oracles.sql.session import Session
from donegate.oracles.target import Target

_SQLITE = re.compile(r"sqlite3?(\+\w+)?:(///?)?")
_POSTGRES = re.compile(r"postgres(ql)?(\+\w+)?://")


class SqlTarget(Target):
    url_env: str | None = Field(None, description="The variable that holds the database's URL.")
    path: str | None = Field(None, description="Or a SQLite file.")

    @model_validator(mode="before")
    @classmethod
    def _url_is_named(cls, data: Any) -> Any:
        if isinstance(data, dict) and "url" in data:
            fix = "Put it in an environment variable and use `url_env`, or give SQLite's `path`."
            raise problem(f"a database's URL is never written in the config. {fix}", "url")
        return data

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if bool(self.url_env) == bool(self.path):
            raise problem("give either `url_env` or, for SQLite, `path`.")
        return self

    def _place(self) -> Path | str:
        if self.path:
            return self.resolve(self.path)
        url = self.env(self.url_env or "").strip()
        if scheme := _POSTGRES.match(url):
            return "postgresql://" + url[scheme.end() :]
        if scheme := _SQLITE.match(url):
            return self.resolve(unquote(url[scheme.end() :].partition("?")[0]))
        if url.endswith((".db", ".sqlite", ".sqlite3")) and "://" not in url:
            return self.resolve(url)
        raise CannotLook("the URL in `url_env` must start with postgresql:// or sqlite:///")

    def connect(self) -> AbstractContextManager[Session]:
        place = self._place()
        if isinstance(place, Path):
            return sqlite.connect(place, self.timeout)
        try:
            from donegate.oracles.sql import postgres
        except ImportError:
            fix = 'In Donegate\'s folder, run: pip install ".[postgres]"'
            raise CannotLook(f"PostgreSQL needs the `postgres` extra. {fix}") from None
        return postgres.connect(place, self.timeout)

    def secrets(self) -> set[str]:
        found = super().secrets()
        with suppress(ValueError):
            url = urlsplit(os.environ.get(self.url_env or "", ""))
            found |= {unquote(url.password or ""), *parse_qs(url.query).get("password", [])}
        return found - {""}

    def identity(self) -> str:
        try:
            place = self._place()
            if isinstance(place, Path):
                return str(place)
            url = urlsplit(place.replace(place[13 : place.rfind("@") + 1], "", 1))
            host = url.hostname or "".join(parse_qs(url.query).get("host", []))
            return f"postgresql://{host}:{url.port or 5432}{url.path}"
        except (CannotLook, ValueError):
            return self.name

    def probe(self) -> str:
        with self.connect() as session:
            return f"{self.identity()} is readable; tables: {len(session.tables())}"
