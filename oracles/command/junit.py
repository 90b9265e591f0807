"""JUnit XML, read by its test cases: the totals that it states are often wrong."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Literal
from xml.etree.ElementTree import Element

from defusedxml import ElementTree

State = Literal["passed", "skipped", "failed", "broken"]
"""`broken` is no test, but a file of them that did not load."""

_WORST_LAST: tuple[State, ...] = ("passed", "skipped", "failed", "broken")
_DID_NOT_LOAD = re.compile(r"collection failure|\[(build|setup) failed\]|failed to run")


def read_cases(reports: Iterable[bytes]) -> dict[str, State]:
    """Each test's state by `class::name`. ValueError says why a report cannot be read."""
    found: dict[str, State] = {}
    for report in reports:
        try:
            root = ElementTree.fromstring(report)
        except (ElementTree.ParseError, ValueError, LookupError) as error:
            raise ValueError(f"it is not XML that can be read ({type(error).__name__})") from None
        if root.tag not in ("testsuites", "testsuite"):
            raise ValueError("it is not JUnit XML")
        for case in root.iter("testcase"):
            name = "::".join(filter(None, (case.get("classname"), case.get("name"))))
            # A test that passed and then failed in its teardown is listed twice.
            found[name] = max(found.get(name, "passed"), _state(case), key=_WORST_LAST.index)
        for suite in root.iter("testsuite"):
            stated = any(suite.get(key, "0") not in ("0", "") for key in ("errors", "failures"))
            if stated and suite.find(".//error") is None and suite.find(".//failure") is None:
                found[suite.get("name") or "the suite"] = "broken"
    return found


def _state(case: Element) -> State:
    for fault in (*case.findall("error"), *case.findall("failure")):
        said = f"{fault.get('message')} {case.get('name')}"
        return "broken" if _DID_NOT_LOAD.search(said) else "failed"
    idle = case.get("status") in ("notrun", "skipped", "disabled")
    return "skipped" if idle or case.find("skipped") is not None else "passed"


def _dotted(name: str) -> str:
    return re.sub(r"\.py(?=::|$)", "", name).replace("::", ".").replace("/", ".")


def is_named(test: str, patterns: Iterable[str]) -> bool:
    """Whether a name, a pytest node id or a glob covers the test, whatever its parameters."""
    forms = {_dotted(test), _dotted(test.partition("[")[0])}
    globs = [_dotted(pattern).replace("[", "[[]") for pattern in patterns]
    return any(fnmatchcase(f".{form}.", f"*.{glob}.*") for form in forms for glob in globs)
