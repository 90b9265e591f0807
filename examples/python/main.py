"""A plain function as the agent, and plain functions as its tools.

pip install ".[sandbox]"
python examples/python/main.py
"""

from pathlib import Path

import donegate
from donegate.sandbox import Sandbox

CONTRACT = Path(__file__).with_name("contract.yaml")


def main(box: Sandbox) -> donegate.Supervised:
    publish_post = donegate.tool(box.tools["publish_post"])
    send_email = donegate.tool(box.tools["send_email"])

    def agent(prompt: str) -> str:
        print(f"\n--- The agent is told:\n{prompt}")
        turn = donegate.current_turn()
        if not turn.feedback:
            turn.memory["url"] = publish_post(title="Q3 report", body="Revenue grew.")["url"]
            print("\nThe post, checked after its own step:", turn.check("post").feedback)
            return "Published and mailed."  # It has mailed nothing.
        for _ in range(2):
            try:
                send_email(to="boss@example.com", subject="Q3 report", body=turn.memory["url"])
                break
            except TimeoutError:
                print("\nThe send timed out, so the agent tries again.")
            except donegate.Denied as denied:
                print(denied)
        return "Published and mailed."

    box.faults.on("timeout_after_send")
    with donegate.Gate(box.config) as gate:
        result = gate.supervise(CONTRACT, agent, wait=0)
    print(f"\n{result.decision} at attempt {result.attempt}: {result.output}")
    return result


if __name__ == "__main__":
    with Sandbox() as box:
        main(box)
