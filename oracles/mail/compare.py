"""Holds what was seen in a mailbox to a block."""

from dataclasses import replace
from typing import Any

from donegate.core.addresses import near_miss
from donegate.core.checks import Check, all_hold
from donegate.core.text import quote
from donegate.oracles.comparison import Comparing, Comparison, Item
from donegate.oracles.mail.block import EmailBlock
from donegate.oracles.mail.checks import content_checks, header_checks, sent_at, unasked_copies
from donegate.oracles.mail.newness import age
from donegate.oracles.mail.ours import Ownership
from donegate.oracles.mail.seen import Mail, Mailbox, Notice
from donegate.oracles.mail.target import ImapTarget

_DOUBTFUL = "it was filed since the run was opened, but it may be an older mail, moved or copied"
_DRAFT = "it is in the Sent folder, but marked as a draft"
_RANK = {True: 0, None: 1, False: 2}


def label(mail: Mail) -> str:
    people = mail.to or sorted(mail.recipients)
    more = f" and {len(people) - 3} more" if len(people) > 3 else ""
    return f"mail {quote(mail.subject, 80)} to {quote(', '.join(people[:3]))}{more}"


def compare(
    block: EmailBlock, target: ImapTarget, seen: Mailbox, comparing: Comparing[Mailbox]
) -> Comparison:
    ownership = Ownership(block, comparing.calls)
    called = any(call.status == "succeeded" for call in comparing.calls)
    sends: dict[str, list[Mail]] = {}
    for mail in seen.mails:
        sends.setdefault(seen.key(mail), []).append(mail)

    items, mails, strangers = [], {}, set()
    for key, copies in sends.items():
        ages = {"new"}
        if comparing.baseline is not None:
            ages = {age(m, seen, comparing.baseline, target.clock_skew, called) for m in copies}
        if "old" in ages:
            continue
        mail, checks = _best_copy(block, target, copies, comparing)
        named, own = ownership.named(mail), ownership.may_own(mail, checks)
        if "new" not in ages and not named:
            if not own or all_hold(checks) is False:
                continue
            checks.append(Check("time", "since the run was opened", mail.date, None, _DOUBTFUL))
        if all(copy.draft for copy in copies):
            checks.append(Check("sent", True, None, None, _DRAFT))
        items.append(Item(key, label(mail), checks, own, named=named, values=_values(mail)))
        mails[key] = mail
        if own and ownership.shares_only_addresses(mail, checks):
            strangers.add(key)

    if strangers and not _must_be_a_calls(target, comparing, items, strangers):
        items = [replace(i, ours=False) if i.key in strangers else i for i in items]
    ours = [mails[item.key] for item in items if item.ours]
    whole = []
    if (cause := _unseen(block, target, seen, comparing, bool(ours))) and not _settled(
        block, items
    ):
        whole.append(Check("count", block.count.spec if block.count else 1, None, None, cause))
    notes = _notices(block, seen, ours, ownership, comparing.baseline is not None)
    if not ours:
        notes += [f"The {label(m)} is in Drafts. A draft is not sent." for m in seen.drafts[-3:]]
    return Comparison(whole, items=items, notes=list(dict.fromkeys(notes)))


def _must_be_a_calls(
    target: ImapTarget, comparing: Comparing[Mailbox], items: list[Item], strangers: set[str]
) -> bool:
    """Whether a call surely sent something, and only a mail that is unlike it is there to be that.

    Otherwise a colleague's mail to the same person would pass for ours gone wrong, while ours is
    late, and the correction would send it twice.
    """
    statuses = [call.status for call in comparing.calls]
    found = sum(item.ours and item.key not in strangers for item in items)
    certain = target.authoritative and "unsettled" not in statuses
    return certain and statuses.count("succeeded") > found


def _best_copy(
    block: EmailBlock, target: ImapTarget, copies: list[Mail], comparing: Comparing[Mailbox]
) -> tuple[Mail, list[Check]]:
    # The server's copy may lack the Bcc that the client's copy has.
    bcc = sorted({address for copy in copies for address in copy.bcc})
    judged = []
    for copy in copies:
        mail = copy if copy.bcc == bcc else copy.model_copy(update={"bcc": bcc})
        checks = header_checks(block, target, mail) + content_checks(block, mail, comparing.digests)
        judged.append((mail, checks + unasked_copies(block, target, mail)))
    return min(judged, key=lambda pair: _RANK[all_hold(pair[1])])


def _unseen(
    block: EmailBlock, target: ImapTarget, seen: Mailbox, comparing: Comparing[Mailbox], found: bool
) -> str:
    """Why a mail that counts may have gone out, and yet not be among those seen."""
    baseline = comparing.baseline
    tried = any(call.status != "refused" for call in comparing.calls)
    removed = baseline is not None and any(uid >= baseline.next_uid for uid in seen.removed)
    if removed and (block.forbids or (tried and not found)):
        return "a message was filed in the Sent folder since the run was opened, and then removed"
    if block.forbids and tried and not found and not target.authoritative:
        return "a call may have sent it, and the target is not `authoritative`"
    return seen.partial


def _settled(block: EmailBlock, items: list[Item]) -> bool:
    """Whether the mail that was not read could no longer change the answer."""
    matches = sum(1 for item in items if item.ours and all_hold(item.checks))
    if block.count is None:
        return matches > 1
    if block.count.operators.keys() == {"min"}:
        return block.count.test(matches) and not block.only
    return block.forbids and matches > 0


def _values(mail: Mail) -> dict[str, Any]:
    moment = sent_at(mail)
    return {
        "message_id": f"<{mail.ids[-1]}>" if mail.ids else None,
        "from": next(iter(mail.sender), None),
        "to": mail.to,
        "cc": mail.cc,
        "subject": mail.subject,
        "body": mail.body,
        "time": moment.isoformat() if moment else None,
        "attachments": [each.name for each in mail.attachments if not each.incidental],
    }


def _notices(
    block: EmailBlock, seen: Mailbox, ours: list[Mail], ownership: Ownership, fresh: bool
) -> list[str]:
    ids = {each for mail in ours for each in mail.ids}
    others = {each for mail in seen.mails for each in mail.ids} - ids
    people = {*block.addressees}.union(*ownership.called, *(mail.recipients for mail in ours))

    def concerns(notice: Notice) -> bool:
        if ids & set(notice.ids):
            return True
        # With no baseline, a bounce for the same address may be about any older mail.
        if not fresh or others & set(notice.ids):
            return False
        slips = [] if ours else block.addressees
        return any(a in people or any(near_miss(a, b) for b in slips) for a in notice.addresses)

    return [_worded(notice) for notice in seen.notices if concerns(notice)][-3:]


def _worded(notice: Notice) -> str:
    who, why = quote(", ".join(notice.addresses[:3])), quote(notice.reason or notice.status)
    if notice.kind == "auto-reply":
        return f"INBOX has an automatic reply from {who}: {why}."
    if notice.kind == "delay":
        return (
            f"INBOX has a warning that the mail to {who} is delayed: {why}. Do not send it again."
        )
    return f"INBOX has a bounce: the mail to {who} was not delivered: {why}."
