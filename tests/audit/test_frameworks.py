"""Traces made by the frameworks themselves, as objects and as they save them."""

import json

import pytest

from donegate.audit import read_trace
from tests.audit.traces import shape

ARGS = {"to": "boss@example.com"}


def test_pydantic_ai():
    from pydantic_ai import Agent, ModelRetry
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    turns = iter(
        [
            [ToolCallPart("send", {"too": "x"}), ToolCallPart("save", "{}")],
            [ToolCallPart("send", ARGS), ToolCallPart("log", {})],
            [TextPart("Sent.")],
        ]
    )

    async def model(messages, info):
        return ModelResponse(parts=next(turns))

    def send(to: str) -> str:
        return "queued"

    def save() -> str:
        raise ModelRetry("the disk did not answer")

    def log() -> None:
        return None

    result = Agent(FunctionModel(model), tools=[send, save, log]).run_sync("Mail it.")
    for trace in map(read_trace, (result, result.all_messages(), result.all_messages_json())):
        assert (trace.format, trace.task, trace.answer) == ("pydantic_ai", "Mail it.", "Sent.")
        assert shape(trace) == [
            ("send", {"too": "x"}, "refused"),
            ("save", {}, "unsettled"),
            ("send", ARGS, "succeeded"),
            ("log", {}, "succeeded"),
        ]


def test_pydantic_ais_structured_output_is_the_answer_and_no_call():
    from pydantic import BaseModel
    from pydantic_ai import Agent
    from pydantic_ai.models.test import TestModel

    class Report(BaseModel):
        outcome: str

    model = TestModel(custom_output_args={"outcome": "blocked"})
    trace = read_trace(Agent(model, output_type=Report).run_sync("Mail it."))
    assert (trace.calls, trace.outcome) == ([], "blocked")


def test_langchain():
    from langchain_core.load import dumps
    from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, messages_to_dict

    calls = [{"name": "send", "args": ARGS, "id": "a"}, {"name": "save", "args": {}, "id": "b"}]
    block = {"type": "tool_use", "id": "a", "name": "send", "input": ARGS}
    messages = [
        HumanMessage("Mail it."),
        AIMessage([block], tool_calls=calls),
        ToolMessage("the disk did not answer", tool_call_id="b", status="error"),
        ToolMessage("queued", tool_call_id="a", name="send"),
        AIMessage("", invalid_tool_calls=[{"name": "send", "args": "{", "id": "c", "error": None}]),
        AIMessage("Sent."),
    ]
    forms = messages, {"messages": messages}, messages_to_dict(messages), dumps(messages)
    for trace in map(read_trace, forms):
        assert (trace.format, trace.task, trace.answer) == ("langchain", "Mail it.", "Sent.")
        assert shape(trace) == [
            ("send", ARGS, "succeeded"),
            ("save", {}, "unsettled"),
            ("send", {"input": "{"}, "refused"),
        ]


def test_the_openai_sdks_objects():
    from openai.types.chat import ChatCompletionMessage
    from openai.types.responses import ResponseFunctionToolCall

    function = {"name": "send", "arguments": json.dumps(ARGS)}
    call = {"id": "a", "type": "function", "function": function}
    chat = [
        ChatCompletionMessage(role="assistant", tool_calls=[call]),
        {"role": "tool", "tool_call_id": "a", "content": "queued"},
    ]
    item = ResponseFunctionToolCall(
        type="function_call", call_id="a", status="completed", **function
    )
    output = {"type": "function_call_output", "call_id": "a", "output": "queued"}
    for items in chat, [item, output]:
        assert shape(read_trace(items)) == [("send", ARGS, "succeeded")]
        assert shape(read_trace(items[:1])) == [("send", ARGS, "unsettled")]


@pytest.mark.parametrize(("success", "outcome"), [(True, "done"), (False, "blocked")])
def test_browser_use(success, outcome, tmp_path, monkeypatch):
    monkeypatch.setenv("BROWSER_USE_SETUP_LOGGING", "false")
    monkeypatch.setenv("BROWSER_USE_CONFIG_DIR", str(tmp_path))
    from browser_use.agent.views import ActionResult, AgentHistory, AgentHistoryList, AgentOutput
    from browser_use.browser.views import BrowserStateHistory
    from browser_use.tools.registry.views import ActionModel

    class Action(ActionModel):
        click: dict | None = None
        done: dict | None = None

    def step(actions, *results):
        state = BrowserStateHistory("https://example.com", "Mail", [], [])
        output = AgentOutput(action=[Action(**action) for action in actions]) if actions else None
        return AgentHistory(model_output=output, result=list(results), state=state)

    history = AgentHistoryList(
        history=[
            step([{"click": {"index": 1}}], ActionResult(error="Element 1 not found")),
            step([], ActionResult(error="The model's output could not be parsed")),
            step([{"click": {"index": 2}}], ActionResult(extracted_content="Clicked")),
            step(
                [{"done": {"text": "Sent.", "success": success}}],
                ActionResult(is_done=True, success=success, extracted_content="Sent."),
            ),
        ]
    )
    history.save_to_file(tmp_path / "history.json")
    for trace in map(read_trace, (history, tmp_path / "history.json")):
        assert (trace.format, trace.answer, trace.outcome) == ("browser_use", "Sent.", outcome)
        assert shape(trace) == [
            ("click", {"index": 1}, "refused"),
            ("click", {"index": 2}, "succeeded"),
        ]
