"""Sessions that write transcripts and payloads as Claude Code 2.1 and Codex 0.177 do."""

import itertools
import json
from datetime import UTC, datetime

from donegate.integrations.hooks.project import Options
from donegate.integrations.hooks.protocol import EVENTS
from donegate.integrations.hooks.respond import respond
from donegate.sandbox import ToolError

MAIL = {"to": "boss@example.com", "subject": "Q3 report", "body": "Here it is."}
_numbers = itertools.count(1)


def denial(reply):
    return reply.get("hookSpecificOutput", {}).get("permissionDecisionReason")


def told(reply):
    return reply.get("hookSpecificOutput", {}).get("additionalContext", "")


class Session:
    def __init__(self, folder, options, box=None, parent=None):
        self.folder, self.options, self.box, self.parent = folder, options, box, parent
        self.id = parent.id if parent else f"session-{next(_numbers)}"
        self.blocked = False
        self.begin()

    def payload(self, event, **fields):
        common = {"session_id": self.id, "transcript_path": str(self.transcript)}
        common |= {"cwd": str(self.folder), "permission_mode": "default"}
        common |= {"agent_id": "a1", "agent_type": "default"} if self.parent else {}
        return common | {"hook_event_name": EVENTS[event]} | fields

    def hook(self, event, **fields):
        return respond(event, json.dumps(self.payload(event, **fields)).encode(), self.options)

    def append(self, record):
        now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        self.file.parent.mkdir(parents=True, exist_ok=True)
        with self.file.open("a") as file:
            print(json.dumps({"timestamp": now} | record), file=file)

    def prompt(self, text="Do the task."):
        reply = self.hook("user-prompt-submit", prompt=text)
        self.say("user", text)
        self.blocked = False
        return reply

    def stop(self, answer="Done.", **fields):
        self.say("assistant", answer)
        given = {"stop_hook_active": self.blocked, "last_assistant_message": answer}
        reply = self.hook("stop", **given | fields)
        self.blocked = reply.get("decision") == "block"
        return reply

    def ask(self, tool, **args):
        """Why the call is denied, or None."""
        id = f"call_{next(_numbers)}"
        return denial(self.hook("pre-tool-use", tool_name=tool, tool_input=args, tool_use_id=id))

    def call(self, name, hooked=True, **args):
        """One of the sandbox's tools, as an MCP server's. Gives the denial, if there is one."""
        id, tool = f"call_{next(_numbers)}", f"mcp__office__{name}"
        self.starts(id, name, args)
        asked = {"tool_name": tool, "tool_input": args, "tool_use_id": id}
        if reason := hooked and denial(self.hook("pre-tool-use", **asked)):
            self.denied(id, tool, reason)
            return reason
        try:
            self.ends(id, name, args, json.dumps(self.box.tools[name](**args)), False)
        except ToolError as error:
            self.ends(id, name, args, str(error), True)
        return None

    def write(self, path, text, hooked=True):
        """An edit with the runtime's own tool."""
        id, (tool, args) = f"call_{next(_numbers)}", self.edit_call(path, text)
        if reason := hooked and self.ask(tool, **args):
            return reason
        (self.folder / path).write_text(text)
        self.wrote(id, args)
        return None

    def subagent(self):
        return type(self)(self.folder, self.options, self.box, parent=self)


class ClaudeCode(Session):
    def begin(self):
        self.transcript = self.file = self.folder / "home" / f"{self.id}.jsonl"
        if self.parent:
            self.file = self.transcript.with_suffix("") / "subagents" / "agent-a1.jsonl"

    def say(self, role, content):
        line = {"isSidechain": bool(self.parent), "type": role, "sessionId": self.id}
        message = {"role": role, "content": content}
        self.append(line | {"message": message, "uuid": f"u{next(_numbers)}"})
        self.append({"type": "last-prompt", "sessionId": self.id})

    def starts(self, id, name, args, server="mcp__office__"):
        self.say(
            "assistant", [{"type": "tool_use", "id": id, "name": server + name, "input": args}]
        )

    def ends(self, id, name, args, text, failed):
        block = {"type": "tool_result", "tool_use_id": id, "content": text, "is_error": failed}
        self.say("user", [block])

    def denied(self, id, tool, reason):
        self.ends(id, tool, {}, f"PreToolUse:{tool} hook error: {reason}", True)

    def edit_call(self, path, text):
        return "Write", {"file_path": str(self.folder / path), "content": text}

    def wrote(self, id, args):
        self.starts(id, "Write", args, server="")
        self.ends(id, "Write", args, "File created successfully", False)


class Codex(Session):
    """In code mode: a script makes the calls, and each shows only once it has ended."""

    def begin(self):
        thread = f"thread-{next(_numbers)}" if self.parent else self.id
        day = self.folder / "home/sessions/2027/01" / ("13" if self.parent else "12")
        self.transcript = self.file = day / f"rollout-{thread}.jsonl"
        meta = {"id": thread, "session_id": self.id}
        self.append({"type": "session_meta", "payload": meta})
        self.append({"type": "world_state", "payload": {}})
        if self.parent:
            self.parent.item(
                type="function_call", name="spawn_agent", call_id=thread, arguments="{}"
            )
            self.parent.item(type="function_call_output", call_id=thread, output="started")

    def item(self, **payload):
        self.append({"type": "response_item", "payload": payload})

    def completed(self, **item):
        self.append({"type": "event_msg", "payload": {"type": "item_completed", "item": item}})

    def say(self, role, text):
        self.item(type="message", role=role, content=[{"type": "output_text", "text": text}])

    def starts(self, id, name, args):
        self.item(type="custom_tool_call", name="exec", call_id=f"{id}s", input="await tools…")

    def ends(self, id, name, args, text, failed):
        result = {"content": [{"type": "text", "text": text}], "isError": failed}
        named = {"id": id, "server": "office", "tool": name, "arguments": args}
        status = "failed" if failed else "completed"
        self.completed(type="McpToolCall", **named, status=status, result=result)
        self.item(type="custom_tool_call_output", call_id=f"{id}s", output="Script completed")

    def denied(self, id, tool, reason):
        self.item(type="custom_tool_call_output", call_id=f"{id}s", output="Script completed")

    def edit_call(self, path, text):
        patch = f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch"
        return "apply_patch", {"command": patch}

    def wrote(self, id, args):
        self.completed(type="FileChange", id=id, changes={}, status="completed", stdout="Success.")


class CodexDirect(Codex):
    """With each tool called by the model itself."""

    def starts(self, id, name, args):
        named = {"name": name, "namespace": "mcp__office", "arguments": json.dumps(args)}
        self.item(type="function_call", call_id=id, **named)

    def ends(self, id, name, args, text, failed):
        super().ends(id, name, args, text, failed)
        self.item(type="function_call_output", call_id=id, output=f"Wall time: 1\nOutput:\n{text}")

    def denied(self, id, tool, reason):
        output = f"Tool call blocked by PreToolUse hook: {reason}. Tool: {tool}"
        self.item(type="function_call_output", call_id=id, output=output)


def gated(runtime, folder, contract, box=None, **options):
    """A session in a project whose hooks gate by this contract."""
    (folder / "contract.yaml").write_text(json.dumps(contract))
    return runtime(
        folder, Options(folder / "contract.yaml", folder / "donegate.toml", **options), box
    )
