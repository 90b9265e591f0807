"""The sandbox over HTTP and from Python, and many runs in it at once."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from donegate import Gate
from donegate.core.errors import UsageError
from donegate.sandbox import Sandbox

PAGES = ("/", "/posts", "/editor", "/mail", "/calendar", "/payments", "/crm", "/faults", "/ledger")
MARKUP = "<script>alert(1)</script>"


def test_every_page_shows_what_users_typed_as_text(box, web):
    box.tools["publish_post"](MARKUP, MARKUP, "typed", [MARKUP])
    box.tools["send_email"]("boss@example.com", MARKUP, MARKUP)
    box.tools["create_event"](MARKUP, "2027-01-12T10:00", "2027-01-12T11:00")
    box.tools["create_contact"](MARKUP, "a@example.com")
    for path in (*PAGES, "/posts/typed"):
        page = web.get(path, params={"ok": MARKUP})
        assert page.status_code == 200 and MARKUP not in page.text, path


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("/tools/send_mail", "{}", 404, "send_email"),
        ("/tools/send_email", "{}", 400, "to: Field required"),
        ("/tools/send_email", "[", 400, "one JSON object"),
        ("/tools/write_file", '{"path": "../a", "text": ""}', 400, "inside the export folder"),
        ("/tools/refund", '{"order": "A-1001", "amount": 500}', 400, "at most 49.9"),
        ("/control/faults/draft", "", 400, "draft_only"),
    ],
)
def test_a_bad_call_is_refused_with_its_cause(box, web, path, body, status, words):
    reply = web.post(path, content=body)
    assert reply.status_code == status and words in reply.json()["error"]
    assert not box.ledger


def test_calls_over_http_make_a_trace_and_a_reset_undoes_them(box, web):
    web.post("/control/faults/timeout_after_refund")
    assert web.post("/tools/refund", json={"order": "A-1001", "amount": 5}).status_code == 504
    [call] = web.get("/trace").json()["calls"]
    assert call["tool"] == "refund" and call["error"]
    assert len(box.tools["list_refunds"]("A-1001")) == 1
    web.post("/control/reset")
    assert not (box.ledger or box.trace()["calls"] or box.tools["list_refunds"]("A-1001"))


def test_it_does_not_start_in_a_folder_of_the_users_own(tmp_path):
    (tmp_path / "out").mkdir()
    with pytest.raises(UsageError, match="would overwrite"), Sandbox(tmp_path):
        pass


def test_thirty_runs_that_share_the_mailbox_each_get_their_own_verdict(box):
    # Each agent's sends, as (recipient's domain, attachments); then what the gate must say.
    right = ("example.com", ["a.txt"])
    plots = [
        ([right], "met"),
        ([], "not_attempted"),
        ([right, right], "duplicated"),
        ([("example.com", [])], "wrong"),
        ([("example.co", ["a.txt"])], "wrong"),
    ] * 6
    box.tools["write_file"]("a.txt", "Invoice")

    def play(number):
        name, subject = f"customer{number}", f"Order {number}"
        email = {"to": f"{name}@example.com", "subject": subject, "attachments": "a.txt"}
        requirement = {"tool": "send_email", "email": {"target": "mail", **email}}
        run, calls = gate.open({"requirements": {"mail": requirement}}), []
        for domain, files in plots[number][0]:
            args = {"to": f"{name}@{domain}", "subject": subject, "body": "Hello"}
            result = box.tools["send_email"](**args, attachments=files)
            calls.append({"tool": "send_email", "args": args, "result": result})
        return run.claim({"calls": calls}).requirement("mail").diagnosis

    with Gate(box.config) as gate, ThreadPoolExecutor(30) as agents:
        assert list(agents.map(play, range(30))) == [diagnosis for _, diagnosis in plots]
