"""surefoot.h in ctypes, and the conversions at that boundary. ctypes releases the GIL during every call."""

import array
import ctypes
import json
import operator
import os
import sys
from collections.abc import Callable, Iterable
from ctypes import CFUNCTYPE, POINTER, c_char, c_char_p, c_int, c_int32, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any

import pydantic_core

from ._errors import Error

TIMED_OUT = 16
NO_SPECULATION, STOCK_KERNELS, DRAFT_ANYWAY, NO_GPU, CACHE_Q8_0 = 1, 2, 4, 8, 16
TRUNCATE, NORMALIZE = 1, 2
# Python handles a signal only between calls, so no call on the caller's thread waits longer than this.
POLL_MS = 100

StrPath = str | os.PathLike[str]


class Progress(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("action", c_char_p),
        ("subject", c_char_p),
        ("done", c_uint64),
        ("total", c_uint64),
    ]


LogCallback = CFUNCTYPE(None, c_void_p, c_int, c_char_p)
ProgressCallback = CFUNCTYPE(c_int, c_void_p, POINTER(Progress))
ProcessorCallback = CFUNCTYPE(c_int, c_void_p, c_void_p, c_size_t, c_void_p, c_size_t)
AgentCallback = CFUNCTYPE(c_int, c_void_p, c_char_p, c_void_p)


class EngineOptions(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("draft", c_char_p),
        ("chat_template", c_char_p),
        ("progress", ProgressCallback),
        ("progress_user", c_void_p),
        *((name, c_uint32) for name in ("flags", "threads", "context", "parallel", "spare_slots", "gpu_layers")),
        ("mmproj", c_char_p),
        ("adapters", POINTER(c_char_p)),
    ]


class RequestOptions(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("processor", ProcessorCallback), ("processor_user", c_void_p)]


class EmbedOptions(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("progress", ProgressCallback),
        ("progress_user", c_void_p),
        ("flags", c_uint32),
        ("dimensions", c_uint32),
    ]


class CompatResult(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("compatible", c_int), ("rule", c_char * 36), ("diagnostic", c_char * 512)]


_name = "libsurefoot.dylib" if sys.platform == "darwin" else "libsurefoot.so"
path = os.path.abspath(os.environ.get("SUREFOOT_LIBRARY") or Path(__file__).with_name(_name))
try:
    _library = ctypes.CDLL(path)
except OSError as error:
    raise ImportError(f"{error}; install surefoot with pip, or set SUREFOOT_LIBRARY to a built {_name}") from None


def _bind(name: str, result: Any, *parameters: Any) -> Any:
    function = _library["surefoot_" + name]
    function.restype = result
    function.argtypes = parameters
    return function


version: str = _bind("version", c_char_p)().decode()
_status_name = _bind("status_name", c_char_p, c_int)
_last_error = _bind("last_error", c_char_p)
_last_error_param = _bind("last_error_param", c_char_p)
_free = _bind("free", None, c_void_p)


def _succeeded(status: int, _function: object, _arguments: object) -> bool:
    if status not in (0, TIMED_OUT):
        raise Error(decode(_last_error()), decode(_status_name(status)), decode(_last_error_param()) or None)
    return status == 0


def _checked(name: str, *parameters: Any) -> Callable[..., bool]:
    """The function raises Error for a failure, and returns False if it timed out."""
    function = _bind(name, c_int, *parameters)
    function.errcheck = _succeeded
    checked: Callable[..., bool] = function
    return checked


def _void(name: str) -> Callable[[c_void_p], None]:
    function: Callable[[c_void_p], None] = _bind(name, None, c_void_p)
    return function


_handle = c_void_p
_out = POINTER(c_void_p)
_size = POINTER(c_size_t)

set_log_callback = _checked("set_log_callback", LogCallback, c_void_p)
pull = _checked("pull", c_char_p, ProgressCallback, c_void_p, _out)

engine_load = _checked("engine_load", c_char_p, POINTER(EngineOptions), _out)
engine_free = _void("engine_free")
engine_describe = _checked("engine_describe", _handle, _out)
engine_tokenize = _checked("engine_tokenize", _handle, c_char_p, c_int, _out, _size)
engine_detokenize = _checked("engine_detokenize", _handle, c_void_p, c_size_t, _out, _size)
engine_score = _checked("engine_score", _handle, c_char_p, ProgressCallback, c_void_p, _out)
engine_model_info = _checked("engine_model_info", _handle, _out)

request_chat = _checked("request_chat", _handle, c_char_p, POINTER(RequestOptions), _out)
request_completion = _checked("request_completion", _handle, c_char_p, POINTER(RequestOptions), _out)
request_next = _checked("request_next", _handle, c_int32, _out)
request_response = _checked("request_response", _handle, c_int32, _out)
request_cancel = _void("request_cancel")
request_free = _void("request_free")

