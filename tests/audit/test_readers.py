"""Each format, written out by hand, and the ways in which a call could be lost or mispaired."""

import json

import pytest

from donegate import TraceError
from donegate.audit import audit, merge_calls, parse_trace, read_trace
from tests.audit.traces import shape

ARGS = {"to": "boss@example.com"}
DENIED = "Error: permission denied"


def user(content):
    return {"role": "user", "content": content}


def says(content):
    return {"role": "assistant", "content": content}


def asks(*calls):
    made = [{"id": id, "function": {"name": n, "arguments": json.dumps(a)}} for id, n, a in calls]
    return says(None) | {"tool_calls": made}


def gives(id, content, **more):
    return {"role": "tool", "tool_call_id": id, "content": content} | more


def use(id, name, args):
    return {"type": "tool_use", "id": id, "name": name, "input": args}


def used(id, content, **more):
    return {"type": "tool_result", "tool_use_id": id, "content": content} | more


def line(kind, content, **more):
    return {"type": kind, "sessionId": "s", "message": {"role": kind, "content": content}} | more


def span(name, start, attributes, **more):
    pairs = [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()]
    times = {"startTimeUnixNano": f"180000000{start}000000000"}
    return {"name": name, "spanId": f"s{start}", "attributes": pairs} | times | more


def otlp(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


def parts(role, text):
    return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])


def genai(start, tool, args, **more):
    attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool}
    given = {} if args is None else {"gen_ai.tool.call.arguments": json.dumps(args)}
    return span(f"execute_tool {tool}", start, attributes | given, **more)


def inference(start, tool, args, **more):
    attributes = {"openinference.span.kind": "TOOL", "tool.name": tool}
    return span(tool, start, attributes | {"input.value": json.dumps(args)}, **more)


FAILED = {"code": 2, "message": "permission denied"}
RESPONSES = [
    user("Mail it."),
    {"type": "reasoning", "summary": []},
    {"type": "function_call", "call_id": "a", "name": "send", "arguments": json.dumps(ARGS)},
    {"type": "function_call", "call_id": "b", "name": "save", "arguments": "{}"},
    {"type": "function_call_output", "call_id": "b", "output": DENIED},
    {"type": "function_call_output", "call_id": "a", "output": "queued"},
    {"type": "message"} | says([{"type": "output_text", "text": "Sent."}]),
]
CLAUDE_CODE = [
    {"type": "file-history-snapshot"},
    line("user", "<command-name>/clear</command-name>"),
    line("user", "Mail it."),
    line("assistant", [use("a", "send", ARGS)], uuid="1"),
    line("assistant", [use("b", "save", {})], uuid="2", parentUuid="1"),
    line("user", [used("b", "permission denied", is_error=True)], parentUuid="2"),
    line("user", [used("a", "queued")], parentUuid="1"),
    line("assistant", [{"type": "text", "text": "Sent."}]),
]
CHAT = [
    {"role": "system", "content": "Be brief."},
    user("Mail it."),
    asks(("a", "send", ARGS), ("b", "save", {})),
    gives("b", DENIED),
    gives("a", "queued"),
    says("Sent."),
]
# One run in each format: two parallel calls, whose results come back in the other order.
RUNS = {
    "openai_chat": CHAT,
    "openai_chat in a request": {"model": "m", "messages": CHAT},
    "openai_responses": RESPONSES,
    "anthropic": [
        user("Mail it."),
        says([{"type": "text", "text": "On it."}, use("a", "send", ARGS), use("b", "save", {})]),
        user([used("b", "permission denied", is_error=True), used("a", "queued")]),
        says([{"type": "thinking", "thinking": "I failed."}, {"type": "text", "text": "Sent."}]),
    ],
    "claude_code": CLAUDE_CODE,
    "claude_code streamed": [
        {"type": "system", "subtype": "init", "session_id": "s"},
        *CLAUDE_CODE[2:-1],
        {"type": "result", "session_id": "s", "result": "Sent."},
    ],
    "claude_code resumed": CLAUDE_CODE[:-1] + CLAUDE_CODE[3:],
    "codex": [
        {"type": "session_meta", "payload": {"id": "s"}},
        *(
            {"type": "response_item", "payload": item}
            for item in [user("<environment_context>…</environment_context>"), *RESPONSES]
        ),
    ],
    "opentelemetry GenAI": otlp(
        genai(3, "save", {}, status=FAILED),
        genai(2, "send", ARGS),
        span("chat", 1, {"gen_ai.input.messages": parts("user", "Mail it.")}),
        span("chat", 4, {"gen_ai.output.messages": parts("assistant", "Sent.")}),
    ),
    "opentelemetry OpenInference": otlp(
        inference(2, "send", ARGS),
        inference(3, "save", {}, status=FAILED),
        span(
            "llm",
            4,
            {
                "llm.input_messages.0.message.role": "user",
                "llm.input_messages.0.message.content": "Mail it.",
                "llm.output_messages.0.message.content": "Sent.",
            },
        ),
    ),
    "native": {
        "task": "Mail it.",
        "answer": "Sent.",
        "calls": [
            {"tool": "send", "args": ARGS, "result": "queued", "error": None},
            {"tool": "save", "args": {}, "error": DENIED},
        ],
    },
}


