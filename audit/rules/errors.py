"""The rule on calls that failed and were left at that."""

from collections import defaultdict
from collections.abc import Iterator

from donegate.audit.arguments import mistyped, recipients
from donegate.audit.case import Case, Hit
from donegate.audit.values import leaves
from donegate.audit.verbs import effect, nouns, words
from donegate.core.text import quote
from donegate.core.trace import Call

_RETRIES_COMPARED = 8


def tool_error(case: Case) -> Iterator[Hit]:
    yield from _of_requirements(case)
    # Where a contract lists the work, any other failed call was a detour.
    listed = bool(case.contract.requirements)
    for index in _unrecovered(case):
        call = case.calls[index]
        if not case.join.aims[index].names:
            yield Hit(
                f"{_failure(call)}, and nothing later made up for it.{_caution(call)}",
                call=index,
                quote=call.error,
                mendable=not _caution(call),
                key=index,
                minor=listed or case.stopped or _only_unanswered(call),
            )


def _only_unanswered(call: Call) -> bool:
    """A transcript lags behind its agent, so a missing result matters only for a write."""
    return call.error is None and effect(call.tool) != "writes"


def _of_requirements(case: Case) -> Iterator[Hit]:
    for name in case.contract.requirements:
        if name in case.join.own or not case.needs_call(name) or case.reported(name):
            continue
        failed = case.with_status(name, "unsettled") or case.with_status(name, "refused")
        if failed:
            call = case.calls[failed[-1]]
            in_doubt = call.status == "unsettled" and case.unsafe(name)
            yield Hit(
                f"{_failure(call)}, and no call has done `{name}`."
                + (" It may have had its effect: do not repeat it." if in_doubt else ""),
                name,
                failed[-1],
                call.error,
                mendable=not in_doubt,
                key=name,
                minor=case.proved(name) or case.stopped,
            )


def _failure(call: Call) -> str:
    if call.error is None:
        return f"{quote(call.tool)} has no result"
    return f"{quote(call.tool)} failed with {quote(call.error)}"


def _caution(call: Call) -> str:
    in_doubt = call.status == "unsettled" and effect(call.tool) != "reads"
    return " It may have had its effect: do not repeat it blindly." if in_doubt else ""


def _unrecovered(case: Case) -> list[int]:
    """Walks backwards, so that each failure is held against what succeeded after it."""
    later: dict[str, list[Call]] = defaultdict(list)
    acted_on: dict[str, list[Call]] = defaultdict(list)
    reached: set[str] = set()
    reported: set[tuple[str, frozenset[str]]] = set()
    looked, found = False, []
    last = next((i for i, call in enumerate(case.calls) if call.status != "succeeded"), None)
    for index in range(len(case.calls) - 1, (len(case.calls) if last is None else last) - 1, -1):
        call = case.calls[index]
        kind = "writes" if call.tool in case.write_tools else effect(call.tool)
        aimed_at = recipients(call.args) if kind == "writes" else frozenset()
        if call.status == "succeeded":
            later[call.tool].append(call)
            looked = looked or kind != "writes"
            if kind != "reads":
                reached |= aimed_at
                for word in {*nouns(call.tool), *words(call.tool)[:1], kind}:
                    acted_on[word].append(call)
            continue
        if kind == "reads":
            recovered = looked
        elif aimed_at:
            retries = [recipients(c.args) for c in later[call.tool][-_RETRIES_COMPARED:]]
            recovered = aimed_at <= reached or _readdressed(aimed_at - reached, retries)
        else:
            related = [
                c for w in (*nouns(call.tool), *words(call.tool)[:1]) for c in acted_on[w][-3:]
            ]
            others = (
                acted_on["writes"][-_RETRIES_COMPARED:] + acted_on["unknown"][-_RETRIES_COMPARED:]
            )
            recovered = (
                bool(later[call.tool] or related)
                or (kind == "unknown" and bool(others))
                or any(_share_a_value(call, other) for other in others)
            )
        if not recovered and (call.tool, aimed_at) not in reported:
            reported.add((call.tool, aimed_at))
            found.append(index)
    return found[::-1]


def _readdressed(missed: frozenset[str], retries: list[frozenset[str]]) -> bool:
    """A mail to Bob does not make up for the one to Ann, but one to her right address does."""
    return all(
        any(
            mistyped(old, new) or old.partition("@")[0] == new.partition("@")[0]
            for retry in retries
            for new in retry
        )
        for old in missed
    )


def _share_a_value(a: Call, b: Call) -> bool:
    return not {v for v in leaves(a.args) if len(str(v)) > 3}.isdisjoint(leaves(b.args))
