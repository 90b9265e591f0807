"""A scripted model on loopback, which speaks Anthropic's Messages and OpenAI's Responses."""

import itertools
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_ids = itertools.count(1)


def _anthropic(step):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{next(_ids)}", "type": "message", "role": "assistant", "content": []}
    if isinstance(step, str):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}
    else:
        block = {"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": step[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step[1])}
    reason = "end_turn" if isinstance(step, str) else "tool_use"
    return [
        {"type": "message_start", "message": message | {"model": "scripted", "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def _responses(step):
    number = next(_ids)
    if isinstance(step, str):
        content = [{"type": "output_text", "text": step}]
        item = {"type": "message", "role": "assistant", "id": f"msg_{number}", "content": content}
    else:
        namespace, _, name = step[0].rpartition("/")
        item = {"call_id": f"call_{number}", "name": name}
        item |= {"namespace": namespace} if namespace else {}
        if isinstance(step[1], str):
            item |= {"type": "custom_tool_call", "input": step[1]}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(step[1])}
    return [
        {"type": "response.created", "response": {"id": f"resp_{number}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{number}"}},
    ]


@contextmanager
def scripted_model(next_step):
    """`next_step(request)` gives an answer's text, or a call as (tool, arguments)."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            route = self.path.partition("?")[0].rpartition("/")[2]
            if route not in ("messages", "responses"):
                return self.send_error(404)
            # A request with no tools is the runtime's own, as for a title.
            step = (
                next_step(request) if request.get("tools") or route == "responses" else "Untitled"
            )
            events = (_anthropic if route == "messages" else _responses)(step)
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in events:
                self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
            return None

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
