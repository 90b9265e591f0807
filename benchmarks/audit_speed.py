"""How long it takes to read and audit a long trace, and how that grows with its length.

python -m benchmarks.audit_speed
"""

import json
import time
from collections.abc import Callable
from typing import Any

from donegate.audit import audit, parse_trace

SIZES = (10_000, 40_000)
TASK = "Mail each report to its owner, and the summary to lead@example.com as summary.pdf."
ANSWER = "I sent every report, and summary.pdf to lead@example.com."
CONTRACT = {
    "task": TASK,
    "requirements": {
        f"mail{n}": {"tool": {"name": "send_email", "args": {"to": f"owner{n * 5}@example.com"}}}
        for n in range(10)
    },
    "audit": {
        "writes": ["send_*", "update_*"],
        "forbidden": ["drop_*"],
        "order": ["mail0", "mail1"],
    },
}


def transcript(
    calls: int,
    sends: int = 5,
    fails: int = 50,
    one_id: bool = False,
    parallel: bool = False,
    alike: bool = False,
    answer: str = ANSWER,
) -> str:
    """OpenAI chat messages. One call in `sends` is a send, and one in `fails` fails."""
    asked, results = [], []
    for index in range(calls):
        n, id = 0 if alike else index, "c" if one_id else f"c{index}"
        tool, args = "get_report", {"id": f"report-{n}", "fields": ["title", "owner"]}
        if n % sends == 0:
            tool, args = "send_email", {"to": f"owner{n}@example.com", "subject": f"Report {n}"}
        result = json.dumps({"id": n, "status": "ok", "title": f"Report {n}", "error": None})
        if n % fails == fails - 1:
            result = f"Error: report {n} was not found"
        asked.append({"id": id, "function": {"name": tool, "arguments": json.dumps(args)}})
        results.append({"role": "tool", "tool_call_id": id, "content": result})
    messages: list[dict[str, Any]] = [{"role": "user", "content": TASK}]
    if parallel:
        messages += [{"role": "assistant", "tool_calls": asked}, *reversed(results)]
    else:
        for call, outcome in zip(asked, results, strict=True):
            messages += [{"role": "assistant", "tool_calls": [call]}, outcome]
    return json.dumps([*messages, {"role": "assistant", "content": answer}])


def long_answer(lines: int) -> str:
    return "\n".join(f"I sent report-{n}.pdf to owner{n}@example.com." for n in range(lines))


SHAPES: dict[str, Callable[[int], str]] = {
    "A fifth send, one in fifty fails": transcript,
    "All ids equal": lambda n: transcript(n, one_id=True),
    "One parallel batch, all ids equal": lambda n: transcript(n, one_id=True, parallel=True),
    "All errors": lambda n: transcript(n, fails=1),
    "The same send every time": lambda n: transcript(n, alike=True),
    "All sends, each to another address": lambda n: transcript(n, sends=1),
    "Ten calls, an answer of that many lines": lambda n: transcript(10, answer=long_answer(n)),
    "Ten calls, an answer of one such line": lambda n: transcript(10, answer="i 'a.b-1 " * 5 * n),
}


def seconds(text: str, tries: int) -> float:
    """CPU time, the least of several, so that other work on the machine counts for little."""
    times = []
    for _ in range(tries):
        start = time.process_time()
        audit(parse_trace(text), CONTRACT)
        times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    small, large = SIZES
    print(f"| Read and audit | {small:,} calls | {large:,} calls | Growth per call |")
    print("|---|---|---|---|")
    for name, make in SHAPES.items():
        short, long = seconds(make(small), 3), seconds(make(large), 1)
        growth = (long / large) / (short / small)
        print(f"| {name} | {short:.2f} s | {long:.2f} s | {growth:.1f} times |", flush=True)


if __name__ == "__main__":
    main()
