"""What a contract writes under `pdf`."""

from typing import Self

from pydantic import Field, model_validator

from donegate.core.matchers import Matcher, number
from donegate.core.model import as_list, problem
from donegate.oracles.base import Block
from donegate.oracles.folder import refuse_outside


class PdfBlock(Block):
    path: str = Field(min_length=1, description="The file, from the target's `root`.")
    text: Matcher | None = Field(None, description="The text that a reader sees.")
    raw_markdown: bool | None = Field(None, description="Whether Markdown shows unrendered.")
    pages: Matcher | None = Field(None, description="The number of pages.")
    images: Matcher | None = Field(None, description="The number of pictures that are drawn.")
    title: Matcher | None = Field(None, description="The title in the document's properties.")

    @model_validator(mode="after")
    def _sensible(self) -> Self:
        refuse_outside(self.path, "path")
        for key, matcher in (("pages", self.pages), ("images", self.images)):
            for operator, operand in matcher.operators.items() if matcher else ():
                values = as_list(operand) if operator == "one_of" else [operand]
                counts = operator in ("equals", "one_of", "min", "max")
                if not counts or any(number(value) is None for value in values):
                    raise problem(f"`{key}` takes a number, or `min`, `max` or `one_of`.", key)
        for key, matcher in (("text", self.text), ("title", self.title)):
            if matcher and (
                matcher.operators.keys() & {"min", "max"} or type(matcher.exact) is list
            ):
                raise problem(f"`{key}` is text. Write `{key}: {{contains: […]}}`.", key)
        return self
