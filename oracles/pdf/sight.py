"""What a reader sees on one page.

Text can be white, clear, clipped, covered, off the page or in a layer that is switched off. One
test serves for all of them: draw the page with it and without it, and see whether pixels change.
"""

import ctypes
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw
from PIL import Image, ImageChops

_PIXELS = 1_100
_SAME_SHADE = 6
_CHANGED = [0] * 3 + [255] * 253
_SMALLEST_POINTS = 1.5
_STAMP_CHARS = 120
_OUTLINE_SEGMENTS = 400
_FIXED_WIDTH = re.compile(rb"(?i)mono(?!type)|courier|consol|menlo|cmtt|sftt|code")
_LOST = "\ufffd"
_LOST_IN_WORD = re.compile(r"[^\W\d]\ufffd|\ufffd[\w\ufffd]")
_BULLET = re.compile(r"(?m)^[\uf0a7\uf0b7\uf0d8\uf0fc]")

Box = tuple[int, int, int, int]


@dataclass
class Sight:
    text: str = ""
    hidden: str = ""
    code: list[str] = field(default_factory=list)
    images: int = 0
    inked: bool = False
    scanned: bool = False
    garbled: bool = False


class _Canvas:
    """A page that can be drawn without some of its objects."""

    def __init__(self, page: Any) -> None:
        self._page = page
        self._scale = min(_PIXELS / max(page.get_size()), 20)
        self.whole = self.without([])
        self.width, self.height = self.whole.size
        # pdfium knows the page's rotation and crop; three points give its mapping exactly.
        origin, right, up = (self._to_device(x, y) for x, y in ((0, 0), (1000, 0), (0, 1000)))
        self._origin = origin
        self._axes = [(end[i] - origin[i]) / 1000 for end in (right, up) for i in (0, 1)]

    def _to_device(self, x: float, y: float) -> tuple[float, float]:
        across, down, fine = ctypes.c_int(), ctypes.c_int(), 16
        size = self.width * fine, self.height * fine
        raw.FPDF_PageToDevice(self._page, 0, 0, *size, 0, x, y, across, down)
        return across.value / fine, down.value / fine

    def without(self, objects: list[Any]) -> Image.Image:
        for each in objects:
            raw.FPDFPageObj_SetIsActive(each, False)
        bitmap = self._page.render(self._scale, draw_annots=False, may_draw_forms=False)
        for each in objects:
            raw.FPDFPageObj_SetIsActive(each, True)
        picture: Image.Image = bitmap.to_pil().convert("RGB")
        return picture

    def changes(self, other: Image.Image) -> bytes:
        red, green, blue = ImageChops.difference(self.whole, other).split()
        return ImageChops.lighter(ImageChops.lighter(red, green), blue).point(_CHANGED).tobytes()

    def box(self, left: float, bottom: float, right: float, top: float) -> Box:
        (x, y), (a, b, c, d) = self._origin, self._axes
        x0, x1 = x + a * left + c * bottom, x + a * right + c * top
        y0, y1 = y + b * left + d * bottom, y + b * right + d * top
        if x0 > x1:
            x0, x1 = x1, x0
        if y0 > y1:
            y0, y1 = y1, y0
        return (
            max(0, int(x0)),
            max(0, int(y0) - 1),
            min(self.width, int(x1) + 1),
            min(self.height, int(y1) + 2),
        )

    def shows(self, changes: bytes, box: Box) -> bool:
        left, top, right, bottom = box
        if left < right:
            for row in range(top * self.width, bottom * self.width, self.width):
                if changes.find(255, row + left, row + right) >= 0:
                    return True
        return False


def see(page: Any) -> Sight:
    canvas, sight = _Canvas(page), Sight()
    texts, images, segments = [], [], 0
    for each, kind, matrix in _objects(page, pdfium.PdfMatrix(), raw.FPDFPage_GetObject):
        if kind == raw.FPDF_PAGEOBJ_TEXT:
            texts.append(each)
        elif kind == raw.FPDF_PAGEOBJ_IMAGE:
            images.append((each, canvas.box(*matrix.on_rect(*_bounds(each)))))
        elif kind == raw.FPDF_PAGEOBJ_PATH:
            segments += raw.FPDFPath_CountSegments(each)
    if texts:
        _read_text(page, canvas, canvas.without(texts), sight)
    covered = 0.0
    if images:
        changes = canvas.changes(canvas.without([each for each, _ in images]))
        drawn = [box for _, box in images if canvas.shows(changes, box)]
        sight.images = len(drawn)
        covered = sum((r - x) * (b - y) for x, y, r, b in drawn) / (canvas.width * canvas.height)
    shades = canvas.whole.convert("L").histogram() if len(sight.text) < _STAMP_CHARS else []
    sight.inked = bool(images) or sum(map(bool, shades)) > 1
    if not sight.text:
        sight.scanned = covered > 0.4 or (sight.inked and segments > _OUTLINE_SEGMENTS)
    else:
        # A scanner's stamp or a page number does not make the sheet beneath it readable.
        sight.scanned = covered > 0.7 and sum(shades[180:]) > 0.6 * sum(shades)
    return sight


