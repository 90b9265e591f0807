"""What `donegate claim` and the hooks add of their own: wall time, less the server's time.

python -m benchmarks.overhead [CORPUS_FOLDER]

With a corpus, a recorded Claude Code session is the transcript. Without, one of 200 calls is made.
"""

import json
import os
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
    """Counts the gate's deciding alone, so HTTP on both sides is charged to the client."""

    def counting(method: Callable[..., Any]) -> Callable[..., Any]:
        def counted(*given: Any, **named: Any) -> Any:
            start = time.perf_counter()
            try:
                return method(*given, **named)
            finally:
                spent.append(time.perf_counter() - start)

        return counted

    for name in ("submit", "settle"):
        setattr(engine.claims, name, counting(getattr(engine.claims, name)))


def main(corpus: Path | None = None) -> int:
    missed = False
    script = Path(sys.executable).with_name("donegate")
    program = [str(script)] if script.exists() else [sys.executable, "-m", "donegate"]
    with tempfile.TemporaryDirectory() as scratch:
        folder, spent = Path(scratch), list[float]()
        (folder / "donegate.toml").write_text(CONFIG)
        transcript = folder / "session.jsonl"
        recorded = corpus and (corpus / RECORDED).is_file()
        transcript.write_text(
            (corpus / RECORDED).read_text() if corpus and recorded else made_transcript()
        )
        turn = {"session_id": "s", "transcript_path": str(transcript), "stop_hook_active": False}
        edit = {"tool_name": "Edit", "tool_input": {"file_path": "donegate.toml"}}
        cases: dict[str, tuple[list[str], dict[str, Any], str]] = {
            "python -c pass": ([sys.executable, "-c", "pass"], {}, ""),
            "donegate claim": (
                [*program, "claim", "RUN", "--trace", str(transcript)],
                {},
                "repair",
            ),
            "donegate hook stop": (
                [*program, "hook", "stop"],
                {"last_assistant_message": "Done."},
                "Not done",
            ),
            "the same, with a question": (
                [*program, "hook", "stop"],
                {"last_assistant_message": "Which file?"},
                "waiting",
            ),
            "donegate hook pre-tool-use": ([*program, "hook", "pre-tool-use"], edit, "config"),
        }
        print(f"{ROUNDS} rounds, a transcript of {transcript.stat().st_size // 1024} kB")
        print(f"{'':28}{'median':>10}{'p90':>10}{'server':>10}")
        with Gate(folder / "donegate.toml") as gate, serve_in_background(gate) as serving:
            timed(serving.engine, spent)
            env = {
                "DONEGATE_URL": serving.url,
                "DONEGATE_TOKEN": serving.token(),
                "TMPDIR": scratch,
            }
            for name, (command, fields, expected) in cases.items():
                own, served = [], []
                for _ in range(ROUNDS):
                    run = gate.open(CONTRACT).id
                    spent.clear()
                    start = time.perf_counter()
                    done = subprocess.run(
                        [run if word == "RUN" else word for word in command],
                        input=json.dumps(turn | fields),
                        env=os.environ | env | {"DONEGATE_RUN": run},
                        cwd=folder,
                        capture_output=True,
                        text=True,
                    )
                    own.append((time.perf_counter() - start - sum(spent)) * 1000)
                    served.append(sum(spent) * 1000)
                    if expected not in done.stdout:
                        sys.exit(f"{name} did not do its work: {done.stdout}{done.stderr}")
                median, slow = statistics.median(own), statistics.quantiles(own, n=10)[-1]
                figures = "".join(
                    f"{ms:7.0f} ms" for ms in (median, slow, statistics.median(served))
                )
                print(f"{name:28}{figures}{'  over the budget' if median > BUDGET_MS else ''}")
                missed |= median > BUDGET_MS
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]) if sys.argv[1:] else None))
