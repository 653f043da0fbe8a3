"""Sends the library's log to the logger "surefoot"."""

import atexit
import contextlib
import logging

from . import _library as c
from ._errors import Error

_logger = logging.getLogger("surefoot")
_LEVELS = {0: logging.DEBUG, 1: logging.INFO}


def _on_line(_user: int | None, level: int, line: bytes) -> None:
    _logger.log(_LEVELS.get(level, logging.WARNING), "%s", c.decode(line))


_callback = c.LogCallback(_on_line)


def _disconnect() -> None:
    with contextlib.suppress(Error):  # in a child of fork()
        c.set_log_callback(c.LogCallback(), None)


def connect() -> None:
    c.set_log_callback(_callback, None)
    atexit.register(_disconnect)
