"""Shows a logits processor the engine's own memory as a NumPy array, and takes it back afterwards."""

import ctypes
import gc
import traceback
import weakref
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from ._errors import Error

Logits: TypeAlias = npt.NDArray[np.float32]
Tokens: TypeAlias = npt.NDArray[np.int32]
LogitsProcessor: TypeAlias = Callable[[Logits, Tokens], Logits | None]


class _Loan:
    """The engine's logits. Every array that shows them keeps this object alive, so one that was kept can be noticed."""

    def __init__(self, address: int, size: int) -> None:
        self.__array_interface__ = {"version": 3, "shape": (size,), "typestr": "=f4", "data": (address, False)}


def _recall(view: "weakref.ref[Logits]") -> None:
    if (kept := view()) is not None:
        # Unpickling in place is the one way to give an array other memory.
        state: Any = kept.__reduce__()[2]
        kept.__setstate__(state)


def _apply(processor: LogitsProcessor, logits: Logits, tokens: Tokens) -> None:
    result = processor(logits, tokens)
    if result is None or result is logits:
        return
    if np.shape(result) != logits.shape:
        raise TypeError("a logits processor must change the logits in place, or return an array of their shape")
    logits[:] = result


def process(processor: LogitsProcessor, address: int, size: int, token_bytes: bytes) -> None:
    """Afterwards nothing in Python points at `address`, or else this raises."""
    loan = _Loan(address, size)
    # A slice refers to the first array of its line. This is the second, so it can be given other memory by itself.
    logits: Logits = np.asarray(loan)[:]
    lent, view = weakref.ref(loan), weakref.ref(logits)
    del loan
    try:
        _apply(processor, logits, np.frombuffer(token_bytes, np.int32))
    except BaseException as error:
        _recall(view)
        if lent():
            traceback.clear_frames(error.__traceback__)
        raise
    del logits
    _recall(view)
    if lent():
        gc.collect()
    if lent():
        raise Error(
            "a logits processor kept a slice or a view of the logits, whose memory is the engine's again; "
            "do not read it, and keep a .copy() instead",
            "callback_failed",
        )


def copy_tokens(address: int | None, count: int) -> bytes:
    return ctypes.string_at(address, count * ctypes.sizeof(ctypes.c_int32)) if address else b""
