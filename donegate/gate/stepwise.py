"""Questions between claims, which record nothing: how a step stands, and whether a call may go."""

import time
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from donegate.audit import join_calls
from donegate.core.decision import Decision, RequirementResult
from donegate.core.errors import NotFound
from donegate.core.text import quote, suggest
from donegate.core.trace import Call
from donegate.gate import verdict
from donegate.gate.assessment import Assessment
from donegate.gate.documents import Claim, Document
from donegate.gate.efforts import Effort, efforts
from donegate.gate.history import History
from donegate.gate.intake import claim_data
from donegate.gate.plan import Plan, Spec
from donegate.gate.record import shown_look
from donegate.gate.sighting import Sighting
from donegate.oracles.looking import Artifact

if TYPE_CHECKING:
    from donegate.gate.engine import Engine


def _so_far(engine: "Engine", run: str, trace: Document | None) -> History:
    """The history with the calls made since the last claim, as if they were part of it."""
    plan, history = engine.neighbours.opened(run)[0], engine.store.history(run)
    data = claim_data(Claim(trace), plan, history.opened_at, engine.config)
    ongoing = history.plus("claim", time.time(), "", data)
    # It keeps the last claim's number, so that an operator's leave for one repeat still stands.
    return replace(ongoing, extra=[replace(ongoing.extra[0], seq=history.claim)])


def _with_sources(plan: Plan, names: list[str]) -> list[str]:
    """Also the requirements that these compare with, take values from or share items with."""
    found = list(names)
    for name in found:
        spec = plan.specs[name]
        more = [plan.contract.values[value].requirement for value in spec.late]
        if probe := spec.probe:
            more += probe.oracle.references(probe.block)
            scoped = {n: s.probe.scope for n, s in plan.specs.items() if s.probe}
            more += [n for n, scope in scoped.items() if scope and scope == probe.scope]
        found += [n for n in dict.fromkeys(more) if n and n not in found]
    return found


def _results(
    engine: "Engine", history: History, names: list[str]
) -> tuple[Assessment, list[RequirementResult]]:
    survey = engine.deciding.survey(history, record=False)
    needed = [n for name in names for n in survey.plan.specs[name].requirement.needs]
    passive = [n for n in needed if (p := survey.plan.specs[n].probe) and not p.acts]
    assessed = survey.assess(_with_sources(survey.plan, [*names, *passive]), history.looks)
    for look in assessed.looks.values():
        look.discard()
    return assessed, [r for r in verdict.requirement_results(assessed) if r.id in names]


def peek(engine: "Engine", run: str, requirement: str | None, trace: Document | None) -> Decision:
    specs = engine.neighbours.opened(run)[0].specs
    if requirement is not None and requirement not in specs:
        raise NotFound(f"no requirement {quote(requirement, 60)}. {suggest(requirement, specs)}")
    names = [requirement] if requirement else list(specs)
    return verdict.decide_state(*_results(engine, _so_far(engine, run, trace), names))


def guard(
    engine: "Engine", run: str, tool: str, args: dict[str, Any], trace: Document | None
) -> str | None:
    plan, history = engine.neighbours.opened(run)[0], _so_far(engine, run, trace)
    calls = [*history.trace.calls, Call(tool, args, status="succeeded")]
    joined = join_calls(calls, plan.contract)
    # An invariant that names the same tool is no reason to let a second send through.
    served = [
        s for n, s in plan.specs.items() if len(calls) - 1 in joined[n] and s.before != "holds"
    ]
    unsafe = [spec for spec in served if spec.repeat == "unsafe"]
    if not unsafe or any(spec.probe and spec.probe.acts for spec in served):
        return None
    same = [
        i
        for i, c in enumerate(calls[:-1])
        if (c.tool, c.args) == (tool, args) and c.status != "refused"
    ]
    if len(unsafe) < len(served) and not same:
        return None
    tried = efforts(plan, history)
    due = {spec.id for spec in unsafe if _is_due(spec, tried[spec.id])}
    # Even a first call gets a look: a process that died before its claim left no calls on record.
    if any(plan.specs[name].probe is None or plan.specs[name].before == "any" for name in due):
        return None
    claimed = len(replace(history, extra=[]).trace.calls)
    reasons = []
    assessed, results = _results(engine, history, [spec.id for spec in served])
    for result in results:
        spec, effort = plan.specs[result.id], tried[result.id]
        untried = not effort.facts.live and not history.decision.requirements
        if result.result == "pass":
            state = "is already done"
        elif not effort.facts.live and _landed(assessed.sightings.get(result.id), result):
            state = f"is for review: {result.reason}"
        elif result.id in due or (untried and result.result == "unknown"):
            return None
        elif result.result == "unknown" or not (result.leads_to == "repair" or result.held_by):
            state = f"is for review: {result.reason}"
        elif _mends_blindly(spec, result, effort, same, claimed):
            state = f"has had its effect: {result.reason}"
        else:
            return None
        reasons.append(f"`{result.id}` {state}")
    return f"Do not repeat `{tool}`: {'; '.join(reasons)}. Finish the rest, then claim."


def _landed(seen: Sighting | None, result: RequirementResult) -> bool:
    """A new item of ours, pending or wrong, shows a call even where the trace has none."""
    if seen is None or not seen.counted or result.leads_to != "review":
        return False
    return seen.state in ("pending", "wrong", "duplicated")


def _is_due(spec: Spec, effort: Effort) -> bool:
    """The trace shows fewer calls than the requirement needs."""
    return effort.facts.accounted and effort.facts.live < (spec.probe.demand if spec.probe else 1)


def _mends_blindly(
    spec: Spec, result: RequirementResult, effort: Effort, same: list[int], claimed: int
) -> bool:
    """Between two claims nothing counts corrections, so a wrong mail could go out without end."""
    if spec.repeat == "safe" or result.diagnosis not in ("wrong", "duplicated"):
        return False
    live = [i for i, c in zip(effort.indexes, effort.calls, strict=True) if c.status != "refused"]
    if not live or live[-1] < claimed:
        return False
    spent = len(live) - (spec.probe.demand if spec.probe else 1) >= spec.corrections
    return any(index >= claimed for index in same) or (spent and not spec.removable)


def live(engine: "Engine", run: str) -> tuple[dict[str, Any], dict[str, list[Artifact]]]:
    history = engine.store.history(run)
    survey = replace(engine.deciding.survey(history), still=True)
    plan = survey.plan
    passive = [n for n, spec in plan.specs.items() if spec.probe and not spec.probe.acts]
    assessed = survey.assess(passive, history.looks, settle=False)
    results = [r for r in verdict.requirement_results(assessed) if r.id in passive]
    pictures: dict[str, list[Artifact]] = {}
    try:
        for result in results:
            look = assessed.looks.get(result.id)
            if look and (looking := look.looking):
                look.looking = None
                made = [a for r in looking.recordings for a in r.finish(result.checks)]
                pictures[result.id] = [a for a in made if a.kind in ("screenshot", "image")]
    finally:
        for look in assessed.looks.values():
            look.discard()
    looks = {
        n: shown_look(plan, plan.specs[n], k) for n, k in assessed.looks.items() if n in passive
    }
    return {"requirements": [asdict(r) for r in results], "looks": looks}, pictures
