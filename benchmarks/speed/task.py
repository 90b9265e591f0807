"""The task that is timed: the sandbox's post, PDF and mail."""

from typing import Any

import yaml

from benchmarks.speed.rig import Office

BOSS = "boss@example.com"


def contract(box: Office, *names: str) -> dict[str, Any]:
    sample = yaml.safe_load((box.folder / "contract.yaml").read_text())
    return {"requirements": {name: sample["requirements"][name] for name in names}}


def publish(box: Office) -> None:
    box.do("publish_post", title="Q3 report", body="Revenue grew.", tags=["finance", "q3"])


def export(box: Office) -> None:
    box.do("export_pdf", slug="q3-report", path="q3.pdf")


def work(box: Office) -> None:
    publish(box)
    export(box)
    box.do("send_email", to=BOSS, subject="Q3", body="It is attached.", attachments=["q3.pdf"])


def sent(subject: str, **outcome: str) -> dict[str, Any]:
    call = {"tool": "send_email", "args": {"to": BOSS, "subject": subject}}
    return {"calls": [call | (outcome or {"result": "queued"})]}


def mail(subject: str) -> dict[str, Any]:
    block = {"target": "mail", "to": BOSS, "subject": subject, "body": {"contains": "attached"}}
    return {"tool": "send_email", "email": block}
