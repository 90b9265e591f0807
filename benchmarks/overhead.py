"""What `donegate claim` and the hooks add of their own: wall time, less the server's time.

python -m benchmarks.overhead [CORPUS_FOLDER]

With a corpus, a recorded Claude Code session is the transcript. Without, one of 200 calls is made.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from donegate import Gate
from donegate.service.embedded import serve_in_background

BUDGET_MS = 150
ROUNDS = 30
RECORDED = "traces/coding-agents/claude-code-pomodoro-timer.jsonl"
CONFIG = '[targets.out]\nkind = "files"\nroot = "."\nsettle = 0\n'
CONTRACT = {"requirements": {"note": {"file": {"target": "out", "path": "note.txt"}}}}

Case = tuple[list[str], dict[str, Any], str]
"""A command, more of its payload, and what it must print."""

_PROGRAM = str(Path(sys.executable).with_name("donegate"))
_STOP = [_PROGRAM, "hook", "stop"]
_EDIT = {"tool_name": "Edit", "tool_input": {"file_path": "donegate.toml"}}
CASES: dict[str, Case] = {
    "python -c pass": ([sys.executable, "-c", "pass"], {}, ""),
    "donegate claim": ([_PROGRAM, "claim", "RUN", "--trace", "session.jsonl"], {}, "repair"),
    "donegate hook stop": (_STOP, {"last_assistant_message": "Done."}, "Not done"),
    "the same, with a question": (_STOP, {"last_assistant_message": "Which file?"}, "waiting"),
    "donegate hook pre-tool-use": ([_PROGRAM, "hook", "pre-tool-use"], _EDIT, "config"),
}


def made_transcript() -> str:
    lines = []
    for number in range(200):
        call = {"type": "tool_use", "id": f"t{number}", "name": "Read", "input": {"n": number}}
        result = {"type": "tool_result", "tool_use_id": f"t{number}", "content": "text " * 400}
        for role, block in (("assistant", call), ("user", result)):
            message = {"role": role, "content": [block]}
            lines.append(json.dumps({"type": role, "sessionId": "s", "message": message}))
    return "\n".join(lines) + "\n"


def timed(engine: Any, spent: list[float]) -> None:
    """Counts the engine's time alone: tokens and HTTP are charged to the client."""

    def counting(method: Callable[..., Any]) -> Callable[..., Any]:
        def counted(*given: Any, **named: Any) -> Any:
            start = time.perf_counter()
            try:
                return method(*given, **named)
            finally:
                spent.append(time.perf_counter() - start)

        return counted

    for part, names in ((engine.claims, ("submit", "settle")), (engine, ("about", "show"))):
        for name in names:
            setattr(part, name, counting(getattr(part, name)))


def measure(gate: Gate, case: Case, folder: Path, spent: list[float]) -> list[tuple[float, ...]]:
    """For each round: the command's own time, its processor time, and the server's, in ms."""
    command, fields, expected = case
    turn = {"session_id": "s", "transcript_path": "session.jsonl", "stop_hook_active": False}
    rounds = []
    for _ in range(ROUNDS + 1):
        run = gate.open(CONTRACT).id
        spent.clear()
        used, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        done = subprocess.run(
            [run if word == "RUN" else word for word in command],
            input=json.dumps(turn | fields),
            env=os.environ | {"DONEGATE_RUN": run},
            cwd=folder,
            capture_output=True,
            text=True,
        )
        wall, now = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
        if expected not in done.stdout:
            sys.exit(f"{command} did not do its work: {done.stdout}{done.stderr}")
        processor = now.ru_utime + now.ru_stime - used.ru_utime - used.ru_stime
        rounds.append(tuple(s * 1000 for s in (wall - sum(spent), processor, sum(spent))))
    # The first round writes the bytecode that an installed package has.
    return rounds[1:]


def main(corpus: Path | None = None) -> int:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    text, missed = (corpus / RECORDED).read_text() if corpus else made_transcript(), False
    print(f"{ROUNDS} rounds, a transcript of {len(text) // 1024} kB; medians, in ms")
    print(f"{'':28}{'own':>8}{'own p90':>10}{'processor':>11}{'server':>8}")
    with tempfile.TemporaryDirectory() as scratch:
        folder, spent = Path(scratch), list[float]()
        (folder / "donegate.toml").write_text(CONFIG)
        (folder / "session.jsonl").write_text(text)
        with Gate(folder / "donegate.toml") as gate, serve_in_background(gate) as serving:
            timed(serving.engine, spent)
            os.environ.update(DONEGATE_URL=serving.url, DONEGATE_TOKEN=serving.token())
            os.environ["TMPDIR"] = scratch
            for name, case in CASES.items():
                rounds = measure(gate, case, folder, spent)
                own, processor, server = map(statistics.median, zip(*rounds, strict=True))
                slow = statistics.quantiles([one[0] for one in rounds], n=10)[-1]
                over = f"  over {BUDGET_MS} ms" if own >= BUDGET_MS else ""
                print(f"{name:28}{own:8.0f}{slow:10.0f}{processor:11.0f}{server:8.0f}{over}")
                missed |= bool(over)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]) if sys.argv[1:] else None))
