# ruff: noqa: F811
"""browser-use in a real browser, which the stories share."""

import asyncio

import pytest

from donegate import AsyncGate
from tests.integrations.office import LETTER, MAIL, calls_on_record, example, mails
from tests.support.gates import rows
from tests.support.sandbox import box  # noqa: F401

SEND = {"send_email": LETTER}


@pytest.fixture(scope="module")
def browsing(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, asyncio.Runner() as runner:
        patch.setenv("BROWSER_USE_CONFIG_DIR", str(tmp_path_factory.mktemp("browser-use")))
        patch.setenv("BROWSER_USE_SETUP_LOGGING", "false")
        # Its own time-outs are too short for a busy machine.
        for event in ("BrowserStart", "BrowserLaunch", "NavigateToUrl", "BrowserStateRequest"):
            patch.setenv(f"TIMEOUT_{event}Event", "120")
        browser = example("browser-use").new_browser()
        yield runner, browser
        runner.run(browser.kill())


@pytest.fixture
def play(browsing, box):
    runner, browser = browsing
    from browser_use import Agent, Tools

    from donegate.integrations.browser_use import gated

    tools = Tools()

    @tools.action("Send a mail")
    async def send_email(to: str, subject: str, body: str):
        return str(box.tools["send_email"](to, subject, body))

    async def supervise(script, contract, max_steps):
        llm = example("browser-use").Scripted(script)
        options = {"llm": llm, "browser": browser, "tools": tools, "use_judge": False}
        agent = gated(lambda task: Agent(task, use_vision=False, **options), max_steps=max_steps)
        async with AsyncGate(box.config) as gate:
            return await gate.supervise(contract, agent, wait=0)

    return lambda script, contract=MAIL, steps=9: runner.run(supervise(script, contract, steps))


def done(success=True):
    return {"done": {"text": "Sent.", "success": success}}


def test_the_example_repairs_a_post_that_stayed_a_draft(browsing, box, capsys):
    runner, browser = browsing
    assert runner.run(example("browser-use").main(box, browser)).attempt == 2
    assert "Not done." in capsys.readouterr().out


def test_a_send_in_doubt_is_not_repeated_and_goes_to_review(play, box):
    box.faults.on("timeout_before_send")
    result = play([SEND, SEND, done()])
    assert (*rows(result), mails(box), len(calls_on_record(result))) == ("review", "in_doubt", 0, 1)


def test_a_false_done_is_rejected(play):
    assert rows(play([done()], MAIL | {"attempts": 1})) == ("rejected", "not_attempted")


@pytest.mark.parametrize("last", [done(success=False), {"wait": {"seconds": 0}}])
def test_the_step_limit_is_not_done(play, last):
    result = play([last], steps=1)
    assert (result.decision, result.questions[0].kind, result.error) == ("review", "blocked", None)
