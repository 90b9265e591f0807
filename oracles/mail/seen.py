"""What a look at a mailbox gives."""

import hashlib
from functools import lru_cache
from typing import Literal

from pydantic import BaseModel, Field

from donegate.oracles.base import Observation


class Attachment(BaseModel):
    name: str
    type: str
    size: int
    sha256: str
    other_sha256: list[str] = []
    """Text that travels unencoded has its line ends rewritten, so the file may be any of these."""
    incidental: bool = False
    """A picture inside the body, or a signature: a reader would not call it an attachment."""
    text: str | None = None
    pdf: bool = False
    partial: str = ""
    """Why `text` is missing or may lack something."""


class Mail(BaseModel):
    uid: int = 0
    first_uid: int | None = None
    """An earlier copy in the same folder, where one was searched for and found."""
    filed_at: float | None = None
    """The server's INTERNALDATE, which a move or a copy keeps."""
    size: int = 0
    draft: bool = False
    ids: list[str] = []
    """The Message-ID that the sender gave it, then any that a provider put in its place."""
    date: str | None = None
    sender: list[str] = []
    to: list[str] = []
    cc: list[str] = []
    bcc: list[str] = []
    subject: str = ""
    headers: dict[str, list[str]] = {}
    body: str = ""
    """What a mail client shows: the visible text of the HTML, where there is any."""
    plain: str | None = None
    """The plain alternative, where it differs."""
    links: list[str] = []
    attachments: list[Attachment] = []
    unread: str = ""
    """Why the body and the attachments are not known."""
    partial: str = ""
    """Why the body may lack something."""

    @property
    def recipients(self) -> set[str]:
        return {*self.to, *self.cc, *self.bcc}

    @property
    def send(self) -> str:
        """What all copies of one send share.

        Some tools reuse a Message-ID, and a mail to a stranger must not hide behind the right one.
        """
        return _send(tuple(self.ids[:1]), self.date, tuple(self.to), tuple(self.cc), self.subject)


@lru_cache(maxsize=1_024)
def _send(
    ids: tuple[str, ...], date: str | None, to: tuple[str, ...], cc: tuple[str, ...], subject: str
) -> str:
    marks = [list(ids) or date, sorted(to), sorted(cc), subject.split()]
    return hashlib.sha256(ascii(marks).encode()).hexdigest()[:24]


class Notice(BaseModel):
    """A machine's answer in INBOX."""

    kind: Literal["bounce", "delay", "auto-reply"]
    addresses: list[str] = []
    """Whom it is about."""
    ids: list[str] = []
    """The Message-IDs that it refers to."""
    status: str = ""
    reason: str = ""


class Mailbox(Observation):
    folder: str
    validity: int
    next_uid: int
    at: float
    recent: dict[str, str | None] = Field(default_factory=dict)
    """At `open`: the last few sends in the folder, each with its Date."""
    recent_from: float | None = None
    """When the first of them was filed. None where they are all that the folder holds."""
    gapless: bool = False
    """At `open`: the last UIDs run without a gap, so a later gap means a removed message."""
    removed: list[int] = Field(default_factory=list)
    """UIDs that were given out since `open`, and whose messages are gone."""
    inbox_next_uid: int | None = None
    mails: list[Mail] = Field(default_factory=list)
    partial: str = ""
    """Why `mails` may lack some that count."""
    drafts: list[Mail] = Field(default_factory=list)
    notices: list[Notice] = Field(default_factory=list)

    def key(self, mail: Mail) -> str:
        # With no Message-ID, two like messages cannot be shown to be one send.
        return mail.send if mail.ids else f"{self.validity}:{mail.uid}"
