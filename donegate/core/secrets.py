"""Keeps secrets out of everything that is stored, logged or answered."""

import base64
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, quote_plus

MASK = "[secret]"

_SECRET_KEY = re.compile(
    r"(?i)(^|[_-])(password|passwd|passphrase|secret|api[_-]?key|authorization|cookie"
    r"|(access|refresh|auth|api|bearer|session)[_-]?token)$|^token$"
)
_IN_TEXT = re.compile(
    r"(?i:(?<=bearer ))[\w.~+/-]{16,}=*|(?<=://)[^\s/:@]{0,100}:[^\s/@]{1,200}(?=@)"
)


class Scrubber:
    """Replaces known secret values, in the spellings that they travel in."""

    def __init__(self, secrets: Iterable[str] = (), shortest: int = 6) -> None:
        # A very short secret is also an ordinary word, and masking it would garble what is judged.
        self.secrets = frozenset(secret for secret in secrets if len(secret) >= shortest)
        forms = {
            form
            for secret in self.secrets
            for form in (
                secret,
                quote(secret, safe=""),
                quote_plus(secret),
                base64.b64encode(secret.encode()).decode(),
            )
        }
        longest_first = sorted(forms, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, longest_first))) if forms else None

    def text(self, text: str) -> str:
        return self._pattern.sub(MASK, text) if self._pattern else text

    def message(self, text: str) -> str:
        """For errors and logs: also masks what merely looks like a credential."""
        return _IN_TEXT.sub(MASK, self.text(text))

    def data(self, value: Any) -> Any:
        """Every string in a JSON value."""
        if self._pattern is None:
            return value
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {self.data(key): self.data(item) for key, item in value.items()}
        return [self.data(item) for item in value] if isinstance(value, list) else value


def secrets_in(value: Any) -> set[str]:
    """The credentials in a JSON value, known by their key, their field or their shape."""
    found: set[str] = set()
    stack = [value]
    while stack:
        item = stack.pop()
        if isinstance(item, dict):
            found |= {v for k, v in item.items() if isinstance(v, str) and _SECRET_KEY.search(k)}
            where = " ".join(
                str(item.get(k, "")) for k in ("selector", "element", "field", "label")
            )
            if "password" in where.lower():
                found |= {item[k] for k in ("text", "value") if isinstance(item.get(k), str)}
            stack.extend(item.values())
        elif isinstance(item, list):
            stack.extend(item)
        elif isinstance(item, str) and ("earer " in item or "@" in item):
            found |= {match[0] for match in _IN_TEXT.finditer(item)}
    return found
