"""Bytes to text, as forgivingly as a mail client does it."""

import binascii
import codecs
import re
from contextlib import suppress
from email.message import Message
from urllib.parse import unquote_to_bytes

from donegate.core.addresses import parse_addresses

# Senders label text with the older, smaller charset and write the larger one.
_SUPERSETS = {
    "iso8859-1": "cp1252",
    "iso8859-9": "cp1254",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "euc_kr": "cp949",
    "shift_jis": "cp932",
    "big5": "cp950",
    "tis-620": "cp874",
    "iso2022_jp": "iso2022_jp_ext",
}
_NOT_CHARSETS = {"ascii", "idna", "punycode", "unicode-escape", "raw-unicode-escape", "undefined"}
_WORD = re.compile(r"=\?([^?\s]{0,60})\?([bBqQ])\?([^?]{0,4000})\?=")
_PARAMETER = re.compile(r';\s*([\w-]+)(?:\*(\d{1,4}))?(\*)?\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^;]*))')
_SURROGATE = re.compile("[\ud800-\udfff]")


def _codec(charset: str | None) -> str | None:
    label = (charset or "").strip("\"' ").lower().partition("*")[0].removeprefix("x-")
    label = re.sub(r"^windows-(874|31j)$", lambda m: "cp874" if m[1] == "874" else "cp932", label)
    try:
        name = codecs.lookup(re.sub(r"^(iso-8859-[68])-[ie]$", r"\1", label)).name
        b"a".decode(name, "ignore")
    except (LookupError, ValueError):
        return None
    return None if name in _NOT_CHARSETS else _SUPERSETS.get(name, name)


def decode(data: bytes, charset: str | None) -> tuple[str, bool]:
    """The text, and whether it is certain. A guess may have garbled the letters beyond ASCII."""
    codec = _codec(charset)
    # Bytes that are valid UTF-8 are hardly ever Latin-1, whatever their label says.
    for attempt in ("utf-8", codec) if codec == "cp1252" else (codec, "utf-8"):
        if attempt:
            with suppress(UnicodeError):
                return _SURROGATE.sub("\ufffd", data.decode(attempt)), True
    return _SURROGATE.sub("\ufffd", data.decode(codec or "cp1252", "replace")), False


def raw_headers(message: Message) -> dict[str, list[str]]:
    """Every header by its lower-case name, unfolded, with encoded words left as they are."""
    found: dict[str, list[str]] = {}
    described = next((str(v) for n, v in message.raw_items() if n.lower() == "content-type"), "")
    charset = parameter(described.encode("ascii", "replace").decode(), "charset")
    for name, value in message.raw_items():
        text = re.sub(r"[\r\n]+", "", str(value))
        if not text.isascii():
            data = text.encode("utf-8", "surrogateescape")
            text, certain = decode(data, None)
            if not certain:
                text = decode(data, charset)[0]
        found.setdefault(name.strip().lower(), []).append(text.strip())
    return found


def decode_words(text: str) -> str:
    """A header's RFC 2047 words. Senders split one letter across two words, so runs are joined."""
    runs: list[tuple[str | None, bytearray]] = []
    at = 0
    for word in _WORD.finditer(text):
        between, charset, payload = text[at : word.start()], word[1].lower(), word[3].encode()
        try:
            if word[2] in "bB":
                data = binascii.a2b_base64(payload + b"==")
            else:
                data = binascii.a2b_qp(payload, header=True)
        except binascii.Error:
            continue
        if between and (between.strip() or not runs):
            runs.append((None, bytearray(between.encode())))
        if runs and runs[-1][0] == charset:
            runs[-1][1].extend(data)
        else:
            runs.append((charset, bytearray(data)))
        at = word.end()
    return "".join(decode(bytes(data), charset)[0] for charset, data in runs) + text[at:]


def addresses_in(values: list[str]) -> list[str]:
    try:
        return parse_addresses(values)
    except RecursionError:
        # The standard parser recurses once for each open comment or group.
        return parse_addresses([re.sub(r"[():]", " ", value) for value in values])


def parameter(header: str, name: str) -> str:
    """A parameter such as `filename`: RFC 2231, encoded words, or unquoted with spaces in it."""
    plain = ""
    pieces: dict[int, tuple[bool, str]] = {}
    for found in _PARAMETER.finditer(header):
        if found[1].lower() != name:
            continue
        quoted = found[4] is not None
        value = re.sub(r'\\(["\\])', r"\1", found[4]) if quoted else found[5].strip()
        if found[2] or found[3]:
            pieces[int(found[2] or 0)] = (bool(found[3]), value)
        else:
            plain = plain or value
    charset, data = None, b""
    for _, (encoded, value) in sorted(pieces.items()):
        if encoded and not data and value.count("'") >= 2:
            charset, _, value = value.split("'", 2)
        data += unquote_to_bytes(value) if encoded else value.encode()
    return decode_words(decode(data, charset)[0] or plain).strip()
