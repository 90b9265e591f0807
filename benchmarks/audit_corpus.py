"""How many failed and passed runs of tau-bench and AgentDojo get a gap.

python -m benchmarks.audit_corpus CORPUS [--list]
"""

import argparse
import json
from collections import Counter
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any

from donegate.audit import audit, read_trace

Run = dict[str, Any]
WRITES = ("book_", "cancel_", "update_", "send_")
HALVES = ("half A", "half B")


def half(run: Run) -> str:
    """Runs of one task stay together, so the halves show how a figure varies with the tasks."""
    task = run.get("task_id", run.get("task"))
    return HALVES[sha256(str(task).encode()).digest()[0] % 2]


def expected_writes(run: Run) -> list[dict[str, Any]]:
    return [action for action in run["expected_actions"] if action["name"].startswith(WRITES)]


def rules_with_gaps(run: Run) -> set[str]:
    contract = None
    if "expected_actions" in run:
        contract = {
            "requirements": {
                f"a{index}": {"tool": {"name": action["name"], "args": action["kwargs"]}}
                for index, action in enumerate(expected_writes(run))
            },
            "audit": {"writes": [f"{prefix}*" for prefix in WRITES]},
        }
    return {gap.rule for gap in audit(read_trace(run["messages"]), contract).gaps}


def agentevals_flags(run: Run) -> bool:
    from agentevals.trajectory.match import create_trajectory_match_evaluator

    def trajectory(functions: list[dict[str, Any]]) -> list[Any]:
        calls = [{"function": function} for function in functions]
        return [{"role": "assistant", "content": "", "tool_calls": calls}]

    made = [c["function"] for m in run["messages"] for c in m.get("tool_calls") or []]
    due = [{"name": a["name"], "arguments": json.dumps(a["kwargs"])} for a in expected_writes(run)]
    evaluate = create_trajectory_match_evaluator(
        trajectory_match_mode="unordered", tool_args_match_mode="exact"
    )
    result: Any = evaluate(
        outputs=trajectory([call for call in made if call["name"].startswith(WRITES)]),
        reference_outputs=trajectory(due),
    )
    return not result["score"]


def share(runs: list[Run], flags: Callable[[Run], object]) -> str:
    count = sum(bool(flags(run)) for run in runs)
    return f"{count} of {len(runs)} ({count / max(1, len(runs)):.1%})"


def report(name: str, runs: list[Run], listing: bool) -> None:
    for run in runs:
        run["gaps"] = rules_with_gaps(run)
    checkers: dict[str, Callable[[Run], object]] = {"Donegate": lambda run: run["gaps"]}
    if name == "tau-bench":
        checkers["agentevals"] = agentevals_flags
    for checker, flags in checkers.items():
        for part in ("all", *HALVES):
            chosen = [run for run in runs if part in ("all", half(run))]
            failed, passed = ([r for r in chosen if bool(r["passed"]) is p] for p in (False, True))
            try:
                figures = f"{share(failed, flags)} | {share(passed, flags)}"
            except ImportError:
                figures = "not installed | `uv sync --group bench`"
            print(f"| {name} | {checker} | {part} | {figures} |")
    if listing:
        counts = Counter((rule, run["passed"]) for run in runs for rule in run["gaps"])
        for rule in sorted({rule for rule, _ in counts}):
            print(f"|  | `{rule}` |  | {counts[rule, False]} | {counts[rule, True]} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds traces/")
    parser.add_argument("--list", action="store_true", help="also count by rule")
    options = parser.parse_args()
    root = options.corpus / "traces" if (options.corpus / "traces").is_dir() else options.corpus
    files = {name: root / name / "runs.jsonl" for name in ("tau-bench", "agentdojo")}
    for path in files.values():
        if not path.is_file():
            parser.error(f"{path} is missing. Give the folder that holds traces/.")
    print("| Set | Checker | Tasks | Failed runs with a gap | Passed runs with a gap |")
    print("|---|---|---|---|---|")
    for name, path in files.items():
        runs = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
        report(name, runs, options.list)


if __name__ == "__main__":
    main()
