"""JSON Schemas, and the Python types that stand for them."""

import dataclasses
import json
from collections.abc import Callable, Mapping
from typing import Any

import pydantic

from . import _library as c
from ._handle import Handle
from ._schema_writer import SchemaWriter


def schema_and_reader(output: Any) -> tuple[Mapping[str, Any], Callable[[str], Any]]:
    """For a JSON Schema or a type that Pydantic knows: the schema, and what turns JSON text into the value."""
    if isinstance(output, Mapping):
        return dict(output), json.loads
    if isinstance(output, str):
        raise TypeError("expected a type or a JSON Schema as a dict, not a str")
    adapter = pydantic.TypeAdapter(output)
    return adapter.json_schema(schema_generator=SchemaWriter), adapter.validate_json


@dataclasses.dataclass(frozen=True)
class Violation:
    """Why an instance is invalid. The keyword is "syntax" for text that is not JSON."""

    pointer: str
    keyword: str
    message: str


class Schema:
    """A JSON Schema, or the schema of a type. It needs no model."""

    def __init__(self, schema: Any) -> None:
        text = c.encode_json(schema if isinstance(schema, bool) else schema_and_reader(schema)[0])
        self._handle = Handle("schema", c.schema_free).open(lambda out: c.schema_new(text, out))

    def describe(self) -> dict[str, Any]:
        """How it is enforced: {"keywords": [{"pointer", "keyword", "by_mask"}], "warnings", "contradiction"}."""
        description: dict[str, Any] = self._handle.json(c.schema_describe)
        return description

    def check(self, value: Any) -> Violation | None:
        """None if the value is valid."""
        return self.check_json(c.encode_json(value).decode())

    def check_json(self, text: str) -> Violation | None:
        """None if the text is JSON and valid."""
        found = self._handle.json(c.schema_check, c.encode(text))
        return Violation(found["pointer"], found["keyword"], found["message"]) if found else None
