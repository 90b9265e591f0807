"""Draws a look's video: each check in turn, its elements outlined, expected and actual beneath."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache

from PIL import Image, ImageDraw, ImageFont

from donegate.core.checks import Check
from donegate.core.matchers import describe, is_matcher
from donegate.core.secrets import Scrubber
from donegate.core.text import quote
from donegate.oracles.page import addresses
from donegate.oracles.page.shots import Shot
from donegate.oracles.page.webm import key_frame, webm

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont

CAPTION = 128
COLOURS = {True: "#16a34a", False: "#dc2626", None: "#d97706"}
_VERDICTS = {True: "PASS", False: "FAIL", None: "UNKNOWN"}
_STEP, _INK, _PALE = "#2563eb", "#111827", "#9ca3af"
_MOST_CHECKS = 40
_NARROWEST = 800
_FONTS = (
    "DejaVuSans.ttf",
    "LiberationSans-Regular.ttf",
    "NotoSans-Regular.ttf",
    "Arial.ttf",
    "segoeui.ttf",
    "NotoSansCJK-Regular.ttc",
    "Arial Unicode.ttf",
    "msyh.ttc",
)


@cache
def _font(name: str) -> Font | None:
    with suppress(OSError):
        return ImageFont.truetype(name, 22) if name else ImageFont.load_default(22)
    return None


@lru_cache(4096)
def _draws(font: Font, letter: str) -> bool:
    return letter.isascii() or bytes(font.getmask(letter)) != bytes(font.getmask("\U0010ffff"))


def _write(draw: ImageDraw.ImageDraw, at: tuple[int, int], text: str, room: int, fill: str) -> None:
    fonts = (font for name in (*_FONTS, "") if (font := _font(name)))
    first = next(fonts)
    able = (f for group in ([first], fonts) for f in group if all(_draws(f, c) for c in text))
    font = next(able, first)
    # Two different words must not both come out as a row of empty boxes.
    text = "".join(c if _draws(font, c) else f"\\u{ord(c):04x}" for c in text)
    while (length := font.getlength(text)) > room and len(text) > 4:
        text = text[: min(int(len(text) * room / length), len(text)) - 4] + "..."
    draw.text(at, text, font=font, fill=fill)


def _scenes(shots: Sequence[Shot], checks: Sequence[Check]) -> Iterator[tuple[Shot, Check | None]]:
    """Steps and checks in the order that they happened. Failures are the last to be left out."""
    kept = sorted(range(len(checks)), key=lambda index: checks[index].ok is True)[:_MOST_CHECKS]
    placed: dict[int, list[Check]] = {}
    for check in (checks[index] for index in sorted(kept)):
        fitting = [
            n for n, s in enumerate(shots) if not s.action and check.field.startswith(s.about)
        ]
        best = max(fitting, key=lambda n: len(shots[n].about), default=len(shots) - 1)
        placed.setdefault(best, []).append(check)
    for index, shot in enumerate(shots):
        if shot.action or not (checks or index):
            yield shot, None
        yield from ((shot, check) for check in placed.get(index, []))


def caption(shot: Shot, check: Check | None, scrubber: Scrubber) -> list[tuple[str, str]]:
    if check is None:
        lines = [("STEP", shot.action)] if shot.action else [("PAGE", "")]
        return [(a, scrubber.text(b)) for a, b in (*lines, ("at", addresses.public(shot.url)))]
    # Masking comes before shortening, which could leave half of a secret unrecognised.
    expected, actual = scrubber.data(check.expected), scrubber.data(check.actual)
    found = "nothing" if actual is None else quote(actual)
    if check.field.endswith("text") and check.ok and isinstance(actual, str):
        found = quote(_around(actual, expected))
    return [
        (_VERDICTS[check.ok], scrubber.text(check.field)),
        ("expected", describe(expected) if is_matcher(expected) else quote(expected)),
        ("actual", f"({scrubber.text(check.note)}) {found}" if check.note else found),
    ]


def _around(text: str, expected: object) -> str:
    words = expected.get("contains") if isinstance(expected, dict) else None
    at = text.casefold().find(str(words[0] if isinstance(words, list) else words).casefold())
    return "…" + text[at - 15 :] if words and at > 40 else text


def make_video(
    shots: Sequence[Shot],
    checks: Sequence[Check],
    window: tuple[int, int],
    scrubber: Scrubber,
    give_way: Callable[[], None],
) -> bytes:
    width, height = max(window[0], _NARROWEST) // 2 * 2, window[1] // 2 * 2
    margin = max(0, width - window[0]) // 2
    frames: list[tuple[bytes, int]] = []
    source, stage = b"", Image.new("RGB", (width, height + CAPTION), "#374151")
    for shot, check in _scenes(shots, checks):
        give_way()
        if shot.picture is not source:
            source = shot.picture
            stage.paste(Image.open(io.BytesIO(source)).crop((0, 0, *window)), (margin, 0))
        frame = stage.copy()
        draw = ImageDraw.Draw(frame, "RGBA")
        colour = COLOURS[check.ok] if check else _STEP
        for left, top, right, bottom in shot.boxes:
            box = (left + margin - 5, top - 5, right + margin + 5, bottom + 5)
            draw.rounded_rectangle(box, 6, fill=colour + "22", outline=colour, width=4)
        draw.rectangle((0, height, width, height + CAPTION), fill=_INK)
        draw.rectangle((0, height, 144, height + 46), fill=colour)
        for row, (label, text) in enumerate(caption(shot, check, scrubber)):
            top = height + 10 + row * 40
            _write(draw, (14, top), label, 128, _PALE if row else "white")
            _write(draw, (160, top), " ".join(text.split())[:300], width - 176, "white")
        frames.append((key_frame(frame), 1200 if check is None else 2000 if check.ok else 3500))
    return webm(frames, width, height + CAPTION)
