"""One look at an account: the mark at `open`, or what has come since."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta
from typing import Any

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

from donegate.core.checks import all_hold
from donegate.oracles.looking import Looking
from donegate.oracles.mail import limits
from donegate.oracles.mail.block import EmailBlock
from donegate.oracles.mail.checks import header_checks
from donegate.oracles.mail.newness import dated_before, renumbered
from donegate.oracles.mail.notices import suspected
from donegate.oracles.mail.ours import Ownership
from donegate.oracles.mail.reader import Folder, weight
from donegate.oracles.mail.seen import Mail, Mailbox
from donegate.oracles.mail.target import ImapTarget

_RECENT = 30
_DRAFTS = 10
_INBOX = 200
_OTHERS_CHARS = 500_000
# SINCE and BEFORE ignore the time and the zone.
_SLACK = timedelta(days=2)


def look(
    client: IMAPClient, block: EmailBlock, target: ImapTarget, looking: Looking[Mailbox]
) -> Mailbox:
    at = time.time()
    sent = target.examine_sent(client)
    seen = Mailbox(folder=sent.name, validity=sent.validity, next_uid=sent.next_uid, at=at)
    if looking.phase == "open":
        recent = sent.last(_RECENT)
        seen.recent = {mail.send: mail.date for mail in recent}
        seen.gapless = not recent or recent[0].uid + len(recent) == sent.next_uid
        if recent and sent.count > len(recent):
            seen.recent_from = recent[0].filed_at or at
        with _if_allowed():
            seen.inbox_next_uid = _inbox_next_uid(client)
        return seen

    baseline, ownership = looking.baseline, Ownership(block, looking.calls)

    def worth_reading(mail: Mail) -> bool:
        checks = header_checks(block, target, mail)
        # With no baseline, years of other mail to the same person are not worth a download.
        return ownership.may_own(mail, checks) and (bool(baseline) or all_hold(checks) is not False)

    if baseline and not renumbered(seen, baseline):
        mails = _since(sent, seen, baseline, lambda m: block.reads_attachments and worth_reading(m))
    else:
        mails = _searched(sent, block, seen, baseline)
    ours = [mail for mail in mails if worth_reading(mail)]
    whole = sent.whole(ours, block.reads_attachments)
    seen.mails = _bounded([whole.get(m.uid, m) for m in mails], {m.uid for m in ours})
    if baseline and not renumbered(seen, baseline):
        _find_earlier_copies(sent, seen, {m.uid for m in ours}, baseline, target.clock_skew)
    if not block.forbids:
        if baseline or ours:
            with _if_allowed():
                _read_inbox(client, target, seen, baseline)
        if not ours:
            with _if_allowed():
                _read_drafts(client, block, target, seen, ownership)
    return seen


@contextmanager
def _if_allowed() -> Iterator[None]:
    """INBOX and Drafts give hints only, and an account may be allowed to read just Sent."""
    try:
        yield
    except IMAPClientAbortError:
        raise
    except (IMAPClientError, LookupError):
        return


def _since(
    sent: Folder, seen: Mailbox, baseline: Mailbox, texts: Callable[[Mail], bool]
) -> list[Mail]:
    uids, most = sent.uids_from(baseline.next_uid), limits.NEW_MESSAGES
    mails = sent.mails(uids[-most:], texts)
    if len(uids) > most:
        seen.partial = f"more than {most} messages were filed since the run was opened"
    elif baseline.gapless:
        given = range(baseline.next_uid, sent.next_uid)[-most:]
        seen.removed = sorted(set(given) - {mail.uid for mail in mails})[-_RECENT:]
    return mails


def _searched(
    sent: Folder, block: EmailBlock, seen: Mailbox, baseline: Mailbox | None
) -> list[Mail]:
    """With no UID to start from: in `check`, or after the server renumbered the folder."""
    most = limits.SEARCHED_MESSAGES
    if sent.count <= most:
        return sent.last(most)
    if baseline:
        uids = sent.search(["SINCE", datetime.fromtimestamp(baseline.at, UTC).date() - _SLACK])
        if len(uids) > most:
            seen.partial = "the server renumbered the folder, and too much in it may be new"
        return sent.mails(uids[-most:])
    criteria = _criteria(block)
    uids = sent.search(criteria) if criteria else []
    if not criteria or len(uids) > most:
        seen.partial = (
            f"more than {most} messages could match. Give `to` or `time`, or open a run first"
        )
    # A search does not find a near miss, so the latest are read as well.
    found = [*sent.mails(uids[-most:]), *sent.last(_RECENT if criteria else most)]
    return sorted({mail.uid: mail for mail in found}.values(), key=lambda mail: mail.uid)


def _criteria(block: EmailBlock) -> list[Any]:
    """A search that finds at least every match. It finds more, so headers are compared here."""
    criteria: list[Any] = []
    if block.only:
        return criteria
    # A domain has two spellings once it leaves ASCII.
    words = [a if a.isascii() else a.partition("@")[0] for a in block.addressees]
    if 0 < len(words) <= 20 and all(re.fullmatch(r"[\w.@+'=-]+", w, re.ASCII) for w in words):
        terms = [(header, word) for word in words for header in ("TO", "CC", "BCC")]
        for term in terms[:-1]:
            criteria += ["OR", *term]
        criteria += terms[-1]
    elif block.subject and isinstance(subject := block.subject.exact, str):
        plain = [word for word in subject.split() if word.isascii() and word.isalnum()]
        criteria += ["SUBJECT", max(plain, key=len)] if plain else []
    for key, moments in block.time.moments.items() if block.time else ():
        days = [date(moment.year, moment.month, moment.day) for moment in moments]
        if key != "max":
            criteria += ["OR", "SINCE", min(days) - _SLACK, "SENTSINCE", min(days) - _SLACK]
        if key != "min":
            criteria += ["OR", "BEFORE", max(days) + _SLACK, "SENTBEFORE", max(days) + _SLACK]
    return criteria


def _bounded(mails: list[Mail], ours: set[int]) -> list[Mail]:
    """Other people's mail has an allowance of its own, so that it cannot crowd ours out."""
    left = {True: limits.LOOK_CHARS, False: _OTHERS_CHARS}
    kept = []
    for mail in reversed(mails):
        if (needed := weight(mail)) <= left[mail.uid in ours]:
            left[mail.uid in ours] -= needed
            kept.append(mail)
        else:
            content = {"headers", "body", "plain", "links", "attachments", "unread"}
            kept.append(
                Mail(**mail.model_dump(exclude=content), unread="there is too much to keep")
            )
    return kept[::-1]


