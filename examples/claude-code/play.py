"""Plays Claude Code's side of a session against the installed hooks. It needs no model or key."""

import json
import subprocess
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from donegate.sandbox import Sandbox

CONTRACT = Path(__file__).absolute().with_name("contract.yaml")
MAIL = {"to": "boss@example.com", "subject": "Q3", "body": "Attached.", "attachments": ["q3.txt"]}


def main(box, folder):
    install = ["hook", "install", CONTRACT, "--runtime", "claude-code", "--config", box.config]
    subprocess.run([sys.executable, "-m", "donegate", *install], cwd=folder, check=True)
    hooks = json.loads((folder / ".claude/settings.json").read_text())["hooks"]
    transcript = folder / "session.jsonl"

    def hook(event, **fields):
        payload = {"session_id": "example", "transcript_path": str(transcript), "cwd": str(folder)}
        reply = subprocess.check_output(
            hooks[event][-1]["hooks"][0]["command"],
            shell=True,
            cwd=folder,
            input=json.dumps(payload | {"hook_event_name": event} | fields).encode(),
        )
        return json.loads(reply or "{}")

    def record(role, block):
        now = datetime.now(UTC).isoformat()
        line = {"type": role, "timestamp": now, "message": {"role": role, "content": [block]}}
        with transcript.open("a") as file:
            print(json.dumps(line | {"sessionId": "example"}), file=file)

    def call(id, name, args):
        tool = f"mcp__office__{name}"
        record("assistant", {"type": "tool_use", "id": id, "name": tool, "input": args})
        denial = hook("PreToolUse", tool_name=tool, tool_input=args, tool_use_id=id)
        if denial:
            reason = denial["hookSpecificOutput"]["permissionDecisionReason"]
            result = f"PreToolUse:{tool} hook error: {reason}"
        else:
            result = json.dumps(box.tools[name](**args))
        print(f"{name}: {result}")
        ended = {"tool_use_id": id, "content": result, "is_error": bool(denial)}
        record("user", {"type": "tool_result"} | ended)

    def stop(answer, again):
        reply = hook("Stop", last_assistant_message=answer, stop_hook_active=again)
        print(f"Agent: {answer}\n{reply.get('reason') or reply['systemMessage']}")

    print(hook("UserPromptSubmit", prompt="Do the task.")["systemMessage"])
    call("toolu_1", "write_file", {"path": "q3.txt", "text": "Revenue grew."})
    stop("Done.", again=False)
    call("toolu_2", "send_email", MAIL)
    call("toolu_3", "send_email", MAIL)
    stop("Now the mail is sent too.", again=True)


if __name__ == "__main__":
    with Sandbox(settle=0) as sandbox, tempfile.TemporaryDirectory() as scratch:
        main(sandbox, Path(scratch))
