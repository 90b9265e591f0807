"""A scripted agent uses `donegate mcp` through the official client. It needs no model or key."""

import asyncio
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

from donegate.sandbox import Sandbox

CONTRACT = Path(__file__).absolute().with_name("contract.yaml")
MAIL = {"to": "boss@example.com", "subject": "Q3", "body": "Attached.", "attachments": ["q3.txt"]}


async def main(box):
    arguments = ["-m", "donegate", "mcp", str(CONTRACT), "--config", str(box.config)]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=box.env)
    async with Client(server) as gate:

        async def claim(answer):
            decision = (await gate.call_tool("claim", {"answer": answer})).structured_content
            print(f"Agent: {answer}\n{decision['decision']}: {decision['feedback']}")

        print((await gate.call_tool("brief")).content[0].text)
        box.tools["write_file"](path="q3.txt", text="Revenue grew.")
        await claim("Done.")
        box.tools["send_email"](**MAIL)
        leave = await gate.call_tool("may_repeat", {"tool": "send_email", "args": MAIL})
        print(leave.structured_content["reason"])
        await claim("Now the mail is sent too.")


if __name__ == "__main__":
    with Sandbox(settle=0) as sandbox:
        asyncio.run(main(sandbox))
