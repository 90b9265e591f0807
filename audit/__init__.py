"""Level 2: did the agent do all that was asked, and does its answer square with its trace?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from donegate.audit.auditor import Report, as_contract, audit
    from donegate.audit.case import RunState
    from donegate.audit.coverage import uncovered
    from donegate.audit.join import join_calls
    from donegate.audit.marker import outcome_marker
    from donegate.audit.mentioned import Mention, mentions
    from donegate.audit.merge import merge_calls
    from donegate.audit.readers import parse_trace, read_trace, read_traces, trace_from
    from donegate.audit.rules import RULES, Rule, unknown_rule

# Loaded on first use, so that a hook which only reads wording does not pay for pydantic.
_HOMES = {
    "Mention": "mentioned",
    "RULES": "rules",
    "Report": "auditor",
    "Rule": "rules",
    "RunState": "case",
    "as_contract": "auditor",
    "audit": "auditor",
    "join_calls": "join",
    "mentions": "mentioned",
    "merge_calls": "merge",
    "outcome_marker": "marker",
    "parse_trace": "readers",
    "read_trace": "readers",
    "read_traces": "readers",
    "trace_from": "readers",
    "uncovered": "coverage",
    "unknown_rule": "rules",
}

__all__ = [
    "RULES",
    "Mention",
    "Report",
    "Rule",
    "RunState",
    "as_contract",
    "audit",
    "join_calls",
    "mentions",
    "merge_calls",
    "outcome_marker",
    "parse_trace",
    "read_trace",
    "read_traces",
    "trace_from",
    "uncovered",
    "unknown_rule",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'donegate.audit' has no attribute {name!r}")
    return getattr(import_module(f"donegate.audit.{_HOMES[name]}"), name)
