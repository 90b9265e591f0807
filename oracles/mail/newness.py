"""Whether a message in Sent was sent since `open`.

Calling old mail new accepts work that was not done; calling new mail old has it sent twice.
So where the signs disagree, neither is said.
"""

from datetime import datetime
from typing import Literal

from donegate.oracles.mail.seen import Mail, Mailbox

Age = Literal["new", "old", "doubtful"]

_BEYOND_ANY_CLOCK = 30 * 60
_BEYOND_ANY_ZONE = 15 * 3600


def renumbered(seen: Mailbox, baseline: Mailbox) -> bool:
    """Whether the baseline's UIDs have lost their meaning."""
    restored = seen.next_uid < baseline.next_uid and seen.at > baseline.at + 60
    return restored or (seen.folder, seen.validity) != (baseline.folder, baseline.validity)


def dated_before(mail: Mail, moment: float) -> bool:
    return mail.date is not None and datetime.fromisoformat(mail.date).timestamp() < moment


def age(mail: Mail, seen: Mailbox, baseline: Mailbox, skew: float, called: bool) -> Age:
    """`called` says that a serving call succeeded."""
    by_uid = not renumbered(seen, baseline)
    if by_uid and (mail.first_uid or mail.uid) < baseline.next_uid:
        return "old"
    if mail.send in baseline.recent and (mail.ids or not by_uid):
        # With another Date, it is a tool that gives every mail the same Message-ID.
        return "old" if baseline.recent[mail.send] == mail.date else "doubtful"

    start = baseline.at - skew
    filed = baseline.at if mail.filed_at is None else mail.filed_at
    if filed < start:
        long_ago = start - _BEYOND_ANY_CLOCK
        if filed < start - _BEYOND_ANY_ZONE and dated_before(mail, baseline.at):
            return "old"
        old = filed < long_ago and (mail.date is None or dated_before(mail, long_ago))
        return "old" if old else "doubtful"
    if dated_before(mail, start):
        if not by_uid:
            # A migration files everything anew, so only Date still tells.
            return "old" if dated_before(mail, start - _BEYOND_ANY_CLOCK) else "doubtful"
        # An old draft that is sent now keeps its Date, and so does an old mail uploaded now.
        return "new" if called and filed >= int(baseline.at) else "doubtful"
    if baseline.recent_from is None:
        return "new"
    # It may be one of those just before the few that the baseline names.
    if by_uid:
        return "doubtful" if filed < min(baseline.recent_from, int(baseline.at)) else "new"
    clear = baseline.recent_from < start or not dated_before(mail, baseline.at + skew)
    return "new" if mail.date and clear else "doubtful"
