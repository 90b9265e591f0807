"""A Pydantic AI agent behind the gate. With no model named, a scripted one plays it.

pip install ".[sandbox,pydantic-ai]"
python examples/pydantic-ai/main.py [MODEL]
"""

import sys
from pathlib import Path

from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from donegate import Gate, Supervised
from donegate.integrations.pydantic_ai import gated
from donegate.sandbox import Sandbox

CONTRACT = Path(__file__).with_name("contract.yaml")
SCRIPT = [
    ("refund", {"order": "A-1001", "amount": 49.90}),
    "Refunded, and Ann has been told.",  # She has not.
    ("refund", {"order": "A-1001", "amount": 49.90}),  # The gate holds this one back.
    ("send_email", {"to": "ann@example.com", "subject": "Refund", "body": "A-1001 is refunded."}),
    "Refunded, and Ann has been told.",
]


def scripted(script: list) -> FunctionModel:
    steps = iter(script)

    def respond(messages, info):
        print(f"The model hears: {messages[-1].parts[-1].content}\n")
        step = next(steps)
        return ModelResponse([TextPart(step) if isinstance(step, str) else ToolCallPart(*step)])

    return FunctionModel(respond)


def main(box: Sandbox, model: str | None = None) -> Supervised:
    agent = Agent(model or scripted(SCRIPT), tools=[box.tools["refund"], box.tools["send_email"]])
    with Gate(box.config) as gate:
        result = gate.supervise(CONTRACT, gated(agent), wait=0)
    print(f"{result.decision} at attempt {result.attempt}: {result.output.output}")
    print("Refunds paid:", len(box.ledger.of("refund")))
    return result


if __name__ == "__main__":
    with Sandbox() as box:
        main(box, *sys.argv[1:2])