def _find_earlier_copies(
    sent: Folder, seen: Mailbox, ours: set[int], baseline: Mailbox, skew: float
) -> None:
    """An old mail that is uploaded again looks newly filed. Only its Date gives cause to search."""
    if baseline.recent_from is None:
        return
    suspects = [m for m in seen.mails if m.uid in ours and dated_before(m, baseline.at - skew)]
    for mail in suspects[-5:]:
        if mail.ids and mail.ids[-1].isascii():
            older = ["UID", f"1:{baseline.next_uid - 1}", "HEADER", "Message-ID", mail.ids[-1]]
            copies = [m for m in sent.mails(sent.search(older)[:5]) if m.send == mail.send]
            mail.first_uid = copies[0].uid if copies else None


def _inbox_next_uid(client: IMAPClient) -> int:
    return int(client.folder_status("INBOX", ["UIDNEXT"])[b"UIDNEXT"])


def _read_inbox(
    client: IMAPClient, target: ImapTarget, seen: Mailbox, baseline: Mailbox | None
) -> None:
    first = baseline.inbox_next_uid if baseline else None
    if baseline and (first is None or _inbox_next_uid(client) <= first):
        return
    inbox = target.examine(client, "INBOX")
    mails = inbox.mails(inbox.uids_from(first)[-_INBOX:]) if first else inbox.last(_RECENT)
    seen.notices = inbox.notices([mail for mail in mails if suspected(mail)][-_RECENT:])


def _read_drafts(
    client: IMAPClient, block: EmailBlock, target: ImapTarget, seen: Mailbox, ownership: Ownership
) -> None:
    # A client may create the folder with its first draft.
    name = target.folders(client).drafts or target.folders(client, afresh=True).drafts
    if name is None or name == seen.folder:
        return
    for mail in target.examine(client, name).last(_DRAFTS):
        checks = header_checks(block, target, mail)
        if ownership.may_own(mail, checks) and all(c.ok for c in checks if c.field == "subject"):
            seen.drafts.append(mail.model_copy(update={"headers": {}}))
