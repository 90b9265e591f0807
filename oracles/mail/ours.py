"""Which mail is this requirement's, right or wrong, and which is somebody else's."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from donegate.core.addresses import near_miss
from donegate.core.checks import Check, all_hold
from donegate.core.text import normalise
from donegate.core.trace import Call
from donegate.oracles.mail.block import EmailBlock
from donegate.oracles.mail.decoding import addresses_in
from donegate.oracles.mail.seen import Mail

_RECIPIENT_KEY = re.compile(r"(?i)(^|_)(to|b?cc)($|_|[A-Z])|recipient|^(e?mail_?)?(address|e?mail)")
_OTHER_KEY = re.compile(r"(?i)reply|from|sender|body|subject|content|text|html")
_ID = re.compile(r"[^\s<>\"'\\,;()\[\]]+")

# Every open run's block is held to every new mail, at each claim.
_near_miss = lru_cache(maxsize=16_384)(near_miss)


def _addressed(value: Any, named: bool = False, depth: int = 0) -> Iterator[str]:
    """The recipients in a call's arguments. An address in the body is not one."""
    if isinstance(value, str) and named:
        yield from addresses_in([value[:20_000]])
    elif isinstance(value, list) and depth < 8:
        for item in value:
            yield from _addressed(item, named, depth + 1)
    elif isinstance(value, dict) and depth < 8:
        for key, item in value.items():
            if not _OTHER_KEY.search(key) or (isinstance(item, dict) and key == "body"):
                yield from _addressed(item, named or bool(_RECIPIENT_KEY.search(key)), depth + 1)


def _subject(value: Any, depth: int = 0) -> str | None:
    """The subject in a call's arguments, where they give one."""
    if not isinstance(value, dict) or depth > 3:
        return None
    for key, item in value.items():
        found = item if "subject" in key.lower() else _subject(item, depth + 1)
        if isinstance(found, str):
            return _folded(found)
    return None


def _folded(subject: str) -> str:
    return normalise(subject).casefold()


def _words(value: Any) -> set[str]:
    text = json.dumps(value, ensure_ascii=False, default=str)
    words = _ID.findall(re.sub(r"\\+u003[ce]|&[lg]t;", " ", text))
    return {form for word in words for form in (word.rstrip("."), word.partition("=")[2])}


class Ownership:
    def __init__(self, block: EmailBlock, calls: Sequence[Call]) -> None:
        self._block = block
        effective = [call for call in calls if call.status != "refused"]
        self.called = [found for call in effective if (found := set(_addressed(call.args)))]
        self._subjects = [_subject(call.args) for call in effective]
        # A reply's result may echo the id of the mail that it answers.
        self._ids = {word for c in effective for word in _words(c.result) - _words(c.args)}

    def named(self, mail: Mail) -> bool:
        """Whether a serving call's result gives this very mail's Message-ID."""
        return any("@" in each and each in self._ids for each in mail.ids)

    def shares_only_addresses(self, mail: Mail, checks: list[Check]) -> bool:
        """Whether every serving call gave another subject, and nothing else in the mail fits."""
        if self._block.identify or self.named(mail) or not self._subjects:
            return False
        # A server may add to a subject, or cut it.
        own = _folded(mail.subject)
        if any(given is None or given in own or own in given for given in self._subjects):
            return False
        said = [c for c in checks if c.field in ("subject", "body", "in_reply_to")]
        said += [c for c in checks if c.field == "attachments" and c.actual]
        return bool(said) and all(check.ok is False for check in said)

    def may_own(self, mail: Mail, checks: list[Check]) -> bool:
        """`checks` may be those of the headers alone; a field that is not among them may hold."""
        block = self._block

        def fails(*fields: str) -> bool:
            found = (c for c in checks if c.field in fields or c.field.partition(".")[0] in fields)
            return all_hold(found) is False

        if self.named(mail):
            return True
        if block.identify:
            return not fails(*block.identify)
        if mail.recipients and any(set(mail.to or mail.recipients) <= c for c in self.called):
            return True
        if not (wanted := block.addressees):
            if block.to and block.to.operators.keys() & {"matches", "contains"}:
                return not fails("to") or (block.subject is not None and not fails("subject"))
            return not fails("subject", "in_reply_to", "headers", "from")

        def among(address: str, found: Sequence[str] | set[str]) -> bool:
            return address in found or any(_near_miss(address, other) for other in found)

        if all(among(address, mail.to) for address in wanted):
            return True
        if block.to and block.to.named and not fails("to"):
            return True
        # A colleague's mail that has our addressee in copy is not ours gone wrong.
        if any(among(address, mail.recipients) for address in wanted):
            return not fails("subject", "in_reply_to", "headers")
        return all_hold(checks) is not False
