"""Many documents in, a record for each out."""

import dataclasses
import json
import os
from collections.abc import Callable, Iterable, Mapping
from ctypes import c_void_p
from typing import Any, Generic, Self, TypeAlias, TypeVar

import pydantic

from . import _library as c
from ._errors import Error
from ._handle import Handle, Resource
from ._schema import schema_and_reader

T = TypeVar("T")
Documents: TypeAlias = c.StrPath | Iterable[c.StrPath] | Mapping[str, str]


@dataclasses.dataclass(frozen=True)
class Evidence:
    """How sure the model was of a value, from 0 to 1. If it stands in the text, `text[slice(*span)]` is the place."""

    confidence: float
    span: tuple[int, int] | None


@dataclasses.dataclass(frozen=True)
class Extracted(Generic[T]):
    """One document's `record`, with `fields` by JSON pointer; or else the `error` that it gave."""

    source: str
    record: T | None
    fields: dict[str, Evidence]
    error: Error | None


def _record_in(line: str) -> str:
    """The record as the model spelled it, since a float would lose the digits of a Decimal."""
    decoder = json.JSONDecoder()
    start = decoder.raw_decode(line, len('{"source": '))[1] + len(', "record": ')
    return line[start : decoder.raw_decode(line, start)[1]]


class Extraction(Resource, Generic[T]):
    """Works while it is iterated, a few documents ahead. Closing or dropping it cancels the rest."""

    def __init__(self, engine: Handle, output: Any, documents: Documents, options: dict[str, Any]) -> None:
        schema, read = schema_and_reader(output)
        self._read: Callable[[str], T] = read
        text = c.encode_json(options | {"schema": schema})
        self._handle = Handle("extraction", c.extraction_free, lambda _: None)  # so that it is freed at exit
        self._handle.open(lambda out: engine.call(c.extraction_new, text, out))
        if isinstance(documents, Mapping):
            for source, content in documents.items():
                self._handle.call(c.extraction_add_text, c.encode(source), c.encode(content))
        else:
            for path in [documents] if isinstance(documents, str | os.PathLike) else documents:
                self._handle.call(c.extraction_add_path, c.encode_path(path))

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Extracted[T]:
        return self._outcome_of(self._next_line())

    def _next_line(self) -> str:
        memory = c_void_p()
        try:
            while not self._handle.call(c.extraction_next, c.POLL_MS, memory):
                pass
        except BaseException:
            self.close()  # or a traceback would keep the output locked
            raise
        if not memory:
            raise StopIteration
        return c.take(memory).decode()

    def _outcome_of(self, line: str) -> Extracted[T]:
        found = json.loads(line)
        if "error" in found:
            return Extracted(found["source"], None, {}, Error(found["error"]["message"], found["error"]["code"]))
        try:
            record = self._read(_record_in(line))
        except pydantic.ValidationError as error:
            return Extracted(found["source"], None, {}, Error(str(error), "invalid_answer"))
        fields = {
            pointer: Evidence(detail["confidence"], tuple(detail["span"]) if "span" in detail else None)
            for pointer, detail in found["fields"].items()
        }
        return Extracted(found["source"], record, fields, None)
