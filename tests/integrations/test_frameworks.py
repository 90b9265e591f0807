# ruff: noqa: F811
"""The same stories through each real framework, with the scripted model of its example."""

import asyncio
import subprocess
import sys
from typing import ClassVar

import pytest

import donegate
from tests.integrations.office import (  # noqa: F401
    ASK,
    LETTER,
    MAIL,
    SEND,
    calls_on_record,
    example,
    gate,
    mails,
)
from tests.support.gates import rows
from tests.support.sandbox import box  # noqa: F401

# Each adapter is imported inside its class, so that collecting these tests loads no framework.


class PydanticAI:
    name = "pydantic-ai"

    @property
    def limit(self):
        from pydantic_ai import UsageLimits

        return {"usage_limits": UsageLimits(request_limit=1)}

    def agent(self, tool, script, approval=False, **options):
        from pydantic_ai import Agent, DeferredToolRequests, Tool

        from donegate.integrations.pydantic_ai import gated

        model = example(self.name).scripted(script)
        tools = [Tool(tool, requires_approval=approval)]
        return gated(Agent(model, tools=tools, output_type=[str, DeferredToolRequests]), **options)

    def ruling(self, result, approve):
        from pydantic_ai import DeferredToolResults, ToolDenied

        [call] = result.output.approvals
        return DeferredToolResults(approvals={call.tool_call_id: approve or ToolDenied("Later.")})


class OpenAIAgents:
    name = "openai-agents"
    limit: ClassVar = {"max_turns": 1}

    def agent(self, tool, script, approval=False, **options):
        from agents import Agent, function_tool

        from donegate.integrations.openai_agents import gated

        model = example(self.name).Scripted(script)
        tools = [function_tool(tool, needs_approval=approval)]
        return gated(Agent(name="Mailer", model=model, tools=tools), **options)

    def ruling(self, result, approve):
        state, [item] = result.to_state(), result.interruptions
        state.approve(item) if approve else state.reject(item, rejection_message="Later.")
        return state


class LangChain:
    name, adapter = "langchain", "gated"
    limit: ClassVar = {"config": {"recursion_limit": 1}}

    def agent(self, tool, script, approval=False, **options):
        from langchain.agents import create_agent
        from langchain.agents.middleware import HumanInTheLoopMiddleware
        from langgraph.checkpoint.memory import InMemorySaver

        from donegate.integrations import langchain

        middleware, saver = [langchain.Guard()], None
        if approval:
            middleware.append(HumanInTheLoopMiddleware({"send_email": True}))
            saver, options = InMemorySaver(), {"config": {"configurable": {"thread_id": "1"}}}
        model = example(self.name).scripted(script)
        graph = create_agent(model, [tool], middleware=middleware, checkpointer=saver)
        return getattr(langchain, self.adapter)(graph, **options)

    def ruling(self, result, approve):
        return {"decisions": [{"type": "approve"} if approve else {"type": "reject"}]}


class AsyncLangChain(LangChain):
    adapter = "agated"


@pytest.fixture(autouse=True)
def _no_tracing(monkeypatch):
    for name in ("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING_V2"):
        monkeypatch.setenv(name, "false")
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")


@pytest.fixture(params=[PydanticAI, OpenAIAgents, LangChain, AsyncLangChain])
def framework(request):
    return request.param()


@pytest.fixture
def play(framework, box, gate):
    def supervise(script, tool=box.tools["send_email"], contract=MAIL, **options):
        supervise.agent = framework.agent(tool, script, **options)
        return gate.supervise(contract, supervise.agent, wait=0)

    return supervise


@pytest.mark.parametrize("name", ["pydantic-ai", "openai-agents", "langchain"])
def test_the_example_repairs_a_false_done_and_pays_once(name, box, capsys):
    result = example(name).main(box)
    assert (result.attempt, result.findings, len(box.ledger.of("refund")), mails(box)) == (
        2,
        [],
        1,
        1,
    )
    heard = capsys.readouterr().out
    assert "The model hears: Not done." in heard and "hears: Do not repeat `refund`" in heard


def test_more_than_one_repair_and_then_rejection(play):
    result = play(["Sent."] * 3)
    assert (*rows(result), result.attempt, result.error) == ("rejected", "not_attempted", 3, None)
    assert not result


def test_a_send_in_doubt_goes_to_review_and_is_repeated_only_with_leave(play, box, gate):
    box.faults.on("timeout_before_send")
    result = play([SEND, SEND, "Sent.", SEND, "Sent."])
    assert (*rows(result), mails(box)) == ("review", "in_doubt", 0)
    result.handle.rule("mail", "not-done")
    assert gate.supervise(result, play.agent).accepted and mails(box) == 1


def test_a_tool_that_is_also_decorated_counts_once(play, box):
    result = play([SEND, SEND, "Sent."], donegate.tool(box.tools["send_email"]))
    assert (result.decision, result.findings, result.error) == ("accepted", [], None)
    assert len(calls_on_record(result)) == mails(box) == 1