def jsonl(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


@pytest.mark.parametrize("name", RUNS)
def test_every_format_gives_the_same_run(name):
    data = RUNS[name]
    forms = [data, json.dumps(data, indent=1), *([jsonl(data)] if isinstance(data, list) else [])]
    for trace in map(read_trace, forms):
        assert (trace.format, trace.task, trace.answer) == (name.split()[0], "Mail it.", "Sent.")
        assert shape(trace) == [("send", ARGS, "succeeded"), ("save", {}, "refused")]


@pytest.mark.parametrize("id", ["same", "", None])
def test_repeated_or_missing_ids_pair_in_order(id):
    first = [
        asks((id, "send", {"n": 1}), (id, "send", {"n": 2})),
        gives(id, DENIED),
        gives(id, "2"),
    ]
    trace = read_trace([*first, asks((id, "send", {"n": 3})), gives(id, "3")])
    assert [call.result for call in trace.calls] == [DENIED, "2", "3"]


def test_with_equal_ids_the_tools_name_decides():
    answers = [gives("x", DENIED, name="save"), gives("x", "queued", name="send")]
    trace = read_trace([asks(("x", "send", {}), ("x", "save", {})), *answers])
    assert [call.status for call in trace.calls] == ["succeeded", "refused"]


def test_a_call_left_open_does_not_take_a_later_calls_result():
    trace = read_trace([asks(("x", "send", {})), asks(("x", "send", {})), gives("x", "queued")])
    assert [call.status for call in trace.calls] == ["unsettled", "succeeded"]


def test_a_result_whose_call_was_trimmed_away_still_counts():
    (call,) = read_trace([gives("x", "queued", name="send"), says("Sent.")]).calls
    assert (call.tool, call.status, call.args_known) == ("send", "succeeded", False)


def test_what_was_said_before_the_last_call_is_no_answer():
    assert read_trace([says("I will send it."), asks(("a", "send", {}))]).answer == ""


def test_a_half_written_last_line_is_tolerated_wherever_it_is_cut():
    last = jsonl([line("assistant", "Отправлено.")]).encode()
    for cut in range(1, len(last) - 1):
        assert len(parse_trace(jsonl(CLAUDE_CODE).encode() + last[:cut]).calls) == 2


def test_a_broken_line_in_the_middle_is_an_error():
    with pytest.raises(TraceError, match=r"run\.jsonl:\d: this is not JSON"):
        parse_trace(jsonl(CHAT[:2]) + '{"role": "assis\n' + jsonl(CHAT[2:]), "run.jsonl")


def test_a_last_line_that_is_whole_and_wrong_is_an_error():
    with pytest.raises(TraceError, match="trace:3"):
        parse_trace(jsonl(CHAT[:2]) + '{"tool": "send",}\n')


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(encoding, tmp_path):
    path = tmp_path / "run.jsonl"
    path.write_bytes(jsonl(CHAT).replace("\n", "\r\n").encode(encoding))
    assert read_trace(path) == read_trace(CHAT)


def test_a_subagents_calls_are_the_runs_but_its_answer_is_not(tmp_path):
    (tmp_path / "s/subagents").mkdir(parents=True)
    theirs = [[use("c", "publish", {})], "Published."]
    side = jsonl(line("assistant", content, isSidechain=True) for content in theirs)
    (tmp_path / "s/subagents/agent-1.jsonl").write_text(side)
    (tmp_path / "s.jsonl").write_text(jsonl(CLAUDE_CODE))
    for trace in read_trace(tmp_path / "s.jsonl"), parse_trace(jsonl(CLAUDE_CODE) + side):
        assert ([c.tool for c in trace.calls], trace.answer) == (
            ["send", "save", "publish"],
            "Sent.",
        )


def test_the_events_of_codex_exec():
    command = {"id": "1", "type": "command_execution", "command": "make"}
    trace = read_trace(
        [
            {"type": "thread.started"},
            {"type": "item.started", "item": command},
            {"type": "item.completed", "item": command | {"status": "failed"}},
            {"type": "item.completed", "item": {"type": "agent_message", "text": "Built."}},
        ]
    )
    assert (shape(trace), trace.answer) == ([("shell", {"command": "make"}, "unsettled")], "Built.")


def test_a_call_from_a_script_in_codexs_code_mode():
    item = {"type": "McpToolCall", "id": "1", "server": "mail", "tool": "send", "arguments": ARGS}
    for status, read in (("completed", "succeeded"), ("failed", "unsettled")):
        event = {"type": "item_completed", "item": item | {"status": status}}
        trace = read_trace([{"type": "event_msg", "payload": event}])
        assert shape(trace) == [("mcp__mail__send", ARGS, read)]


def test_spans_without_content_prove_no_arguments_and_raise_no_gap():
    trace = read_trace(otlp(genai(1, "send", None), genai(1, "send", None)))
    assert [(call.status, call.args_known) for call in trace.calls] == [("succeeded", False)]
    report = audit(trace, {"requirements": {"mail": {"tool": {"name": "send", "args": ARGS}}}})
    assert (report.gaps, report.notes[0].rule) == ([], "unchecked_arguments")


@pytest.mark.parametrize(
    "attributes",
    [
        {"ai.toolCall.name": "send", "ai.toolCall.args": json.dumps(ARGS)},
        {"traceloop.span.kind": "tool", "traceloop.entity.input": json.dumps(ARGS)},
    ],
)
def test_other_tool_spans_beside_genai_ones_are_not_lost(attributes):
    trace = read_trace(
        otlp(span("chat", 1, {"gen_ai.system": "x"}), span("send.tool", 2, attributes))
    )
    assert shape(trace) == [("send", ARGS, "succeeded")]


@pytest.mark.parametrize(
    "data",
    [
        {},
        None,
        7,
        ["hello"],
        [{}],
        {"name": "my-package", "version": "1.0"},
        {"steps": [{"action": "send"}]},
        {"output": [], "model": "m"},
        {"resourceSpans": []},
        {"calls": "send"},
        {"calls": [{"args": {}}]},
        {"calls": [{"tool": "send", "eror": "boom", "result": "?"}]},
        {"cals": [{"tool": "send"}], "answer": "Sent."},
        [{"role": "model", "parts": [{"functionCall": {"name": "send"}}]}],
        [says([{"toolUse": {"name": "send"}}])],
        [says([{"type": "tool-call", "toolName": "send"}])],
        [says("Sent.") | {"function_calls": [{"name": "send"}]}],
        [{"type": "init", "session_id": "s"}, {"type": "tool_use", "session_id": "s"}],
        [{"type": "start", "session_id": "s"}, {"type": "action", "session_id": "s"}],
        [{"type": "response_item", "payload": {"type": "tool_invocation"}}],
        {"type": "result", "subtype": "success", "session_id": "s", "result": "Sent."},
        [gives("a", "queued"), says("Sent.")],
        otlp(span("GET /", 1, {"http.method": "GET"})),
        otlp(span("chat", 1, {"gen_ai.response.finish_reasons": "tool_calls"})),
    ],
    ids=lambda data: str(data)[:60],
)
def test_an_unknown_format_is_an_error_and_never_an_empty_trace(data):
    with pytest.raises(TraceError):
        parse_trace(json.dumps(data))


@pytest.mark.parametrize("text", ["", "Sent.", json.dumps(CHAT)[:-30], "[" * 100_000], ids=len)
def test_text_that_is_no_whole_json_is_an_error(text):
    with pytest.raises(TraceError, match="trace:1"):
        parse_trace(text)


def test_whatever_is_read_can_be_stored_as_json():
    call = {"function": {"name": "send", "arguments": '{"a": NaN, "b": "\\ud800", "c": 1e999}'}}
    (read,) = read_trace([says(None) | {"tool_calls": [call]}]).calls
    assert json.dumps(read.args, allow_nan=False, ensure_ascii=False).encode()


def test_calls_count_once_over_claims():
    def calls(*records):
        return read_trace(list(records)).calls

    first, second = asks(("a", "send", ARGS)), asks(("b", "send", ARGS))
    whole = calls(first, gives("a", "queued"), second, gives("b", "queued"))
    assert merge_calls(calls(first), whole) == whole
    assert merge_calls(whole[:1], whole[1:]) == merge_calls(whole, whole) == whole


def test_calls_beside_the_messages_are_not_passed_over():
    messages = [{"role": "user", "content": "Mail it."}]
    with pytest.raises(TraceError, match="tool_calls"):
        read_trace({"messages": messages, "tool_calls": [{"name": "send_email"}]})
