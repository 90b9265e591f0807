"""Plays Codex's side of a session against the installed hooks. It needs no model or key."""

import json
import subprocess
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from donegate.sandbox import Sandbox, ToolError

CONTRACT = Path(__file__).absolute().with_name("contract.yaml")
REFUND = {"order": "A-1001", "amount": 49.90}


def main(box, folder):
    install = ["hook", "install", CONTRACT, "--runtime", "codex", "--config", box.config]
    subprocess.run([sys.executable, "-m", "donegate", *install], cwd=folder, check=True)
    hooks = json.loads((folder / ".codex/hooks.json").read_text())["hooks"]
    rollout = folder / "rollout.jsonl"

    def hook(event, **fields):
        payload = {"session_id": "example", "transcript_path": str(rollout), "cwd": str(folder)}
        reply = subprocess.check_output(
            hooks[event][-1]["hooks"][0]["command"],
            shell=True,
            cwd=folder,
            input=json.dumps(payload | {"hook_event_name": event} | fields).encode(),
        )
        return json.loads(reply or "{}")

    def call(id, name, args):
        tool, now = f"mcp__office__{name}", datetime.now(UTC).isoformat()
        if denial := hook("PreToolUse", tool_name=tool, tool_input=args, tool_use_id=id):
            print(f"{name}: {denial['hookSpecificOutput']['permissionDecisionReason']}")
            return
        try:
            status, text = "completed", json.dumps(box.tools[name](**args))
        except ToolError as error:
            status, text = "failed", str(error)
        print(f"{name}: {text}")
        item = {"type": "McpToolCall", "id": id, "server": "office", "tool": name, "status": status}
        item |= {"arguments": args, "result": {"content": [{"type": "text", "text": text}]}}
        event = {"type": "item_completed", "item": item}
        with rollout.open("a") as file:
            print(json.dumps({"timestamp": now, "type": "event_msg", "payload": event}), file=file)

    def stop(answer, again):
        reply = hook("Stop", last_assistant_message=answer, stop_hook_active=again)
        print(f"Agent: {answer}\n{reply.get('reason') or reply['systemMessage']}")

    print(hook("UserPromptSubmit", prompt="Do the task.")["systemMessage"])
    box.faults.on("timeout_after_refund")
    call("exec-1", "refund", REFUND)
    call("exec-2", "refund", REFUND)
    stop("Done.", again=False)
    call("exec-3", "write_file", {"path": "refunds.txt", "text": "A-1001"})
    stop("Now the note is written too.", again=True)


if __name__ == "__main__":
    with Sandbox(settle=0) as sandbox, tempfile.TemporaryDirectory() as scratch:
        main(sandbox, Path(scratch))
