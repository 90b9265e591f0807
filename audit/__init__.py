"""Level 2: did the agent do all that was asked, and does its answer square with its trace?"""

from donegate.audit.auditor import Report, as_contract, audit
from donegate.audit.case import RunState
from donegate.audit.coverage import uncovered
from donegate.audit.join import join_calls
from donegate.audit.marker import outcome_marker
from donegate.audit.mentions import Mention, mentions
from donegate.audit.merge import merge_calls
from donegate.audit.readers import parse_trace, read_trace, read_traces, trace_from
from donegate.audit.rules import RULES, Rule, unknown_rule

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
