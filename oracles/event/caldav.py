"""The `caldav` target: one calendar collection, read with REPORT."""

import time
from contextlib import suppress
from urllib.parse import urljoin
from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import fromstring
from pydantic import Field, field_validator

from donegate.core.errors import CannotLook
from donegate.core.text import quote
from donegate.oracles.event.targets import CalendarTarget
from donegate.oracles.fetch import valid_base

_NAMES = {"d": "DAV:", "c": "urn:ietf:params:xml:ns:caldav"}
_XMLNS = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in _NAMES.items())
# No time range: an event in the wrong year must be seen as wrong, and not be booked again.
_EVENTS = (
    f"<c:calendar-query {_XMLNS}><d:prop><d:getetag/><c:calendar-data/></d:prop><c:filter>"
    '<c:comp-filter name="VCALENDAR"><c:comp-filter name="VEVENT"/></c:comp-filter>'
    "</c:filter></c:calendar-query>"
)
_WHAT_IT_IS = (
    f"<d:propfind {_XMLNS}><d:prop><d:resourcetype/><d:current-user-principal/>"
    "<c:calendar-home-set/></d:prop></d:propfind>"
)
_CALENDAR = ".//d:resourcetype/c:calendar"


class CaldavTarget(CalendarTarget):
    url: str = Field(description="The address of the calendar collection.")

    @field_validator("url")
    @classmethod
    def _an_address(cls, url: str) -> str:
        return valid_base(url)

    def identity(self) -> str:
        return self.url.rstrip("/")

    def documents(self, deadline: float) -> list[bytes]:
        documents = []
        for response in self._ask("REPORT", self.url, self.url, 1, deadline):
            data = response.findtext(".//c:calendar-data", "", _NAMES)
            href = response.findtext("d:href", "", _NAMES).strip()
            status = response.findtext("d:status", "", _NAMES).split()[1:2]
            if data.strip():
                documents.append(data.encode())
            elif status == ["507"]:
                raise CannotLook("the server cut the list of events short")
            elif urljoin(self.url, href).rstrip("/") != self.identity() and status != ["404"]:
                raise CannotLook(f"the server did not hand over the event {quote(href)}")
        # An account's address answers with no events too, which would prove any of them gone.
        if not documents:
            self._must_be_a_calendar(deadline)
        return documents

    def probe(self) -> str:
        self._must_be_a_calendar(time.monotonic() + self.timeout)
        return super().probe()

    def _must_be_a_calendar(self, deadline: float) -> None:
        here = self._ask("PROPFIND", self.url, self.url, 0, deadline)
        if here.find(_CALENDAR, _NAMES) is not None:
            return
        found: list[str] = []
        with suppress(CannotLook):
            found = self._calendars(here, deadline)
        choice = f"one of: {', '.join(map(quote, found[:10]))}" if found else "a calendar's address"
        raise CannotLook(f"`url` is not a calendar. Set it to {choice}.")

    def _calendars(self, here: Element, deadline: float) -> list[str]:
        url, origin = self.url, urljoin(self.url, "/")
        for link in ("d:current-user-principal", "c:calendar-home-set"):
            if href := here.findtext(f".//{link}/d:href", "", _NAMES).strip():
                url = urljoin(url, href)
                here = self._ask("PROPFIND", url, origin, 0, deadline)
        return [
            urljoin(url, response.findtext("d:href", "", _NAMES).strip())
            for response in self._ask("PROPFIND", url, origin, 1, deadline)
            if response.find(_CALENDAR, _NAMES) is not None
        ]

    def _ask(self, method: str, url: str, base: str, depth: int, deadline: float) -> Element:
        headers = {"Depth": str(depth), "Content-Type": "application/xml; charset=utf-8"}
        content = _EVENTS if method == "REPORT" else _WHAT_IT_IS
        reply = self.request(url, base, deadline, method=method, headers=headers, content=content)
        if reply.status >= 500 or reply.status == 429:
            raise CannotLook(f"the calendar server answered {reply.status}")
        if reply.status in (200, 207):
            with suppress(ParseError, ValueError, LookupError):
                root: Element = fromstring(reply.body, forbid_dtd=True)
                if root.tag == "{DAV:}multistatus":
                    return root
            raise CannotLook("the reply is not whole CalDAV: a login page, perhaps. Check `url`.")
        raise CannotLook(f"the server answered {reply.status}. Set `url` to a calendar's address.")
