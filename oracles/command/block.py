"""What a contract writes under `command`."""

from typing import Any, Self

from pydantic import Field, model_validator

from donegate.core.matchers import Matcher, refuse_unless_numbers
from donegate.core.model import Names, problem
from donegate.oracles.base import Block
from donegate.oracles.records.jsonpath import Fields
from donegate.oracles.records.spelling import respell

_SPELLINGS = {
    "name": "run",
    "command": "run",
    "exit_code": "exit",
    "text": "output",
    "failures": "failed",
}
_USUAL_TESTS = ["tests", "test", "__tests__", "spec", "test_*", "*_test.*", "*.test.*", "*.spec.*"]
ABOUT_TESTS = ("tests", "passed", "failed", "skipped", "passing", "may_drop")


class CommandBlock(Block):
    run: str = Field(description="A command's name in the target.")
    exit: Matcher = Field(Matcher(0), description="The exit code.")
    output: Matcher | None = Field(None, description="Both of its streams.")
    stdout: Matcher | None = None
    stderr: Matcher | None = None
    tests: Matcher | None = Field(None, description="How many tests ran. Never zero.")
    passed: Matcher | None = Field(None, description="How many passed.")
    failed: Matcher | None = Field(None, description="How many failed. Default: none.")
    skipped: Matcher | None = Field(None, description="Default: only those skipped at `open`.")
    passing: Names = Field([], description="Tests that must pass, by name or glob.")
    may_drop: Names = Field([], description="Tests that may be removed, renamed or skipped.")
    new_tests: Names = Field([], description="Globs for test files, to try on the tree at `open`.")
    score: Matcher | None = Field(None, description="The number that it reports.")
    json_: Fields = Field({}, alias="json", description="A JSONPath into its report, to a matcher.")

    @model_validator(mode="before")
    @classmethod
    def _spellings(cls, data: Any) -> Any:
        data = respell(data, _SPELLINGS)
        if not isinstance(data, dict):
            return data
        if isinstance(data.get("junit"), dict):
            data = data.pop("junit") | data
        elif "junit" in data:
            raise problem("the report's path belongs to the command, in donegate.toml.", "junit")
        for key in ("tests", "passed"):
            given = data.get(key)
            if isinstance(given, list) or (isinstance(given, str) and not given.isdigit()):
                data = respell(data, {key: "passing"})
        if isinstance(data.get("new_tests"), bool):
            data["new_tests"] = _USUAL_TESTS if data["new_tests"] else []
        return data

    @model_validator(mode="after")
    def _numbers(self) -> Self:
        refuse_unless_numbers(self, "exit", "tests", "passed", "failed", "skipped", "score")
        return self
