"""What users write today: a pytest-playwright test of the page, the PDF and the mail.

`python -m benchmarks.speed` runs it as a process of its own, with video and trace.
"""

import email
import email.policy
import json
import os
import tomllib
from pathlib import Path

import pytest
from imapclient import IMAPClient
from playwright.sync_api import expect
from pypdf import PdfReader

CONFIG = Path(os.environ["PEER_CONFIG"])
TARGETS = tomllib.loads(CONFIG.read_text())["targets"]


@pytest.fixture(scope="session")
def browser_type_launch_args():
    """The browser that the gate uses, with the same switches."""
    return json.loads(os.environ["PEER_BROWSER"])


def test_the_report_went_out(page, tmp_path):
    # `--video on` needs Playwright's own ffmpeg, which a system's Chromium comes without.
    page.screencast.start(path=tmp_path / "video.mp4")
    assert page.goto(TARGETS["blog"]["url"] + "/posts/q3-report").ok
    assert "Q3" in page.title()
    assert "finance" in page.locator("meta[name=keywords]").get_attribute("content")
    expect(page.locator("body")).to_contain_text("Revenue grew")
    expect(page.locator("body")).not_to_contain_text("lorem")
    expect(page.locator("article h1")).to_have_text(["Q3 report"])
    page.screencast.stop()

    pdf = CONFIG.parent / TARGETS["out"]["root"] / "q3.pdf"
    pages = PdfReader(pdf).pages
    text = " ".join(page.extract_text() for page in pages)
    assert "Revenue grew" in text
    assert "**" not in text
    assert len(pages) <= 4
    assert any(page.images for page in pages)

    box = TARGETS["mail"]
    with IMAPClient(box["host"], box["port"], ssl=False, timeout=30) as client:
        client.login(box["user"], os.environ[box["password_env"]])
        client.select_folder("Sent", readonly=True)
        last = client.search()[-1]
        raw = client.fetch([last], ["BODY.PEEK[]"])[last][b"BODY[]"]
    mail = email.message_from_bytes(raw, policy=email.policy.default)
    assert mail["To"] == "boss@example.com"
    assert "Q3" in mail["Subject"]
    assert "attached" in mail.get_body().get_content()
    assert [part.get_content() for part in mail.iter_attachments()] == [pdf.read_bytes()]
