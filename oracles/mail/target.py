"""The `imap` target: one account, read and never written."""

import shlex
import ssl
from collections.abc import Callable
from datetime import tzinfo
from typing import Any, Literal, Self, TypeVar

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError
from pydantic import Field, PrivateAttr, field_validator, model_validator

from donegate.core.errors import CannotLook
from donegate.core.model import problem
from donegate.core.secrets import Scrubber
from donegate.core.text import quote
from donegate.core.times import zone
from donegate.oracles.mail.folders import Folders, find_folders
from donegate.oracles.mail.login import Login
from donegate.oracles.mail.pool import Pool
from donegate.oracles.mail.reader import Cache, Folder
from donegate.oracles.target import Target

R = TypeVar("R")


class ImapTarget(Target):
    kind: str = "imap"
    host: str = Field(min_length=1)
    port: int | None = Field(None, ge=1, le=65_535, description="Default: 993, or 143 by `tls`.")
    tls: Literal["implicit", "starttls", "none"] | None = Field(
        None, description="Default: starttls on port 143, else implicit."
    )
    ca_file: str | None = Field(None, description="A PEM file of the authorities to trust.")
    user: str = Field(min_length=1)
    password_env: str | None = Field(None, description="The variable that holds the password.")
    token_command: str | list[str] | None = Field(None, description="Prints an XOAUTH2 token.")
    sent: str | None = Field(None, description="The Sent folder, where it is not found by itself.")
    authoritative: bool = Field(False, description="Every mail that is sent gets a copy in Sent.")
    keeps_bcc: bool = Field(False, description="The copy in Sent keeps its Bcc header.")
    timezone: str | None = Field(None, description="The zone of a `time` that names none.")
    clock_skew: float = Field(300, ge=0, description="Seconds that the mail's clocks may be off.")
    connections: int = Field(4, ge=1, le=10, description="The most that are open at once.")

    _login: Login = PrivateAttr()
    _pool: Pool = PrivateAttr()
    _cache: Cache = PrivateAttr(default_factory=Cache)
    _folders: Folders | None = PrivateAttr(None)

    def model_post_init(self, context: Any) -> None:
        self._login = Login(self)
        self._pool = Pool(self.connections, self.timeout, self._login.connect)

    @model_validator(mode="before")
    @classmethod
    def _spellings(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        spellings = {"folder": "sent", "sent_folder": "sent", "username": "user"}
        renamed = {spellings.get(key, key): value for key, value in data.items()}
        return renamed if len(renamed) == len(data) else data

    @field_validator("host")
    @classmethod
    def _bare_host(cls, host: str) -> str:
        if "/" in host or "@" in host or host.count(":") == 1:
            raise problem("`host` is a name alone, such as imap.example.com. Use `port` and `tls`.")
        return host

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        zone(name)
        return name

    @model_validator(mode="after")
    def _one_login(self) -> Self:
        if bool(self.password_env) == bool(self.token_command):
            raise problem("give either `password_env`, or `token_command` for XOAUTH2.")
        if isinstance(self.token_command, str) and not shlex.split(self.token_command):
            raise problem("`token_command` is empty. Give the command.", "token_command")
        return self

    @property
    def security(self) -> str:
        return self.tls or ("starttls" if self.port == 143 else "implicit")

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or (993 if self.security == "implicit" else 143)

    @property
    def local(self) -> tzinfo | None:
        return zone(self.timezone) if self.timezone else None

    def session(self, work: Callable[[IMAPClient], R]) -> R:
        """Run `work` on a pooled connection. Whatever goes wrong becomes CannotLook."""
        where = "{}:{}".format(*self.address)
        try:
            return self._pool.run(work, hash(self.password_env and self.env(self.password_env)))
        except TimeoutError:
            cause = (
                f"{where} did not answer within {self.timeout:g} s. "
                "Check `port` and `tls`, or raise `timeout`."
            )
        except ssl.SSLCertVerificationError as error:
            cause = (
                f"the certificate of {where} is not trusted: {error.verify_message}. "
                "Check `host`, or name its authority in `ca_file`."
            )
        except ssl.SSLError as error:
            cause = f"TLS with {where} failed ({error.reason}). Check `port` and `tls`."
        except OSError as error:
            cause = (
                f"{where} cannot be reached: {error.strerror or error}. Check `host` and `port`."
            )
        except (IMAPClientError, ValueError, LookupError) as error:
            said = quote(Scrubber(self.secrets()).message(str(error)))
            cause = f"{where} did not answer as an IMAP server should: {said}."
        raise CannotLook(cause)

    def folders(self, client: IMAPClient, afresh: bool = False) -> Folders:
        if afresh or self._folders is None:
            self._folders = find_folders(client, self.sent)
        return self._folders

    def examine(self, client: IMAPClient, name: str) -> Folder:
        return Folder(client, name, self._cache)

    def examine_sent(self, client: IMAPClient) -> Folder:
        try:
            return self.examine(client, self.folders(client).sent)
        except IMAPClientAbortError:
            raise
        except IMAPClientError:
            # It may have been renamed since it was found.
            return self.examine(client, self.folders(client, afresh=True).sent)

    def probe(self) -> str:
        sent = self.session(self.examine_sent)
        held = f"{sent.count} message" + ("" if sent.count == 1 else "s")
        seen = f"logged in as {self.user}; {quote(sent.name)} holds {held}"
        if not self.authoritative:
            return f"{seen}; set `authoritative = true` if every sent mail gets a copy there"
        return seen

    def identity(self) -> str:
        return f"imap://{self.user.lower()}@{self.host.lower()}:{self.address[1]}"

    def secrets(self) -> set[str]:
        return super().secrets() | set(self._login.tokens)

    def close(self) -> None:
        self._pool.close()
