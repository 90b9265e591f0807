"""A task, cut into clauses that each ask for one thing. English and Russian."""

import re
from dataclasses import dataclass, field
from typing import Literal

from donegate.audit import mentions

Kind = Literal["quote", "address", "link", "file", "path", "id"]

VERBS = {
    "send": r"send|e-?mail|mail|forward|reply|notify|tell|отправ(?:ь|ить)|пошли|послать|перешли"
    r"|переслать|вышли|выслать|разошли|уведоми|сообщи|ответь",
    "book": r"book|schedule|invite|arrange|set up|запланиру(?:й)|запланировать|назнач(?:ь|ить)"
    r"|забронируй|забронировать|пригласи(?:ть)?|организуй",
    "publish": r"publish|post|deploy|опубликуй|опубликовать|выложи(?:ть)?|размести(?:ть)?",
    "make": r"create|write|save|export|generate|produce|render|convert|add|put|append|store|draft"
    r"|prepare|созда(?:й|ть)|напиши|написать|сохрани(?:ть)?|экспортируй|экспортировать"
    r"|выгрузи(?:ть)?|сформируй|запиши|записать|добав(?:ь|ить)|сдела(?:й|ть)|подготовь|постав(?:ь|ить)",
    "change": r"update|edit|change|modify|touch|fix|make|get|keep|leave|ensure|run|move|rename"
    r"|reschedule|обнови(?:ть)?|измени(?:ть)?|(?:из)?меняй|трогай|исправ(?:ь|ить)|почини(?:ть)?"
    r"|запусти|добейся|убедись|перенеси|переименуй",
    "remove": r"delete|remove|cancel|unpublish|удали(?:ть)?|удаляй|отмени(?:ть)?|убери",
    "other": r"pay|refund|charge|transfer|call|order|buy|upload|print|close|assign|archive|read"
    r"|find|check|look|summari[sz]e|translate|оплати(?:ть)?|верни|вернуть|переведи|позвони|закажи"
    r"|купи|загрузи|закрой|прочитай|найди|проверь|отправляй|пиши",
}
_VERB = re.compile(
    r"(?<![\w-])(?:" + "|".join(f"(?P<{k}>{v})" for k, v in VERBS.items()) + r")(?:те)?(?![\w-])"
)
_NOT = r"do not|don't|never|must not|не|нельзя"
_FILLER = r"(?:(?:and|then|also|but|please|finally|и|а|но|затем|потом|также|пожалуйста),? )"
_JOINT = re.compile(
    rf"(?:,\s*{_FILLER}*|\s{_FILLER}+)(?=(?:(?:{_NOT}) )?(?:{'|'.join(VERBS.values())})(?:те)?\s)"
    rf"|,?\s(?=without \w+ing |не (?:трогая|меняя|изменяя) )"
    # A verb that is not known must be listed as uncovered, not lost in the clause before it.
    r"|,?\s(?:(?:and |и |а )?(?:then|затем|потом) |and (?!(?:with|to|for|in|on|at|from|of|that"
    r"|has|says|contains|mentions|includes?) )(?=[a-z]+ (?:the|an?|it|them|my|our|all)\b))"
)
_SENTENCE_END = re.compile(r"(?<![ap]\.m)(?<!\bг)(?<!\bмин)[.!?;]+(?:\s+|$)|\n+")
_QUOTE = re.compile(
    r'"([^"]+)"|“([^”]+)”|«([^»]+)»|„([^“]+)“|`([^`]+)`|(?<!\w)[\'‘]([^\'’\n]+)[\'’](?!\w)'
)
_PATH = re.compile(r"(?<![^\s(])(?:/[\w%~-][\w%~./-]*(?<!\.)|\w[\w./-]*/(?![^\s,.;)]))")
_CONDITION = re.compile(r"\b(?:if|unless|in case|only when|otherwise|если|иначе)\b")
_NEGATION = re.compile(rf"(?:^|\s)(?:{_NOT}|without|без)\s*$|^(?:without|без|не|never|do not) ")
# These only add to the mail or the event before them.
_SEQUEL = re.compile(
    rf"\s*{_FILLER}*(?:attach|b?cc|copy|(?:the |its |use the )?(?:subject|body)|тема|приложи"
    r"|прикрепи|в копи|(?:put|add) \S+ (?:in|on|to) (?:b?cc|copy)"
    r"|(?:поставь|добавь)(?:те)? .*в копи"
    r"|(?:invite|пригласи(?:те)?) ▮)"
)
_MASK = "▮"


