"""Runs a call into the library on a worker thread, and its callbacks on the thread that waits for it.

ctypes prints and drops an exception that leaves a callback, and on the main thread KeyboardInterrupt can come before
the callback's first `try`. Signals never reach a worker. So the caller stays in Python, where Ctrl-C works, and the
user's functions run with the caller's thread and context, and with no C++ frame beneath them.
"""

import ctypes
import os
import queue
import threading
import time
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from ._errors import Error
from ._library import POLL_MS

T = TypeVar("T")

_Job = Callable[[], Callable[[], None]]  # returns what announces its end
_idle_workers: list[queue.SimpleQueue[_Job]] = []
_running: set["Relay[Any]"] = set()
_local = threading.local()
exiting = threading.Event()

os.register_at_fork(after_in_child=_idle_workers.clear)
os.register_at_fork(after_in_child=_running.clear)


class Stopped(Exception):
    """The caller no longer answers."""


def stop_if_exiting() -> None:
    """Ends a daemon thread without a traceback, as the interpreter is about to."""
    if exiting.is_set() and threading.current_thread() is not threading.main_thread():
        raise SystemExit


def adopt_engine_thread() -> None:
    """Calls from this thread stay on it, so that the library can refuse those that would wait for it."""
    if not hasattr(_local, "direct"):
        _local.direct = True
        # Python builds a foreign thread's state for each callback, and drops it with its last claim. This claim is
        # never given back, which costs some 20 KB for each engine.
        ctypes.pythonapi.PyGILState_Ensure()


def _work(jobs: queue.SimpleQueue[_Job]) -> None:
    while True:
        announce = jobs.get()()
        _idle_workers.append(jobs)
        announce()
        del announce


def _submit(job: _Job) -> None:
    # Workers are kept, because each thread that computes gets its own team of threads.
    try:
        jobs = _idle_workers.pop()
    except IndexError:
        jobs = queue.SimpleQueue()
        threading.Thread(target=_work, args=(jobs,), name="surefoot", daemon=True).start()
    jobs.put(job)


class Relay(Generic[T]):
    """One call. After an exception, `cancel` is repeated until the call has ended; without it, it is left to end."""

    def __init__(self, action: Callable[[], T], cancel: Callable[[], object] | None = None) -> None:
        self.stopped = False
        self._action: Callable[[], T] | None = action
        self._cancel = cancel
        self._direct: bool = getattr(_local, "direct", False)
        self._questions: queue.SimpleQueue[Callable[[], Any] | None] = queue.SimpleQueue()  # None at the end
        self._answers: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._result: list[T] = []
        self._errors: list[BaseException] = []  # the first counts

    @staticmethod
    def current() -> "Relay[Any]":
        """The call that this callback belongs to."""
        relay: Relay[Any] = _local.relay
        return relay

    def ask(self, question: Callable[[], Any]) -> Any:
        """In a callback: has the caller run `question`. Raises Stopped if that raised, or the caller has left."""
        if self._direct and not self.stopped:
            try:
                return question()
            except BaseException as error:
                self._errors.append(error)
                self.stopped = True
        if not self.stopped:
            self._questions.put(question)
            answer = self._answers.get()
            if not self.stopped:
                return answer
        raise Stopped

    def run(self) -> T:
        if exiting.is_set():
            stop_if_exiting()
            raise Error("the interpreter is shutting down", "wrong_order")
        if self._direct:
            self._perform()
        else:
            self._wait()
        stop_if_exiting()
        if self._errors:
            del self._errors[1:]
            raise self._errors.pop()
        return self._result.pop()

    def stop(self) -> None:
        if self._cancel:
            self._cancel()
        self.stopped = True
        self._answers.put(None)

    def _perform(self) -> Callable[[], None]:
        outer = getattr(_local, "relay", None)
        _local.relay = self
        _running.add(self)
        try:
            if self._action and not self.stopped and not exiting.is_set():
                self._result.append(self._action())
        except BaseException as error:
            self._errors.append(error)
        self._action = None
        _local.relay = outer
        _running.discard(self)
        return lambda: self._questions.put(None)

    def _wait(self) -> None:
        try:
            _submit(self._perform)
            while True:
                try:
                    question = self._questions.get(timeout=POLL_MS / 1000)
                except queue.Empty:
                    continue
                if question is None:
                    break
                self._answers.put(question())
        except BaseException:
            self.stop()
            while self._cancel and self in _running:
                time.sleep(0.005)
                self._cancel()
            self._errors.clear()
            raise


def stop_all() -> bool:
    """Returns whether any call is still under way."""
    for relay in list(_running):
        relay.stop()
    return bool(_running)
