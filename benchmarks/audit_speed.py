"""How long it takes to read and audit a long trace, and how that grows with its length.

python -m benchmarks.audit_speed
"""

import json
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from donegate.audit import audit, merge_calls, parse_trace

SIZES = (1_000, 10_000, 40_000)
REQUIREMENTS = 10
CONTRACT = {
    "task": "Mail each report to its owner, and the summary to lead@example.com as summary.pdf.",
    "requirements": {
        f"mail{n}": {"tool": {"name": "send_email", "args": {"to": f"owner{n * 5}@example.com"}}}
        for n in range(REQUIREMENTS)
    },
    "audit": {
        "writes": ["send_*", "update_*"],
        "forbidden": ["drop_*"],
        "order": ["mail0", "mail1"],
    },
}


def transcript(calls: int) -> str:
    """OpenAI chat messages. No two calls are alike; a fifth send, and one in fifty fails."""
    messages: list[dict[str, Any]] = [{"role": "user", "content": CONTRACT["task"]}]
    for n in range(calls):
        tool, args = "get_report", {"id": f"report-{n}", "fields": ["title", "owner"]}
        if n % 5 == 0:
            tool, args = "send_email", {"to": f"owner{n}@example.com", "subject": f"Report {n}"}
        result = json.dumps({"id": n, "status": "ok", "title": f"Report {n}", "error": None})
        function = {"name": tool, "arguments": json.dumps(args)}
        messages += [
            {"role": "assistant", "tool_calls": [{"id": f"c{n}", "function": function}]},
            {
                "role": "tool",
                "tool_call_id": f"c{n}",
                "content": "Error: the report was not found" if n % 50 == 49 else result,
            },
        ]
    answer = "I sent every report, and summary.pdf to lead@example.com."
    return json.dumps([*messages, {"role": "assistant", "content": answer}])


def best(work: Callable[[], object]) -> float:
    """CPU seconds, the least of three, so that other work on the machine does not count."""
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    print("| Calls | Read | Audit | Both | Per call | Merge with itself |")
    print("|---|---|---|---|---|---|")
    for size in SIZES:
        text = transcript(size)
        trace = parse_trace(text)
        read, checked = best(partial(parse_trace, text)), best(partial(audit, trace, CONTRACT))
        merged = best(partial(merge_calls, trace.calls, trace.calls))
        both = read + checked
        print(
            f"| {size:,} | {read:.2f} s | {checked:.2f} s | {both:.2f} s "
            f"| {both / size * 1e6:.0f} µs | {merged:.2f} s |"
        )


if __name__ == "__main__":
    main()
