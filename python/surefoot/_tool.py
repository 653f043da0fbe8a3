"""A plain function as a tool: its signature gives the schema, and its docstring the descriptions."""

import functools
import inspect
import re
import sys
from collections.abc import Callable
from typing import Annotated, Any

import pydantic
import pydantic_core

from ._errors import ToolError
from ._schema_writer import SchemaWriter

_SECTION = re.compile(
    r"^(?:(?:Args|Arguments|Parameters|Returns|Yields|Raises):$|\w[\w ]*\n-{3,}$|:(?:param|returns?|raises)\b)", re.M
)
# In Google's style, Sphinx's and NumPy's. A description goes on in the lines that are indented further.
_PARAMETER = (
    r"^(?P<indent> +)NAME(?: \(.*?\))?:(?P<text>.*(?:\n(?P=indent) +.*)*)",
    r"^:param (?:[^:\n]* )?NAME:(?P<text>.*(?:\n +.*)*)",
    r"^NAME(?: ?:.*)?(?P<text>(?:\n +.*)+)",
)


def _description(sections: str, name: str) -> str | None:
    for pattern in _PARAMETER:
        if match := re.search(pattern.replace("NAME", name), sections, re.M):
            return " ".join(match["text"].split())
    return None


def _type_of(parameter: inspect.Parameter, function: Any, name: str) -> Any:
    """Only parameters are evaluated: a return type is often imported for the type checker alone."""
    if not isinstance(parameter.annotation, str):
        return Any if parameter.annotation is parameter.empty else parameter.annotation
    scope = getattr(inspect.unwrap(function), "__globals__", None) or vars(sys.modules[function.__module__])
    try:
        return eval(parameter.annotation, scope)
    except NameError as error:
        raise TypeError(f"the type of {parameter.name} in the tool {name} is unknown at run time: {error}") from None


class Tool:
    def __init__(self, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise TypeError(f"a tool must be a function, not {function!r}; name built-in tools in builtin_tools")
        named: Any = function
        while isinstance(named, functools.partial):
            named = named.func
        name = getattr(named, "__name__", type(named).__name__)
        if name == "<lambda>":
            raise TypeError("a lambda has no name for the model to call; use def")
        if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(f"the tool {name} is async; wrap it in a plain function, as with asyncio.run")
        docstring = inspect.cleandoc(named.__doc__ or "") if inspect.isclass(named) else inspect.getdoc(named) or ""
        start = match.start() if (match := _SECTION.search(docstring)) else len(docstring)

        # What a partial has bound is the host's choice, and must not become the model's.
        bound = function.keywords if isinstance(function, functools.partial) else {}
        self._function = function
        self._parameters = [
            parameter
            for parameter in inspect.signature(function).parameters.values()
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD) and parameter.name not in bound
        ]
        # Fields are numbered, since a parameter may have a name that Pydantic reserves.
        fields: dict[str, Any] = {}
        for number, parameter in enumerate(self._parameters):
            text = _description(docstring[start:], parameter.name)
            notes: dict[str, Any] = {"description": text} if text else {}
            field = pydantic.Field(alias=parameter.name, **notes)
            kind = _type_of(parameter, named, name)
            default = ... if parameter.default is parameter.empty else parameter.default
            fields[f"field{number}"] = (Annotated[kind, field], default)
        try:
            self._arguments = pydantic.create_model(name, __config__={"extra": "forbid"}, **fields)
            schema = self._arguments.model_json_schema(schema_generator=SchemaWriter)
        except pydantic.PydanticUserError as error:
            raise TypeError(f"the tool {name} has a parameter that JSON cannot express: {error.message}") from None
        del schema["title"]
        self.definition = {"name": name, "description": docstring[:start].strip(), "parameters": schema}

    def __call__(self, arguments_json: bytes) -> str:
        """Converts the arguments to their annotated types, and the result to text."""
        try:
            arguments = self._arguments.model_validate_json(arguments_json)
        except pydantic.ValidationError as error:
            faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
            raise ToolError("; ".join(faults)) from None
        positional, keywords = [], {}
        for parameter, (_, value) in zip(self._parameters, arguments, strict=True):
            if parameter.kind is parameter.POSITIONAL_ONLY:
                positional.append(value)
            else:
                keywords[parameter.name] = value
        result = self._function(*positional, **keywords)
        if inspect.iscoroutine(result):
            result.close()
            raise TypeError(f"the tool {self.definition['name']} returned a coroutine; run it, as with asyncio.run")
        if isinstance(result, bytes | bytearray):
            return result.decode(errors="replace")
        return result if isinstance(result, str) else pydantic_core.to_json(result, fallback=_plain).decode()


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
