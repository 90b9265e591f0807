"""Reads a request's JSON within limits on size, time and nesting."""

import asyncio
import json
import math
import re
from typing import Any

from starlette.requests import ClientDisconnect, Request

from donegate.core import limits
from donegate.core.errors import UsageError
from donegate.core.secrets import MASK
from donegate.service.errors import TooLarge

TOKEN = re.compile(r"dg_[A-Za-z0-9_-]{43}")
_QUIET_SECONDS = 30


def too_large(most: int) -> TooLarge:
    return TooLarge(f"the request is larger than this route's limit of {most // limits.MB} MB.")


def declared_size(request: Request, most: int) -> int:
    """What the body may come to. One that is sent in chunks may come to the limit."""
    if "transfer-encoding" in request.headers:
        return most
    size = int(request.headers.get("content-length", 0))
    if size > most:
        raise too_large(most)
    return size


async def read_body(request: Request, most: int) -> bytearray:
    raw, chunks = bytearray(), request.stream()
    try:
        while True:
            async with asyncio.timeout(_QUIET_SECONDS):
                chunk = await anext(chunks, None)
            if chunk is None:
                return raw
            raw += chunk
            if len(raw) > most:
                raise too_large(most)
    except (TimeoutError, ClientDisconnect):
        raise UsageError("the request's body did not arrive whole. Send it again.") from None


def _number(text: str) -> float | str:
    # As the embedded gate reads them: NaN would equal nothing, and has no JSON form to answer in.
    value = float(text)
    return value if math.isfinite(value) else str(value)


def parse_body(raw: bytes | bytearray, mask_tokens: bool) -> dict[str, Any]:
    try:
        text = raw.decode("utf-8-sig").strip() or "{}"
        # An agent that claims with curl has its token in its own trace, which viewers can read.
        text = TOKEN.sub(MASK, text) if mask_tokens else text
        data = json.loads(text, parse_float=_number, parse_constant=_number)
    except UnicodeDecodeError:
        raise UsageError("the request's body is not UTF-8. Send JSON.") from None
    except RecursionError:
        raise UsageError("the request's body is nested too deeply.") from None
    except ValueError as error:
        cause = error if isinstance(error, json.JSONDecodeError) else "a number is too long"
        raise UsageError(f"the request's body is not JSON: {cause}.") from None
    if not isinstance(data, dict):
        raise UsageError("the request's body must be a JSON object, in braces.")
    return data
