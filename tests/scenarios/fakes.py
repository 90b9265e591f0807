"""Stand-ins for judges and models: a command, and an OpenAI-style server on loopback."""

import json
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# Says yes where the words that a question puts in quotes are in the agent's answer.
READER = """
import re
reply = {}
for name, question in request["questions"].items():
    words = re.search('"(.+?)"', question)[1]
    there = words in request["material"]["answer"]
    reply[name] = answer("yes", words) if there else answer("no")
print(json.dumps(reply))
"""

_HEAD = """
import json, sys
request = json.load(sys.stdin)
def answer(verdict, quote="", reason="because"):
    return {"reason": reason, "quote": quote, "verdict": verdict}
def everywhere(*given):
    print(json.dumps({name: answer(*given) for name in request["questions"]}))
"""


def judge_command(body):
    return [sys.executable, "-ISc", _HEAD + body]


def tool_call(name, **args):
    call = {"name": name, "arguments": json.dumps(args)}
    return {"tool_calls": [{"id": f"call_{name}", "type": "function", "function": call}]}


@contextmanager
def model_server(reply, served_by=None):
    """`reply(request)` gives text, a message or an HTTP status. Yields the URL and the requests."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append(request | {"authorization": self.headers["Authorization"]})
            given = reply(request)
            status, body = 200, {"id": "1", "object": "chat.completion", "created": 1}
            if isinstance(given, int):
                status, body = given, {"error": f"bad key {self.headers['Authorization'][7:]}"}
            else:
                message = {"content": given} if isinstance(given, str) else given
                choice = {"index": 0, "finish_reason": "stop"}
                body["choices"] = [choice | {"message": {"role": "assistant"} | message}]
                body["model"] = served_by or request["model"]
                body["usage"] = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1", requests
        finally:
            server.shutdown()
