"""An agent of the OpenAI Agents SDK behind the gate. With no model named, a scripted one plays it.

pip install ".[sandbox,openai-agents]"
python examples/openai-agents/main.py [MODEL]
"""

import json
import sys
from pathlib import Path
from uuid import uuid4

from agents import Agent, Model, ModelResponse, Usage, function_tool, set_tracing_disabled
from openai.types.responses import (
    ResponseFunctionToolCall,
    ResponseOutputMessage,
    ResponseOutputText,
)

from donegate import Gate, Supervised
from donegate.integrations.openai_agents import gated
from donegate.sandbox import Sandbox

set_tracing_disabled(True)

CONTRACT = Path(__file__).with_name("contract.yaml")
SCRIPT = [
    ("refund", {"order": "A-1001", "amount": 49.90}),
    "Refunded, and Ann has been told.",  # She has not.
    ("refund", {"order": "A-1001", "amount": 49.90}),  # The gate holds this one back.
    ("send_email", {"to": "ann@example.com", "subject": "Refund", "body": "A-1001 is refunded."}),
    "Refunded, and Ann has been told.",
]


class Scripted(Model):
    def __init__(self, script: list) -> None:
        self.steps = iter(script)

    async def get_response(self, system_instructions, input, *args, **kwargs):
        print(f"The model hears: {input[-1].get('content') or input[-1].get('output')}\n")
        step = next(self.steps)
        items = [self.item(one) for one in (step if isinstance(step, list) else [step])]
        return ModelResponse(items, Usage(), None)

    def item(self, step):
        if isinstance(step, str):
            text = ResponseOutputText(type="output_text", text=step, annotations=[])
            return ResponseOutputMessage(
                id=uuid4().hex, type="message", role="assistant", status="completed", content=[text]
            )
        return ResponseFunctionToolCall(
            type="function_call", call_id=uuid4().hex, name=step[0], arguments=json.dumps(step[1])
        )

    def stream_response(self, *args, **kwargs):
        raise NotImplementedError("the scripted model does not stream")


def main(box: Sandbox, model: str | None = None) -> Supervised:
    tools = [function_tool(box.tools[name]) for name in ("refund", "send_email")]
    agent = Agent(name="Support", model=model or Scripted(SCRIPT), tools=tools)
    with Gate(box.config) as gate:
        result = gate.supervise(CONTRACT, gated(agent), wait=0)
    print(f"{result.decision} at attempt {result.attempt}: {result.output.final_output}")
    print("Refunds paid:", len(box.ledger.of("refund")))
    return result


if __name__ == "__main__":
    with Sandbox() as box:
        main(box, *sys.argv[1:2])
