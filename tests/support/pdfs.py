"""Small PDFs, made for the test at hand."""

import io

from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas


def make_pdf(*pages, title="", **options):
    """Each page is its text, or a function that draws on a reportlab canvas."""
    file = io.BytesIO()
    canvas = Canvas(file, invariant=True, **options)
    canvas.setTitle(title)
    for page in pages:
        page(canvas) if callable(page) else write(canvas, page)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def write(canvas, text, x=72, y=760):
    for number, line in enumerate(text.split("\n")):
        canvas.drawString(x, y - 15 * number, line)


def picture(colour="teal"):
    return ImageReader(Image.new("RGB", (40, 30), colour))


def raw_pdf(content, resources="", *more, catalog=""):
    """One page from a content stream, with Helvetica as /F1. `more` are the objects from 5 on."""
    font = "/F1 <</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"
    fonts = "" if "/Font" in resources else f"/Font <<{font}>>"
    objects = [
        f"<</Type/Catalog/Pages 2 0 R {catalog}>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents 4 0 R"
        f"/Resources <<{fonts} {resources}>>>>",
        stream(content),
        *more,
    ]
    body, table = "%PDF-1.7\n", "0000000000 65535 f \n"
    for number, text in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{text}\nendobj\n"
    size = len(objects) + 1
    end = f"xref\n0 {size}\n{table}trailer <</Size {size}/Root 1 0 R>>\nstartxref\n{len(body)}\n"
    return f"{body}{end}%%EOF\n".encode("latin-1")


def stream(content, keys=""):
    return f"<<{keys}/Length {len(content)}>>\nstream\n{content}\nendstream"


def mapped_pdf(text, meanings):
    """Text in a font that gives some of its letters other meanings, as ligatures have."""
    pairs = " ".join(f"<{ord(k):02x}> <{v.encode('utf-16-be').hex()}>" for k, v in meanings.items())
    cmap = (
        "/CIDInit /ProcSet findresource begin 12 dict begin begincmap 1 begincodespacerange "
        f"<00> <ff> endcodespacerange {len(meanings)} beginbfchar {pairs} endbfchar endcmap end end"
    )
    font = "/Font <</F1 <</Type/Font/Subtype/Type1/BaseFont/Helvetica/ToUnicode 5 0 R>>>>"
    return raw_pdf(f"BT /F1 12 Tf 72 700 Td ({text}) Tj ET", font, stream(cmap))
