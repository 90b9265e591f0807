"""A browser-use agent behind the gate, in a real browser, with a scripted model.

pip install ".[sandbox,browser-use]"
python examples/browser-use/main.py
"""

import os

# browser-use reads these as it is imported.
os.environ["ANONYMIZED_TELEMETRY"] = "false"
os.environ["BROWSER_USE_CLOUD_SYNC"] = "false"
os.environ["BROWSER_USE_VERSION_CHECK"] = "false"
os.environ["BROWSER_USE_DISABLE_EXTENSIONS"] = "true"

import asyncio
from pathlib import Path

from browser_use import Agent, Browser
from browser_use.llm.views import ChatInvokeCompletion

from donegate import AsyncGate, Supervised
from donegate.integrations.browser_use import gated
from donegate.oracles.page.chromium import launch_options
from donegate.sandbox import Sandbox

CONTRACT = Path(__file__).with_name("contract.yaml")
DONE = {"done": {"text": "The post is published.", "success": True}}
PUBLISH = """(() => {
  const form = document.forms[0];
  form.elements.title.value = "Q3 report";
  form.elements.body.value = "Revenue grew.";
  form.submit();
})()"""


class Scripted:
    """Stands in for a model such as `ChatOpenAI(model=...)`. Each step is one action."""

    model = model_name = name = provider = "scripted"

    def __init__(self, script: list) -> None:
        self.steps = iter(script)

    async def ainvoke(self, messages, output_format=None, **kwargs):
        step = output_format.model_validate({"memory": "", "action": [next(self.steps)]})
        return ChatInvokeCompletion(completion=step, usage=None)


def new_browser() -> Browser:
    """With `keep_alive`, a repair finds the tabs and the sign-in as they were left."""
    return Browser(
        **launch_options(),
        headless=True,
        keep_alive=True,
        chromium_sandbox=False,
        enable_default_extensions=False,
    )


async def main(box: Sandbox, browser: Browser) -> Supervised:
    editor = f"{box.url}/editor"
    llm = Scripted([{"navigate": {"url": editor}}, {"evaluate": {"code": PUBLISH}}, DONE] * 2)

    def agent(task: str) -> Agent:
        print(f"\n--- The agent is told:\n{task}\n")
        plain = {"use_vision": False, "use_judge": False, "directly_open_url": False}
        return Agent(task=task, llm=llm, browser=browser, **plain)

    box.faults.on("draft_only")  # The editor says "Post published", and saves a draft.
    async with AsyncGate(box.config) as gate:
        result = await gate.supervise(
            CONTRACT, gated(agent, max_steps=10), params={"editor": editor}, wait=0
        )
    print(f"{result.decision} at attempt {result.attempt}: {result.output.final_result()}")
    return result


async def play() -> None:
    browser = new_browser()
    try:
        with Sandbox() as box:
            await main(box, browser)
    finally:
        await browser.kill()


if __name__ == "__main__":
    asyncio.run(play())