extraction_new = _checked("extraction_new", _handle, c_char_p, _out)
extraction_add_path = _checked("extraction_add_path", _handle, c_char_p)
extraction_add_text = _checked("extraction_add_text", _handle, c_char_p, c_char_p)
extraction_next = _checked("extraction_next", _handle, c_int32, _out)
extraction_free = _void("extraction_free")

embedder_load = _checked("embedder_load", c_char_p, POINTER(EngineOptions), _out)
embedder_free = _void("embedder_free")
embedder_describe = _checked("embedder_describe", _handle, _out)
embedder_embed = _checked("embedder_embed", _handle, POINTER(c_char_p), c_size_t, POINTER(EmbedOptions), _out, _size)
embedder_rerank = _checked(
    "embedder_rerank", _handle, c_char_p, POINTER(c_char_p), c_size_t, POINTER(EmbedOptions), _out
)

sequence_new = _checked("sequence_new", _handle, c_char_p, _out)
sequence_free = _void("sequence_free")
sequence_set_options = _checked("sequence_set_options", _handle, c_char_p)
sequence_append_text = _checked("sequence_append_text", _handle, c_char_p)
sequence_append_tokens = _checked("sequence_append_tokens", _handle, c_void_p, c_size_t)
sequence_truncate = _checked("sequence_truncate", _handle, c_size_t)
sequence_prefill = _checked("sequence_prefill", _handle, c_int32)
sequence_generate = _checked("sequence_generate_next_token", _handle, POINTER(c_int32))
sequence_generate_with = _checked(
    "sequence_generate_next_token_with", _handle, ProcessorCallback, c_void_p, POINTER(c_int32)
)
sequence_tokens = _checked("sequence_tokens", _handle, _out, _size)
sequence_output = _checked("sequence_output", _handle, _out, _size)
sequence_finish = _checked("sequence_finish", _handle, POINTER(c_int))
sequence_freeze = _checked("sequence_freeze", _handle, _out)
sequence_resume = _checked("sequence_resume", _handle, _handle, _out)
snapshot_save = _checked("snapshot_save", _handle, c_char_p)
snapshot_load = _checked("snapshot_load", c_char_p, _out)
snapshot_free = _void("snapshot_free")

model_info_open = _checked("model_info_open", c_char_p, _out)
model_info_free = _void("model_info_free")
speculative_compat = _checked("speculative_compat", _handle, _handle, POINTER(CompatResult))

schema_new = _checked("schema_new", c_char_p, _out)
schema_free = _void("schema_free")
schema_describe = _checked("schema_describe", _handle, _out)
schema_check = _checked("schema_check", _handle, c_char_p, _out)

answer_set = _checked("answer_set", _handle, c_char_p)
agent_new = _checked("agent_new", _handle, c_char_p, _out)
agent_add_tool = _checked("agent_add_tool", _handle, c_char_p, AgentCallback, c_void_p)
agent_set_hook = _checked("agent_set_hook", _handle, AgentCallback, c_void_p)
agent_run = _checked("agent_run", _handle, c_char_p, _out)
agent_accept_changes = _checked("agent_accept_changes", _handle, _out)
agent_discard_changes = _checked("agent_discard_changes", _handle)
agent_cancel = _void("agent_cancel")
agent_free = _void("agent_free")


def decode(text: bytes) -> str:
    return text.decode(errors="replace")


def encode(text: str) -> bytes:
    if not isinstance(text, str):
        raise TypeError(f"expected a str, not {type(text).__name__}")
    if "\0" in text:
        raise ValueError("the text cannot hold a NUL character")
    return text.encode()


def encode_path(name: StrPath) -> bytes:
    return encode(os.fspath(name))


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        return value.tolist()
    return pydantic_core.to_jsonable_python(value, by_alias=True)


def encode_json(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, allow_nan=False, default=_plain).encode()


def encode_tokens(tokens: Iterable[int]) -> tuple[bytes, int]:
    if isinstance(tokens, bytes | bytearray):
        raise TypeError("expected token ids, not bytes")
    packed = array.array("i", list(tokens))
    return packed.tobytes(), len(packed)


def whole_number(name: str, value: int, least: int) -> int:
    """ctypes would wrap a number that does not fit its field."""
    if not least <= operator.index(value) < 2**31:
        raise ValueError(f"{name} must be from {least} to {2**31 - 1}, not {value}")
    return operator.index(value)


def take(memory: c_void_p, size: int = -1) -> bytes:
    """Copies what the library handed out, by default up to its zero byte, and frees it."""
    try:
        return ctypes.string_at(memory, size) if memory else b""
    finally:
        _free(memory)


def take_json(memory: c_void_p) -> Any:
    return json.loads(take(memory)) if memory else None


def take_tokens(memory: c_void_p, count: c_size_t) -> list[int]:
    return array.array("i", take(memory, count.value * ctypes.sizeof(c_int32))).tolist()
