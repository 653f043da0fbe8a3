"""Owns the library's handles. None is freed while a call uses it, and none calls into Python once that shuts down."""

import atexit
import os
import time
import weakref
from collections.abc import Callable
from ctypes import c_void_p
from typing import Any, Self, TypeVar

from . import _library as c
from ._errors import Error
from ._relay import Relay, exiting, stop_all, stop_if_exiting

T = TypeVar("T")

_EXIT_PATIENCE_SECONDS = 30

_live: weakref.WeakValueDictionary[int, "Handle"] = weakref.WeakValueDictionary()
os.register_at_fork(after_in_child=_live.clear)


class Handle:
    # There is no lock, since a signal handler or the garbage collector may close a handle at any point. Each step on
    # `_users` and `_owned` is atomic, and a user enters before it looks at `_closed`.

    def __init__(
        self, kind: str, free: Callable[[c_void_p], None], cancel: Callable[[c_void_p], None] | None = None
    ) -> None:
        self._kind = kind
        self._free = free
        self._cancel = cancel
        self._pointer = c_void_p()
        self._owned = [self._pointer]
        self._users: set[object] = set()
        self._closed = False
        _live[id(self)] = self

    def __del__(self) -> None:
        if not self._closed:
            self.close()

    def __reduce__(self) -> Any:
        raise TypeError(f"a surefoot {self._kind} cannot be pickled or copied")

    def open(self, create: Callable[[c_void_p], object]) -> Self:
        """`create` gets the pointer to fill in. It runs on a worker, and Ctrl-C does not wait for it."""
        try:
            Relay(lambda: self.call(create)).run()
        except BaseException:
            self.close()
            raise
        return self

    def call(self, function: Callable[..., T], *arguments: object) -> T:
        """Calls `function` with the pointer first."""
        user = object()
        try:
            self._users.add(user)
            if self._closed:
                raise Error(f"the {self._kind} is closed", "wrong_order")
            return function(self._pointer, *arguments)
        except Error:
            stop_if_exiting()
            raise
        finally:
            self._users.discard(user)
            self._release()

    def json(self, function: Callable[..., bool], *arguments: object) -> Any:
        """Calls a function whose last parameter receives JSON."""
        memory = c_void_p()
        self.call(function, *arguments, memory)
        return c.take_json(memory)

    def cancel(self) -> None:
        user = object()
        try:
            self._users.add(user)
            if self._cancel and not self._closed:
                self._cancel(self._pointer)
        finally:
            self._users.discard(user)
            self._release()

    def close(self) -> None:
        self.cancel()
        self._closed = True
        self._release()

    def _release(self) -> None:
        # At exit, only what can be cancelled is freed, which waits for its callbacks. A daemon thread's processor may
        # still be looking at the logits of the others.
        if self._closed and not self._users and (self._cancel or not exiting.is_set()):
            try:
                pointer = self._owned.pop()
            except IndexError:
                return
            self._free(pointer)


class Resource:
    """Is closed by `close`, by the end of a `with` block, or when it is dropped."""

    _handle: Handle

    def close(self) -> None:
        """Any thread may call it, and more than once."""
        self._handle.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@atexit.register
def _close_all() -> None:
    # Python ends a thread that asks for the GIL during its shutdown, and C++ aborts if that unwinds through it.
    exiting.set()
    handles = [handle for reference in _live.valuerefs() if (handle := reference())]
    stop_all()
    for handle in handles:
        handle.close()
    deadline = time.monotonic() + _EXIT_PATIENCE_SECONDS
    while (stop_all() or any(handle._users for handle in handles)) and time.monotonic() < deadline:
        time.sleep(0.005)
