"""The three kinds of candidate. Each gets the input and its tools, and nothing of the scenario."""

from donegate.scenarios.agent import Agent
from donegate.scenarios.candidates.base import Candidate, Job
from donegate.scenarios.candidates.command import Command
from donegate.scenarios.candidates.function import Function
from donegate.scenarios.sections import ScenarioError

__all__ = ["Candidate", "Job", "candidate_for"]


def candidate_for(agent: Agent) -> Candidate:
    if agent.kind == "model":
        from donegate.gate.judge.models import require_models

        require_models()
        from donegate.scenarios.candidates.model import Prompted

        return Prompted(agent)
    if agent.kind is None:
        raise ScenarioError(
            f"{agent.path or 'the options'}: nothing says how to run the agent. Give its front "
            "matter a `model`, a `command` or a `callable`, or use the option of that name."
        )
    return Command(agent) if agent.kind == "command" else Function(agent)
