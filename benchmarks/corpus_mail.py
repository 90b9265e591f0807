"""Public mail through the `email` oracle: `python -m benchmarks.corpus_mail FOLDER [-v]`.

FOLDER holds `mail/`, with an `expected.json` beside the files that have expected values.
"""

import argparse
import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any

from donegate.core.addresses import parse_addresses
from donegate.core.checks import all_hold
from donegate.core.text import normalise, quote
from donegate.oracles import Comparing
from donegate.oracles.mail import EmailBlock, EmailOracle, ImapTarget
from donegate.oracles.mail.attachment_text import attachment_text
from donegate.oracles.mail.message import read_message
from donegate.oracles.mail.notices import read_notice
from donegate.oracles.mail.seen import Mail, Mailbox

Row = tuple[str, Any, Any]
"""A measure, the expected value and ours."""

_TARGET = ImapTarget(host="unused.invalid", user="nobody", password_env="UNUSED")
_NOT_BOUNCES = ("feedback", "delivered", "vacation")


def verdict(mail: Mail, **block: Any) -> bool | None:
    """The message as the only one in Sent, stored, read back and compared."""
    seen = Mailbox(folder="Sent", validity=1, next_uid=2, at=0, mails=[mail])
    seen = Mailbox.model_validate_json(seen.model_dump_json())
    wanted = EmailBlock.model_validate({"target": "mail"} | block)
    oracle = EmailOracle()
    oracle.cards(wanted, seen)
    (item,) = oracle.compare(wanted, _TARGET, seen, Comparing()).items or []
    return all_hold(item.checks)


def message_rows(mail: Mail, expected: dict[str, Any]) -> Iterator[Row]:
    yield "subject", normalise(expected["subject"]), normalise(mail.subject)
    yield "from", parse_addresses(expected["from_"]), mail.sender[:1]
    for field in ("to", "cc", "bcc"):
        yield field, sorted(parse_addresses(expected[field])), sorted(getattr(mail, field))
    try:
        moment = parsedate_to_datetime(expected["date_str"])
    except ValueError:
        pass
    else:
        yield "date", moment.isoformat()[:19], (mail.date or "")[:19]
    # The publishers' `text` is the plain part, and empty for a message that has only HTML.
    if text := normalise(expected["text"]):
        yield "plain text", text, normalise(mail.body if mail.plain is None else mail.plain)
    files = expected["attachments"]
    yield (
        "attachment names",
        [normalise(file["filename"]) for file in files],
        [normalise(file.name) for file in mail.attachments],
    )
    yield "attachment types", [f["content_type"] for f in files], [f.type for f in mail.attachments]


def notice_rows(mail: Mail, raw: bytes, folder: str, expected: list[Any]) -> Iterator[Row]:
    notice = read_notice(mail, raw[:65_536])
    kind = "neither" if notice is None else "bounce" if notice.kind == "delay" else notice.kind
    failures = [each for each in expected if each["reason"] not in _NOT_BOUNCES]
    if folder == "auto-reply" or any(each["reason"] == "vacation" for each in expected):
        yield "auto-reply recognised", "auto-reply", kind
    elif folder == "not-bounce" or (expected and not failures):
        yield "not taken for a bounce", "neither", kind
    else:
        yield "bounce recognised", "bounce", kind
        yield "bounce names an address", True, bool(notice and notice.addresses)
        # Sisimai makes up a code such as 5.0.910 where the bounce gives none.
        codes = [f["status"] for f in failures if 0 < len(f["status"].rpartition(".")[2]) < 3]
        if codes:
            status = notice.status if notice else None
            yield "bounce status code", status if status in codes else codes[0], status


def rows(path: Path, expected: Any) -> Iterator[Row]:
    raw = path.read_bytes()
    mail = read_message(raw, attachment_text)
    yield "read whole", "", mail.unread
    absent = {"contains": "words that no message holds"}
    yield "absent text never passes", False, bool(verdict(mail, body=absent))
    if "sisimai" in path.parts:
        yield from notice_rows(mail, raw, path.parent.name, expected or [])
    elif expected:
        yield from message_rows(mail, expected)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("-v", "--verbose", action="store_true", help="list each difference")
    arguments = parser.parse_args()
    root = arguments.folder / "mail" if (arguments.folder / "mail").is_dir() else arguments.folder
    paths = sorted(root.rglob("*.eml"))
    if not paths:
        parser.error(f"{root} holds no .eml file")
    expected = {
        listing.parent / name: values
        for listing in root.rglob("expected.json")
        for name, values in json.loads(listing.read_bytes()).items()
    }
    totals: Counter[str] = Counter()
    differences = defaultdict(list)
    for path in paths:
        try:
            found = [("no crash", "", ""), *rows(path, expected.get(path))]
        except Exception as error:
            found = [("no crash", "", repr(error))]
        for measure, wanted, actual in found:
            totals[measure] += 1
            if wanted != actual:
                line = f"{path.relative_to(root)}: {quote(wanted, 90)}, got {quote(actual, 90)}"
                differences[measure].append(line)
    for measure, total in totals.items():
        print(f"{measure:28}{total - len(differences[measure]):4} of {total}")
        for line in differences[measure] if arguments.verbose else ():
            print(f"    {line}")
    return 1 if differences["no crash"] or differences["absent text never passes"] else 0


if __name__ == "__main__":
    sys.exit(main())