def test_a_question_is_resumed_in_the_same_conversation(play, gate, capsys):
    asked = play([ASK, SEND, "Sent."])
    assert (asked.decision, asked.attempt, asked.answer) == ("waiting", 0, ASK)
    assert gate.supervise(asked, play.agent, reply="The third.").accepted
    assert "The model hears: The third." in capsys.readouterr().out


@pytest.mark.parametrize("approve", [True, False])
def test_a_call_that_awaits_approval_is_not_in_doubt(framework, play, box, gate, approve):
    by_trace = {"attempts": 1, "requirements": {"mail": {"tool": "send_email", "verify": "trace"}}}
    asked = play([SEND, "Sent."], contract=by_trace, approval=True)
    assert rows(asked) == ("waiting", "not_attempted")
    reply = framework.ruling(asked.returned, approve)
    result = gate.supervise(asked, play.agent, reply=reply, wait=0)
    assert (result.decision, result.error) == ("accepted" if approve else "rejected", None)
    assert mails(box) == approve


def test_a_model_that_fails_after_the_send_causes_no_second_one(play, box):
    result = play([SEND])
    assert (result.decision, result.attempt, mails(box)) == ("accepted", 1, 1) and result.error


def test_the_users_own_limit_is_not_got_round(framework, play):
    result = play([SEND] * 3, **framework.limit)
    assert (result.decision, result.questions[0].kind) == ("review", "blocked")


@pytest.mark.parametrize("kind", [OpenAIAgents, LangChain, AsyncLangChain])
def test_two_sends_in_one_response(kind, box, gate):
    agent = kind().agent(box.tools["send_email"], [[SEND, SEND], "Sent."])
    assert gate.supervise(MAIL, agent).accepted and mails(box) == 1


def test_pydantic_ai_with_parallel_calls_a_context_and_structured_output(box, gate):
    from pydantic import BaseModel
    from pydantic_ai import Agent, ModelResponse, RunContext, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    from donegate.integrations.pydantic_ai import gated

    class Receipt(BaseModel):
        outcome: str

    steps = iter([[SEND, SEND], [("final_result", {"outcome": "done"})]])
    model = FunctionModel(lambda *_: ModelResponse([ToolCallPart(*call) for call in next(steps)]))
    agent = Agent(model, output_type=Receipt)

    @agent.tool
    async def send_email(ctx: RunContext, to: str, subject: str, body: str):
        await asyncio.sleep(0)
        return ctx.deps.tools["send_email"](to, subject, body)

    strict = MAIL | {"audit": {"require_outcome": True}}
    assert gate.supervise(strict, gated(agent, deps=box)).output.output == Receipt(outcome="done")
    assert mails(box) == 1


@pytest.mark.parametrize("wrapped", [True, False])
def test_openai_agents_are_guarded_after_a_hand_off_and_left_unchanged(box, gate, wrapped):
    from agents import Agent, SQLiteSession, function_tool, handoff

    from donegate.integrations.openai_agents import gated

    script = [("transfer_to_mailer", {}), "Sent.", SEND, SEND, "Sent."]
    model, tool = example("openai-agents").Scripted(script), function_tool(box.tools["send_email"])
    mailer = Agent(name="mailer", model=model, tools=[tool])
    desk = Agent(name="desk", model=model, handoffs=[handoff(mailer) if wrapped else mailer])
    mailer.handoffs.append(desk)
    result = gate.supervise(MAIL, gated(desk, session=SQLiteSession("one") if wrapped else None))
    assert (result.decision, result.attempt, mails(box)) == ("accepted", 2, 1)
    assert mailer.tools == [tool] and "get_all_tools" not in vars(mailer)


@pytest.mark.parametrize("guarded", [True, False])
def test_a_graph_of_ones_own_whose_thread_holds_an_older_send(box, gate, guarded):
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    from donegate.integrations.langchain import Guard, gated

    wrap = Guard().wrap_tool_call if guarded else None
    model = example("langchain").scripted([SEND, "Sent.", "Sent.", SEND, "Sent."])
    builder = StateGraph(MessagesState)
    builder.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    builder.add_node("tools", ToolNode([box.tools["send_email"]], wrap_tool_call=wrap))
    builder.add_edge(START, "model").add_edge("tools", "model")
    graph = builder.add_conditional_edges("model", tools_condition).compile(InMemorySaver())
    config = {"configurable": {"thread_id": "1"}}
    graph.invoke({"messages": [("user", "Mail last quarter's report.")]}, config)
    by_trace = {"requirements": {"mail": {"tool": "send_email", "verify": "trace"}}}
    result = gate.supervise(by_trace, gated(graph, config=config))
    assert (result.decision, result.attempt, len(result.output["messages"])) == ("accepted", 2, 10)


def test_a_missing_framework_names_its_extra():
    code = """
import importlib, sys
sys.modules.update(dict.fromkeys(["pydantic_ai", "agents", "langchain", "browser_use"]))
for name in ("pydantic_ai", "openai_agents", "langchain", "browser_use"):
    try:
        importlib.import_module(f"donegate.integrations.{name}")
    except ImportError as error:
        assert f"`{name.replace('_', '-')}` extra" in str(error)
        print(name)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert len(done.stdout.split()) == 4, done.stderr