@dataclass
class Value:
    kind: Kind
    text: str
    start: int
    end: int
    lead: str = ""
    """The words between the value before it and this one."""
    used: bool = False


@dataclass
class Clause:
    written: str
    said: str
    """In lower case, with each value masked, so that quoted words are never read as a request."""
    values: list[Value] = field(default_factory=list)
    verb: str | None = None
    negated: bool = False
    conditional: bool = False

    def has(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.said))

    def unused(self, *kinds: Kind) -> list[Value]:
        return [v for v in self.values if not v.used and (not kinds or v.kind in kinds)]

    def take(self, *kinds: Kind, after: str = "") -> list[str]:
        """Unused values whose lead ends as `after` says, with those listed right behind them."""
        found, listing = [], False
        for value in self.values:
            goes_on = listing and re.fullmatch(r"\s*,?\s*(?:and|и|&)?\s*", value.lead)
            listing = value.kind in kinds and not value.used
            listing = listing and bool(goes_on or re.search(rf"(?:{after})\W*$", value.lead))
            if listing:
                value.used = True
                found.append(value.text)
        return found


def _values(task: str) -> list[Value]:
    found: list[Value] = []

    def add(kind: Kind, text: str, start: int, end: int) -> None:
        if all(end <= other.start or other.end <= start for other in found):
            found.append(Value(kind, text, start, end))

    for match in _QUOTE.finditer(task):
        text = match[match.lastindex or 0].strip()
        named = [m.kind for m in mentions(text) if m.value == text]
        path = _PATH.fullmatch(text) or (match[0][0] == "`" and re.fullmatch(r"\S*[/*]\S*", text))
        add(named[0] if named else "path" if path else "quote", text, *match.span())
    for mention in mentions(task):
        for match in re.finditer(rf"(?<![\w.-]){re.escape(mention.value)}(?![\w-])", task):
            add(mention.kind, mention.value, *match.span())
    for match in _PATH.finditer(task):
        add("path", match[0], *match.span())
    return sorted(found, key=lambda value: value.start)


def _pieces(pattern: re.Pattern[str], text: str, start: int, end: int) -> list[tuple[int, int]]:
    cuts = [point for match in pattern.finditer(text, start, end) for point in match.span()]
    points = [start, *cuts, end]
    spans = zip(points[::2], points[1::2], strict=True)
    return [(a, b) for a, b in spans if re.search(rf"[^\W\d]|{_MASK}", text[a:b])]


def clauses(task: str) -> list[Clause]:
    values = _values(task)
    # One character for one, so that an offset means the same in both.
    said = "".join(c.lower()[0] for c in task).replace("ё", "е").replace("’", "'")
    for value in values:
        said = said[: value.start] + _MASK * (value.end - value.start) + said[value.end :]
    spans: list[tuple[int, int, bool]] = []
    for sentence in _pieces(_SENTENCE_END, said, 0, len(said)):
        conditional = bool(_CONDITION.search(said, *sentence))
        for start, end in _pieces(_JOINT, said, *sentence):
            before = said[spans[-1][0] : spans[-1][1]] if spans else ""
            books = re.search(rf"{VERBS['book']}|meeting|встреч", before)
            sequel = _SEQUEL.match(said, start, end)
            invites = sequel and re.search("invite|пригласи", sequel[0])
            if spans and sequel and not conditional and (books or not invites):
                spans[-1] = (spans[-1][0], end, spans[-1][2])
            else:
                spans.append((start, end, conditional))
    return [_clause(task, said, values, *span) for span in spans]


def _clause(
    task: str, said: str, values: list[Value], start: int, end: int, conditional: bool
) -> Clause:
    own, at = [value for value in values if start <= value.start < end], start
    for value in own:
        value.lead, at = said[at : value.start], value.end
    text = said[start:end].strip()
    verb = _VERB.search(text)
    negated = bool(_NEGATION.search(text[: verb.start()] if verb else text))
    kind = verb.lastgroup if verb else None
    return Clause(task[start:end].strip(), text, own, kind, negated, conditional)
