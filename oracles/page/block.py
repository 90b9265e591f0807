"""What a contract writes under `page`."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from donegate.core.matchers import Matcher, as_text, is_matcher, refuse_unless_numbers
from donegate.core.model import Names, Strict, as_list, problem
from donegate.oracles.base import Block
from donegate.oracles.folder import refuse_outside

ACTIONS = ("fill", "click", "select", "press", "check", "uncheck", "hover")
_PAIRED = ("fill", "select", "press")


class Element(Strict):
    """What must be true of the elements that a selector finds. Only those a person sees count."""

    text: Matcher | None = None
    count: Matcher | None = Field(None, description="How many there are. Default: at least one.")
    visible: bool | None = Field(None, description="`false`: none can be seen.")
    value: Matcher | None = Field(None, description="What a field holds.")
    checked: bool | None = None
    enabled: bool | None = None
    attributes: dict[str, Matcher] = Field({}, description="`true` or `false`: is it there?")

    @field_validator("count")
    @classmethod
    def _countable(cls, count: Matcher) -> Matcher:
        numbers = [n for key in ("equals", "one_of") for n in as_list(count.operators.get(key, 0))]
        if count.operators.keys() & {"contains", "not_contains", "matches"} or not all(
            as_text(n).isdigit() for n in numbers
        ):
            raise problem("`count` takes a whole number, or `min`, `max` or `one_of`.")
        if count.operators.keys() == {"min"} and count.test(0):
            raise problem("`count: {min: 0}` asserts nothing. Raise it, or remove the key.")
        return count


def _element(value: Any) -> Any:
    if isinstance(value, bool):
        return {"visible": value}
    bare = isinstance(value, str | int | float | list)
    return {"text": value} if bare or is_matcher(value) else value


def _elements(value: Any) -> Any:
    if isinstance(value, dict):
        return value
    return {selector: {} for selector in value} if _texts(value) else value


def _texts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


Elements = Annotated[
    dict[str, Annotated[Element, BeforeValidator(_element, json_schema_input_type=Any)]],
    BeforeValidator(_elements, json_schema_input_type=dict[str, Element | Matcher] | list[str]),
]


class Expectation(Strict):
    """What a page shows at one moment."""

    status: Matcher | None = Field(None, description="The HTTP status. Default: any 2xx.")
    url: Matcher | None = Field(None, description="The final address, or its path.")
    slug: Matcher | None = Field(None, description="The last part of the final path.")
    title: Matcher | None = None
    meta: dict[str, Matcher] = Field({}, description="By `name` or `property`.")
    text: Matcher | None = Field(None, description="All the text that a person can see.")
    elements: Elements = Field({}, description="A selector to what must be true of its elements.")

    @model_validator(mode="after")
    def _numbers(self) -> Self:
        refuse_unless_numbers(self, "status")
        return self

    def is_empty(self) -> bool:
        return not any(getattr(self, key) for key in Expectation.model_fields)


class Secret(Strict):
    secret: str = Field(description="A name in the target's `secrets_env`.")


class Step(Strict):
    """One action, or one expectation on the way."""

    fill: dict[str, str | Secret] | None = Field(None, description="A selector to its new text.")
    click: str | None = None
    select: dict[str, Names] | None = Field(None, description="A selector to a label or a value.")
    press: str | dict[str, str] | None = Field(None, description="A key, or a selector to a key.")
    check: str | None = None
    uncheck: str | None = None
    hover: str | None = None
    expect: Expectation | None = None

    @model_validator(mode="before")
    @classmethod
    def _other_spellings(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        data = dict(data)
        for action in data.keys() & set(ACTIONS):
            given = data[action]
            if isinstance(given, str) and action in _PAIRED and len(data) == 2:
                for key in data.keys() & {"value", "text", "with", "option", "key", "secret"}:
                    given = {"selector": given, key: data.pop(key)}
            if isinstance(given, list) and len(given) == 2 and action in _PAIRED:
                given = {str(given[0]): given[1]}
            if isinstance(given, dict) and isinstance(given.get("selector"), str):
                rest = {key: value for key, value in given.items() if key != "selector"}
                if not rest:
                    given = given["selector"]
                elif len(rest) == 1:
                    given = {given["selector"]: rest if "secret" in rest else rest.popitem()[1]}
            if action in ("fill", "select") and not isinstance(given, dict):
                example = f'`{action}: {{"#name": value}}`'
                raise problem(f"`{action}` takes a selector and a value: {example}.", action)
            data[action] = given
        return data

    @model_validator(mode="after")
    def _one_thing(self) -> Self:
        if len(self.model_fields_set) != 1 or not getattr(self, next(iter(self.model_fields_set))):
            raise problem(f"a step is one of {', '.join(ACTIONS)} or expect, such as `click: a`.")
        if self.expect and self.expect.is_empty():
            raise problem("`expect` asserts nothing. Give it `text` or `elements`.", "expect")
        return self

    def actions(self) -> Iterator[tuple[str, str, Any]]:
        """Each action with its selector and its value. A bare key press has no selector."""
        for action in self.model_fields_set - {"expect"}:
            given = getattr(self, action)
            if isinstance(given, dict):
                yield from ((action, selector, value) for selector, value in given.items())
            else:
                yield (action, "", given) if action == "press" else (action, given, None)


class Approved(Strict):
    """Names in the fixtures folder of copies that the page must equal."""

    screenshot: str | None = None
    text: str | None = None
    tolerance: float = Field(0.001, ge=0, lt=1, description="The share of pixels that may differ.")

    @model_validator(mode="before")
    @classmethod
    def _by_suffix(cls, data: Any) -> Any:
        if isinstance(data, str):
            return {"screenshot" if data.lower().endswith(".png") else "text": data}
        return data

    @model_validator(mode="after")
    def _names_a_file(self) -> Self:
        if not (self.screenshot or self.text) or self.screenshot == self.text:
            raise problem("`approved` takes a file's name under `screenshot`, `text`, or each.")
        refuse_outside(self.screenshot or "", "screenshot")
        refuse_outside(self.text or "", "text")
        return self


class Viewport(Strict):
    width: int = Field(1280, ge=200, le=3840)
    height: int = Field(720, ge=200, le=2160)

    @model_validator(mode="before")
    @classmethod
    def _other_spellings(cls, data: Any) -> Any:
        sides = re.split(r"\s*[x×]\s*", data) if isinstance(data, str) else data
        if isinstance(sides, list) and len(sides) == 2:
            return {"width": sides[0], "height": sides[1]}
        return data


class PageBlock(Block, Expectation):
    path: str = Field("/", description="From the target's `url`. Alone, it must answer 2xx.")
    gone: bool = Field(False, description="The page must not be there.")
    wait_for: str | None = Field(None, description="A selector that shows when the page is ready.")
    steps: list[Step] = Field([], max_length=100, description="Done before the page is judged.")
    approved: Approved | None = None
    viewport: Viewport = Viewport()

    @model_validator(mode="after")
    def _gone_stands_alone(self) -> Self:
        if self.gone and (self.steps or self.approved or self.wait_for or not self.is_empty()):
            raise problem("a page that is gone has nothing else to check. Keep `path`.", "gone")
        return self

    def asserts(self) -> bool:
        along = any(step.expect for step in self.steps)
        bare = "path" in self.model_fields_set and not self.steps
        return along or bare or self.gone or bool(self.approved) or not self.is_empty()

    def expectations(self) -> list[Expectation]:
        return [*(step.expect for step in self.steps if step.expect), self]

    def selectors(self) -> Iterator[tuple[str, tuple[str | int, ...]]]:
        """Every selector, with the keys that lead to it."""
        yield from ((selector, ("elements", selector)) for selector in self.elements)
        if self.wait_for is not None:
            yield self.wait_for, ("wait_for",)
        for index, step in enumerate(self.steps):
            for selector in step.expect.elements if step.expect else ():
                yield selector, ("steps", index, "expect", "elements", selector)
            for action, selector, _ in step.actions():
                if selector or action != "press":
                    yield selector, ("steps", index, action)
