"""Turns the apps' methods into tools: checked arguments, JSON schemas, and a record of calls."""

import functools
import inspect
import re
import time
from collections.abc import Callable, Iterable
from typing import Any
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, ValidationError, create_model
from pydantic_core import to_jsonable_python

from donegate.sandbox.errors import ToolRefused
from donegate.sandbox.world import World

Tool = Callable[..., Any]


class Toolbox:
    def __init__(self, world: World, methods: Iterable[Tool]) -> None:
        self._world = world
        self._methods = {method.__name__: method for method in methods}
        self.tools = {name: self._wrap(method) for name, method in self._methods.items()}
        self.calls: list[dict[str, Any]] = []

    def schemas(self) -> list[dict[str, Any]]:
        return [_schema(method) for method in self._methods.values()]

    def _wrap(self, method: Tool) -> Tool:
        @functools.wraps(method)
        def tool(*values: Any, **named: Any) -> Any:
            names = list(inspect.signature(method).parameters)
            if len(values) > len(names):
                raise ToolRefused(f"{method.__name__} takes at most {len(names)} arguments")
            args = to_jsonable_python(dict(zip(names, values, strict=False)) | named, fallback=str)
            call = {"id": uuid4().hex, "tool": method.__name__, "args": args, "at": time.time()}
            with self._world.lock:
                try:
                    result = method(**_checked(method, args))
                except Exception as error:
                    self.calls.append(call | {"result": None, "error": str(error)})
                    raise
                self.calls.append(call | {"result": result, "error": None})
            return result

        return tool


def _arguments(method: Any) -> type[BaseModel]:
    return _model(method.__func__)


@functools.cache
def _model(function: Tool) -> type[BaseModel]:
    fields: dict[str, Any] = {
        name: (given.annotation, ... if given.default is given.empty else given.default)
        for name, given in list(inspect.signature(function).parameters.items())[1:]
    }
    return create_model(function.__name__, __config__=ConfigDict(extra="forbid"), **fields)


def _checked(method: Tool, args: dict[str, Any]) -> dict[str, Any]:
    try:
        return dict(_arguments(method).model_validate(args))
    except ValidationError as error:
        problems = (f"{problem['loc'][0]}: {problem['msg']}" for problem in error.errors())
        raise ToolRefused("; ".join(problems)) from None


def _schema(method: Tool) -> dict[str, Any]:
    description, _, args = (inspect.getdoc(method) or "").partition("\n\nArgs:\n")
    parameters = _arguments(method).model_json_schema()
    for name, text in re.findall(r"^ +(\w+): (.+)$", args, re.MULTILINE):
        parameters["properties"][name]["description"] = text
    return {"name": method.__name__, "description": description, "parameters": parameters}
