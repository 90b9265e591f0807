"""`python -m benchmarks.faults`. It exits 1 unless the gate makes no mistake."""

import argparse
import subprocess
import sys
from importlib.util import find_spec

from benchmarks.faults.judges import Donegate
from benchmarks.faults.matrix import CASES, JUDGES, Outcome, run_matrix

_COLUMNS = (
    "Runs",
    "False accepts",
    "False repairs",
    "Blind repeats",
    "Sent to review",
    "Fault-free in review",
    "Ended done and accepted",
)


def table(heading: str, groups: dict[str, list[Outcome]]) -> str:
    rows = [[heading, *_COLUMNS], ["---"] * (len(_COLUMNS) + 1)]
    for name, runs in groups.items():
        reviewed = sum(run.reviewed for run in runs)
        correct = [run for run in runs if not run.case.faulty]
        figures = (
            len(runs),
            sum(run.false_accept for run in runs),
            sum(run.false_repair for run in runs),
            sum(run.blind_repeats for run in runs),
            f"{reviewed} ({reviewed / max(len(runs), 1):.0%})",
            f"{sum(run.reviewed for run in correct)} of {len(correct)}",
            sum(run.finished for run in runs),
        )
        rows.append([name, *map(str, figures)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.faults", description=__doc__)
    parser.add_argument("words", nargs="*", help="Only cases whose `oracle: name` has one of them.")
    parser.add_argument("-v", "--verbose", action="store_true", help="Print every gated run.")
    options = parser.parse_args()
    cases = [
        case
        for case in CASES
        if any(word in f"{case.oracle}: {case.name}" for word in options.words or [""])
    ]
    if not cases:
        parser.error("no case has these words. Try an oracle or a fault, such as `email`.")
    outcomes = []
    for outcome in run_matrix(cases):
        outcomes.append(outcome)
        if outcome.judge == Donegate.name and (options.verbose or outcome.faults):
            wrong = "".join(f"  ** {fault.upper()}" for fault in outcome.faults)
            print(f"{outcome.label}: {' -> '.join(outcome.story)}{wrong}", flush=True)
        elif outcome.judge == Donegate.name and sys.stderr.isatty():
            print(f"{outcome.label[:78]:78}", end="\r", file=sys.stderr, flush=True)
    by_judge = {judge: [run for run in outcomes if run.judge == judge] for judge in JUDGES}
    gated = by_judge[Donegate.name]
    groups: dict[str, list[Outcome]] = {}
    for run in gated:
        mode = "" if run.authoritative else ", not authoritative"
        groups.setdefault(run.case.oracle + mode, []).append(run)
    print(
        f"{'':78}\n{table('Judge', by_judge)}\n\n{table('Donegate', dict(sorted(groups.items())))}"
    )
    failed = sum(bool(run.faults) for run in gated)
    print(f"\nThe gate was wrong in {failed} of {len(gated)} runs.", flush=True)
    if not options.words and find_spec("benchmarks.audit_rules"):
        print("\nPlanted audit cases:", flush=True)
        failed += subprocess.run([sys.executable, "-m", "benchmarks.audit_rules"]).returncode != 0
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
