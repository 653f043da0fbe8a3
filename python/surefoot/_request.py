"""A generation under way on the engine's thread."""

import ctypes
import itertools
import weakref
from collections.abc import Callable
from ctypes import c_void_p
from typing import Any, Generic, Self, TypeVar

from . import _library as c
from ._errors import Error
from ._handle import Handle, Resource
from ._processor import LogitsProcessor, copy_tokens, process
from ._relay import adopt_engine_thread

T = TypeVar("T")


class _Attached:
    """A request's processor, and what it raised."""

    def __init__(self, processor: LogitsProcessor) -> None:
        self.processor = processor
        self.error: BaseException | None = None


# The library knows a processor by its key, so a request that has been dropped leaves no pointer to dangle.
_attached: weakref.WeakValueDictionary[int, _Attached] = weakref.WeakValueDictionary()
_keys = itertools.count(1)


def _on_logits(key: int, address: int, size: int, tokens: int | None, count: int) -> int:
    attached = _attached.get(key)
    if attached is None:
        return 1
    try:
        adopt_engine_thread()
        process(attached.processor, address, size, copy_tokens(tokens, count))
    except BaseException as error:
        attached.error = error
        return 1
    return 0


_callback = c.ProcessorCallback(_on_logits)


class Request:
    def __init__(
        self, engine: Handle, start: Callable[..., bool], body: dict[str, Any], processor: LogitsProcessor | None
    ) -> None:
        options = c.RequestOptions(size=ctypes.sizeof(c.RequestOptions))
        self._attached = None
        if processor is not None:
            self._attached = _attached[key := next(_keys)] = _Attached(processor)
            options.processor, options.processor_user = _callback, key
        text = c.encode_json(body)
        self.handle = Handle("request", c.request_free, c.request_cancel)
        self.handle.open(lambda request: engine.call(start, text, options, request))

    def wait(self, function: Callable[..., bool]) -> Any:
        """Any exception closes the request, since a traceback could otherwise keep it running."""
        memory = c_void_p()
        try:
            while not self.handle.call(function, c.POLL_MS, memory):
                pass
            return c.take_json(memory)
        except BaseException as error:
            self.handle.close()
            if not (isinstance(error, Error) and self._attached and self._attached.error):
                raise
        raise self._attached.error

    def finish(self) -> dict[str, Any]:
        response: dict[str, Any] = self.wait(c.request_response)
        self.handle.close()
        return response


class Stream(Resource, Generic[T]):
    """The pieces of an answer as they come. Closing or dropping it cancels the generation."""

    def __init__(self, request: Request, piece_of: Callable[[dict[str, Any]], T]) -> None:
        self._request = request
        self._handle = request.handle
        self._piece_of = piece_of
        self._response: dict[str, Any] | None = None

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> T:
        while self._response is None:
            chunk = self._request.wait(c.request_next)
            if chunk is None:
                self._response = self._request.finish()
            elif piece := self._piece_of(chunk):
                return piece
        raise StopIteration

    def response(self) -> dict[str, Any]:
        """Waits for the end, and gives the whole response, with its `finish_reason`, `usage` and `timings`."""
        response: dict[str, Any] = self._response or self._request.wait(c.request_response)
        return response
