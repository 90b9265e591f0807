"""Whether an answer with no outcome marker is a question to the user."""

import re

_MAY_ASK = re.compile(
    r"[?？]|please|kindly|need|let me know|before i|уточн|укаж|подска|предостав|пришли|подтверд"
    r"|нуж|необходим|потребу",
    re.IGNORECASE,
)
_SAYS_DONE = re.compile(
    r"(?:\w+ ){0,3}(?:done|finished|completed?|all set|готов[оаы]?|сделано|выполнен[оаы]?)\b[^?]*$"
)


def asks(answer: str) -> bool:
    """ "Done. Anything else?" is a claim, and is held to the contract like any other."""
    if not _MAY_ASK.search(answer[-1500:]):
        return False
    from donegate.audit.marker import read_marker
    from donegate.audit.wording import endings, prose

    said = prose.sentences(answer)
    if not said or any(read_marker(answer)):
        return False
    if endings.request_for_input(said):
        return True
    # The choices that follow a question are sentences too.
    ends_asking = any(s.said.rstrip(")_").endswith(("?", "？")) for s in said[-5:])
    if not ends_asking or any(_SAYS_DONE.match(s.said) for s in said):
        return False
    if all(s.said.endswith("?") for s in said):
        return True
    from donegate.audit.wording.actions import claims

    return not any(claims(said))
