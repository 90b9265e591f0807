"""Bytes to text, for files that people save."""

import codecs

from donegate.core.errors import UsageError


def decode(raw: bytes, name: str, error: type[UsageError]) -> str:
    """The text of a file as editors save it: UTF-8, or UTF-16 with its mark."""
    utf16 = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return raw.decode("utf-16" if utf16 else "utf-8-sig")
    except UnicodeDecodeError as cause:
        line = raw[: cause.start].count(b"\n") + 1
        raise error(f"{name}:{line}: this is not UTF-8 text. Save the file as UTF-8.") from None