def _objects(holder: Any, matrix: Any, get: Any) -> Iterator[tuple[Any, int, Any]]:
    """Every object that is drawn, with the matrix from its form XObject to the page."""
    on_page = get is raw.FPDFPage_GetObject
    count = raw.FPDFPage_CountObjects if on_page else raw.FPDFFormObj_CountObjects
    for index in range(count(holder)):
        each = get(holder, index)
        kind = raw.FPDFPageObj_GetType(each)
        if kind == raw.FPDF_PAGEOBJ_FORM:
            own = raw.FS_MATRIX()
            raw.FPDFPageObj_GetMatrix(each, own)
            inner = pdfium.PdfMatrix.from_raw(own).multiply(matrix)
            yield from _objects(each, inner, raw.FPDFFormObj_GetObject)
        else:
            yield each, kind, matrix


def _bounds(each: Any) -> list[float]:
    edges = [ctypes.c_float() for _ in range(4)]
    raw.FPDFPageObj_GetBounds(each, *edges)
    return [edge.value for edge in edges]


def _read_text(page: Any, canvas: _Canvas, paper: Image.Image, sight: Sight) -> None:
    changes = canvas.changes(paper)
    text_page = page.get_textpage()
    chars = text_page.raw
    left, right, bottom, top = (ctypes.c_double() for _ in range(4))
    styles: dict[bytes, _Style] = {}
    shown: list[str] = []
    hidden: list[str] = []
    code: list[str] = []
    unmapped = 0
    for index in range(raw.FPDFText_CountChars(chars)):
        char = chr(min(raw.FPDFText_GetUnicode(chars, index), 0x10FFFF))
        if char in " \r\n\t\xa0":
            for kept in (shown, hidden, code):
                kept.append(char)
            continue
        owner = raw.FPDFText_GetTextObject(chars, index)
        raw.FPDFText_GetCharBox(chars, index, left, right, bottom, top)
        box = canvas.box(left.value, bottom.value, right.value, top.value)
        if (style := styles.get(bytes(owner))) is None:
            style = styles[bytes(owner)] = _Style(chars, index, owner)
        if char == "\x02" and raw.FPDFText_IsHyphen(chars, index):
            char = "-\n"
        elif char < " " or "\x7f" <= char <= "\x9f" or char in "\ufffe\uffff":
            char = _LOST
        elif raw.FPDFText_HasUnicodeMapError(chars, index):
            unmapped += char.isalnum()
        if style.clips or (style.shows(paper, box) and canvas.shows(changes, box)):
            shown.append(char)
            code.append(char if style.fixed_width else "")
        else:
            hidden.append(char)
    text_page.close()
    lines = _lines(shown)
    sight.text, sight.hidden = "\n".join(lines), " ".join(_lines(hidden))
    whole_lines = set(lines)
    sight.code = [line for line in _lines(code) if line in whole_lines]
    sight.garbled = bool(_LOST_IN_WORD.search(sight.text)) or unmapped > len(sight.text) / 10


def _lines(chars: list[str]) -> list[str]:
    # pdfium gives a character beyond the first plane as its two UTF-16 halves.
    text = "".join(chars).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if not text.isascii():
        text = _BULLET.sub("•", text)
        text = "".join(_LOST if unicodedata.category(c) == "Co" else c for c in text)
    return [line for part in text.splitlines() if (line := " ".join(part.split()))]


class _Style:
    """How a run of text is painted. Pixels alone would let it borrow ink from text above it."""

    def __init__(self, chars: Any, index: int, owner: Any) -> None:
        mode = raw.FPDFTextObj_GetTextRenderMode(owner)
        channels = [ctypes.c_uint() for _ in range(4)]
        known = raw.FPDFText_GetFillColor(chars, index, *channels)
        *colour, alpha = (channel.value for channel in channels)
        filled = bool(known) and mode == raw.FPDF_TEXTRENDERMODE_FILL
        matrix = raw.FS_MATRIX()
        raw.FPDFText_GetMatrix(chars, index, matrix)
        points = abs(raw.FPDFText_GetFontSize(chars, index) * complex(matrix.c, matrix.d))
        name = ctypes.create_string_buffer(128)
        raw.FPDFText_GetFontInfo(chars, index, name, len(name), None)
        self.fixed_width = bool(_FIXED_WIDTH.search(name.value))
        self.clips = mode == raw.FPDF_TEXTRENDERMODE_CLIP
        self._colour = colour if filled else None
        # A Type 3 font has no name, and a scale of its own that its size says nothing of.
        tiny = bool(name.value) and points < _SMALLEST_POINTS
        self._painted = not (
            tiny or mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE or (filled and alpha < _SAME_SHADE)
        )
        self._contrasts = False

    def shows(self, paper: Image.Image, box: Box) -> bool:
        if not self._painted or box[0] >= box[2] or box[1] >= box[3]:
            return False
        if self._colour and not self._contrasts:
            ranges: Any = paper.crop(box).getextrema()
            self._contrasts = any(
                max(abs(ink - low), abs(ink - high)) > _SAME_SHADE
                for ink, (low, high) in zip(self._colour, ranges, strict=True)
            )
        return self._contrasts or not self._colour
