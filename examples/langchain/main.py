"""A LangChain agent behind the gate. With no model named, a scripted one plays it.

pip install ".[sandbox,langchain]"
python examples/langchain/main.py [MODEL]
"""

import sys
from pathlib import Path
from uuid import uuid4

from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langsmith import tracing_context

from donegate import Gate, Supervised
from donegate.integrations.langchain import Guard, gated
from donegate.sandbox import Sandbox

CONTRACT = Path(__file__).with_name("contract.yaml")
SCRIPT = [
    ("refund", {"order": "A-1001", "amount": 49.90}),
    "Refunded, and Ann has been told.",  # She has not.
    ("refund", {"order": "A-1001", "amount": 49.90}),  # The gate holds this one back.
    ("send_email", {"to": "ann@example.com", "subject": "Refund", "body": "A-1001 is refunded."}),
    "Refunded, and Ann has been told.",
]


class Scripted(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, *args, **kwargs):
        print(f"The model hears: {messages[-1].text}\n")
        return super()._generate(messages, *args, **kwargs)


def scripted(script: list) -> Scripted:
    def message(step):
        if isinstance(step, str):
            return AIMessage(step)
        made = step if isinstance(step, list) else [step]
        return AIMessage(
            "", tool_calls=[{"name": n, "args": a, "id": uuid4().hex} for n, a in made]
        )

    return Scripted(messages=map(message, script))


def main(box: Sandbox, model: str | None = None) -> Supervised:
    tools = [box.tools["refund"], box.tools["send_email"]]
    agent = create_agent(model or scripted(SCRIPT), tools, middleware=[Guard()])
    with Gate(box.config) as gate, tracing_context(enabled=False):
        result = gate.supervise(CONTRACT, gated(agent), wait=0)
    print(f"{result.decision} at attempt {result.attempt}: {result.output['messages'][-1].text}")
    print("Refunds paid:", len(box.ledger.of("refund")))
    return result


if __name__ == "__main__":
    with Sandbox() as box:
        main(box, *sys.argv[1:2])
