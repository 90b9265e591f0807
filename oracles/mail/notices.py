"""Tells bounces, delay warnings and auto-replies from the rest of INBOX."""

import re
from typing import Literal

from donegate.core.text import normalise, shorten
from donegate.oracles.mail.decoding import addresses_in, decode
from donegate.oracles.mail.message import MALFORMED, parse, payload
from donegate.oracles.mail.seen import Mail, Notice

_DAEMON = re.compile(r"(?i)mailer.?daemon|post.?master|mail delivery|mail.?administrator|^<>$")
_FAILED = re.compile(
    r"(?i)undeliver|non.?deliver|returned mail|failure notice|mail (system )?(error|failure)"
    r"|delivery (status|failure|has failed|failed|report|problem|notification|error)"
    r"|(not|n't) (be )?delivered|unzustellbar|non remis|не доставлено|недоставлен"
)
_AWAY = re.compile(r"(?i)^(auto(matic|mated)?[ -]?(reply|response)|out of (the )?office)")
_DELAYED = re.compile(r"(?i)\bdelay|^warning:|could not send message for")
_ANSWER = re.compile(r"(?i)(re|fwd?|aw|wg):")
_ADDRESS = re.compile(r"(?<![\w.+=-])[\w.+=-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}")
_STATUS = re.compile(r"(?<![\d.])[45]\.[0-7]\.\d{1,3}(?!\.?\d)")
_ORIGINAL = re.compile(r"(?im)^[> ]{0,4}(received|return-path|message-id|dkim-signature):")


def _header(mail: Mail, name: str) -> str:
    return " ".join(mail.headers.get(name, [])).lower()


def suspected(mail: Mail) -> Literal["bounce", "auto-reply"] | None:
    """What the headers alone suggest, so that ordinary mail is never downloaded."""
    described = _header(mail, "content-type")
    if re.search(r"feedback-report|disposition-notification", described):
        return None
    if "delivery-status" in described or "x-failed-recipients" in mail.headers:
        return "bounce"
    if _DAEMON.search(_header(mail, "from")) and "x-hmxmroriginalrecipient" not in mail.headers:
        return "bounce"
    if _FAILED.search(mail.subject) and not _ANSWER.match(mail.subject):
        return "bounce"
    if (
        _header(mail, "auto-submitted").startswith("auto-replied")
        or _header(mail, "precedence") == "auto_reply"
        or mail.headers.keys() & {"x-autoreply", "x-autorespond"}
        or _AWAY.match(mail.subject)
    ):
        return "auto-reply"
    return "bounce" if _header(mail, "return-path") == "<>" else None


def _text(raw: bytes) -> str:
    texts = []
    try:
        message = parse(raw)
        for part in message.walk() if message else ():
            if part.get_content_maintype() == "message" or not part.is_multipart():
                texts.append(decode(payload(part), part.get_content_charset())[0])
    except MALFORMED:
        return decode(raw, None)[0]
    return re.sub(r"\r?\n[ \t]+", " ", "\n".join(texts))


def read_notice(mail: Mail, raw: bytes) -> Notice | None:
    """`raw` may be just the start of the message."""
    kind = suspected(mail)
    if kind is None:
        return None
    answered = re.findall(r"<([^<>\s]+)>", " ".join(mail.headers.get("in-reply-to", [])))
    if kind == "auto-reply":
        return Notice(kind=kind, addresses=mail.sender, ids=answered, reason=shorten(mail.subject))
    text = _text(raw)

    def fields(name: str) -> list[str]:
        found = re.findall(rf"(?im)^{name}: ?(?:[\w-]+ ?;)?(.*)", text)
        return [value.strip() for value in found]

    actions = {action.lower()[:5] for action in fields("action")}
    if actions and actions <= {"deliv", "relay", "expan"}:
        return None
    # What follows is the returned mail, whose other recipients may well have got it.
    report = _ORIGINAL.split(text, maxsplit=1)[0]
    addresses = addresses_in(
        fields("(?:final|original)-recipient") + mail.headers.get("x-failed-recipients", [])
    )
    for where in (report, text):
        named = addresses_in(_ADDRESS.findall(where)[:50])
        addresses = addresses or [a for a in named if a not in (*mail.sender, *mail.to)]
    diagnosis = fields("diagnostic-code")
    codes = _STATUS.findall(" ".join([*fields("status"), *diagnosis, report]))
    replies = re.findall(r"(?<![\w.-])[45][0-5]\d[ -].{3,200}", report)
    delayed = actions == {"delay"} or (not actions and _DELAYED.search(mail.subject))
    return Notice(
        kind="delay" if delayed else "bounce",
        addresses=addresses[:50],
        ids=[*answered, *re.findall(r"(?i)message-id: ?<([^<>\s]+)>", text)][:20],
        status=next((code for code in codes if not code.endswith(".0")), "".join(codes[:1])),
        reason=shorten(normalise([*diagnosis, *replies, mail.subject][0]), 300),
    )
