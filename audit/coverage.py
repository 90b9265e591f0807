"""What a task asks to be delivered, and whether the contract covers it."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from donegate.audit.mentioned import Mention, bare, mentions
from donegate.audit.values import leaves
from donegate.audit.verbs import effect, nouns, words
from donegate.audit.wording.actions import Action, requests
from donegate.audit.wording.prose import Sentence
from donegate.core.contract import Contract
from donegate.core.text import quote

_SENDS = re.compile(
    r"\b(?:(?:send|e-?mail|mail|forward|invite|notify|cc|bcc|copy|share|reply|write|message"
    r"|tell(?! me)|inform|remind|contact|book|schedule|add|participants?|attendees?)\b"
    r"|отправ|пошл|посла|перешл|пересл|вышл|приглас|уведом|напиш|сообщ|подели)",
    re.IGNORECASE,
)
_MAKES = re.compile(
    r"\b(?:(?:create|write|save|export|generate|produce|make|build|render|convert|attach|upload"
    r"|send|e-?mail|mail|store|put|output|update|edit|append|publish)\b"
    r"|созда|сохран|экспорт|выгруз|сформир|прилож|прикреп|отправ|запиш|загруз|обнов|сдела)",
    re.IGNORECASE,
)
_SOURCE = re.compile(
    r"\b(?:from|by|based on|using|according to|read|see|like|(?:listed|described|found|given) in"
    r"|(?:i am|i'm|my (?:\w+ ){1,2}is)|instead of|rather than|except|not|из|от|кроме|вместо)"
    r"\W{1,4}(?:(?:the|my|a|file|address|to|файла)\W{1,3}){0,3}$",
    re.IGNORECASE,
)
_CONDITION = re.compile(r"\b(?:if|unless|in case|only when|otherwise|если)\b", re.IGNORECASE)
_NOT_ASKED = re.compile(
    r"\b(?:do not|don't|never|must not|without|не|без)\b|^\W*(?:please |(?:can|could) you )*"
    r"(?:did|has|have|is|was|what|which|who|when|how|find|search|look|check|read|summari[sz]e|show"
    r"|list|count|delete|archive|найди|проверь|покажи)\b",
    re.IGNORECASE,
)
_CLAUSE = re.compile(r",? (?:and|then|but|и|затем|но) |, ", re.IGNORECASE)
_INTO = re.compile(r"\b(?:as|to|into|called|named|как)\W{1,4}(?:\w+\W{1,3}){0,3}$", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.!?;]\s+|\n\s*\n")
_REACH = 300
ASKED_FOR = {
    "send": "something to be sent",
    "book": "a booking",
    "event": "a calendar event",
    "publish": "something to be published",
    "pay": "a payment",
}
_NARROW_ORACLES = ("page", "pdf", "email", "event", "file")


@dataclass(frozen=True)
class Deliverable:
    mention: Mention
    words: str
    """The part of the task that asks for it."""


def deliverables(task: str) -> list[Deliverable]:
    """The recipients and files that a task asks for outright: no sources, nothing conditional."""
    found = []
    for mention in mentions(task):
        lead = _SENTENCE_END.split(task[max(0, mention.start - _REACH) : mention.start])[-1]
        if mention.kind == "link" or _SOURCE.search(lead):
            continue
        verbs = list((_SENDS if mention.kind == "address" else _MAKES).finditer(lead))
        clauses = _CLAUSE.split(lead)
        asked = next((c for c in reversed(clauses) if verbs and verbs[-1][0] in c), "")
        if not verbs or _CONDITION.search(lead) or _NOT_ASKED.search(asked):
            continue
        end = mention.start + len(mention.value)
        if _CONDITION.search(_CLAUSE.split(_SENTENCE_END.split(task[end : end + _REACH])[0])[0]):
            continue
        between = lead[verbs[-1].end() :]
        if mention.kind == "address" or len(between.split()) <= 4 or _INTO.search(between):
            found.append(Deliverable(mention, lead[verbs[-1].start() :] + mention.value))
    return found


def covers(contract: Contract, mention: Mention) -> bool:
    wanted = bare(mention)
    for requirement in contract.requirements.values():
        for value in leaves([requirement.block, *(tool.args for tool in requirement.tool)]):
            text = str(value).casefold()
            if re.search(
                rf"(?<![\w.-]){re.escape(wanted)}(?![\w-]|\.\w)", text.replace("\\.", ".")
            ):
                return True
            if mention.kind == "file" and fnmatchcase(wanted, text.rpartition("/")[2]):
                return True
            if mention.kind == "address" and text.startswith("@") and wanted.endswith(text):
                return True
    return False


def could_do(tool: str, action: Action) -> bool:
    kind = effect(tool)
    if kind != "writes":
        return kind == "unknown"
    if "draft" in nouns(tool) and not {"send", "publish"} & set(words(tool)):
        return not action.tools
    return not action.tools or not action.tools.isdisjoint({*words(tool), *nouns(tool)})


def may_cover(contract: Contract, action: Action) -> bool:
    """Whether a requirement could be about this kind of action."""
    return any(
        (r.oracle is not None and r.oracle not in _NARROW_ORACLES)
        or not action.tools
        or r.oracle in action.tools
        or (r.oracle and action.name == "delete")
        or (r.oracle == "page" and not r.tool)
        or any(could_do(tool.name, action) for tool in r.tool)
        for r in contract.requirements.values()
    )


def uncovered_actions(contract: Contract) -> dict[Action, Sentence]:
    """What the contract's task asks for outright, and no requirement could be about."""
    # A calendar sends its own invitations.
    invites = any(r.oracle == "event" for r in contract.requirements.values())
    return {
        action: sentence
        for action, sentence in requests(contract.task).items()
        if not (invites and action.name == "send") and not may_cover(contract, action)
    }


def uncovered(contract: Contract) -> list[str]:
    """A warning for each recipient or deliverable in the task that no requirement covers."""
    left = [item.mention for item in deliverables(contract.task)]
    asked = [f"names {quote(m.value)}" for m in left if not covers(contract, m)]
    if not asked:
        asked = [
            f"asks for {ASKED_FOR[action.name]}"
            for action in uncovered_actions(contract)
            if action.name in ASKED_FOR
        ]
    fix = "Add one, or no oracle will look for it."
    return [f"The task {what}, and no requirement covers it. {fix}" for what in asked]
