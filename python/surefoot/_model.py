"""A loaded model, and what needs only a model's files."""

import ctypes
import dataclasses
import os
from collections.abc import Callable, Iterable, Mapping
from ctypes import c_size_t, c_void_p
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypeVar, overload

from . import _library as c
from ._errors import IncompleteAnswer
from ._extraction import Documents, Extraction
from ._handle import Handle, Resource
from ._processor import LogitsProcessor
from ._relay import Relay, Stopped
from ._request import Request, Stream
from ._schema import schema_and_reader
from ._score import Score
from ._sequence import Sequence, Snapshot
from ._tool import Tool

T = TypeVar("T")
Json: TypeAlias = dict[str, Any]
Messages: TypeAlias = str | Iterable[Mapping[str, Any]]
Prompt: TypeAlias = str | list[str] | list[int] | list[list[int]]

_SPARE_SLOTS = 4  # as in the server
_EXTRACT_DEFAULTS = {"temperature": 0, "max_tokens": 4096}  # as in `surefoot run`


@dataclasses.dataclass(frozen=True)
class Progress:
    """`action` is such as "downloading" or "loading". The counts are bytes, and `total` is 0 if it is unknown."""

    action: str
    subject: str
    done: int
    total: int


def progress_callback(progress: Callable[[Progress], object] | None) -> Any:
    def on_progress(_user: int | None, pointer: Any) -> int:
        relay = Relay.current()
        if progress is not None:
            raw = pointer.contents
            report = Progress(c.decode(raw.action), c.decode(raw.subject), raw.done, raw.total)
            try:
                relay.ask(lambda: progress(report))
            except Stopped:
                return 1
        return relay.stopped

    return c.ProgressCallback(on_progress)


def load_options(
    kernels: str,
    threads: int | None,
    context: int | None,
    gpu_layers: int | None,
    progress: Callable[[Progress], object] | None,
) -> c.EngineOptions:
    """Those that a model of any kind takes."""
    if kernels not in ("auto", "stock"):
        raise ValueError(f'kernels must be "auto" or "stock", not {kernels!r}')
    return c.EngineOptions(
        size=ctypes.sizeof(c.EngineOptions),
        progress=progress_callback(progress),
        flags=(c.STOCK_KERNELS if kernels == "stock" else 0) | (c.NO_GPU if gpu_layers == 0 else 0),
        threads=0 if threads is None else c.whole_number("threads", threads, 1),
        context=0 if context is None else c.whole_number("context", context, 2),
        gpu_layers=0 if gpu_layers is None else c.whole_number("gpu_layers", gpu_layers, 0),
    )


def pull(model: c.StrPath, *, progress: Callable[[Progress], object] | None = None) -> Path:
    """The GGUF file for a model, which is downloaded or imported if the store lacks it."""
    name, callback, memory = c.encode_path(model), progress_callback(progress), c_void_p()
    Relay(lambda: c.pull(name, callback, None, memory)).run()
    return Path(os.fsdecode(c.take(memory)))


def _chat_body(messages: Messages, fields: Json) -> Json:
    if isinstance(messages, Mapping):
        raise TypeError("messages must be a str or a list of messages, not one message")
    body: Json = {"messages": [{"role": "user", "content": messages}] if isinstance(messages, str) else list(messages)}
    body |= fields
    for name in ("json_schema", "response_format"):
        if isinstance(fields.get(name), type):
            schema = schema_and_reader(fields[name])[0]
            body[name] = schema if name == "json_schema" else {"type": "json_schema", "json_schema": {"schema": schema}}
    if fields.get("tools"):
        body["tools"] = [
            {"type": "function", "function": Tool(tool).definition} if callable(tool) else tool
            for tool in fields["tools"]
        ]
    return body


def _refuse(fields: Json, method: str, *names: str) -> None:
    for name in names:
        if fields.get(name) is not None:
            raise TypeError(f"{method}() does not take {name}; chat() does")


def _adapter_list(adapters: Mapping[str, c.StrPath]) -> Any:
    if not isinstance(adapters, Mapping) or not all(name and "=" not in name for name in adapters):
        raise TypeError('adapters must be a dict of paths by names without "=", such as {"sql": "./lora"}')
    entries = [c.encode(f"{name}={os.fspath(path)}") for name, path in adapters.items()]
    return (ctypes.c_char_p * (len(entries) + 1))(*entries)


def _text_of(chunk: Json) -> str:
    return "".join(choice["delta"].get("content") or "" for choice in chunk["choices"])


class Model(Resource):
    """A GGUF file, a folder of safetensors, or OWNER/REPO[:QUANT] on Hugging Face, loaded. Threads may share it.

    The options are those of the command line, but `chat_template` is the Jinja text itself, and a request gets one of
    the `adapters` only by naming it as its `adapter`. The model is unloaded once it is closed, and its streams,
    sequences and agents are too.
    """

    def __init__(
        self,
        model: c.StrPath,
        *,
        draft: c.StrPath | None = None,
        draft_anyway: bool = False,
        speculate: Literal["auto", "off"] = "auto",
        kernels: Literal["auto", "stock"] = "auto",
        threads: int | None = None,
        context: int | None = None,
        cache_type: Literal["f16", "q8_0"] = "f16",
        parallel: int = 1,
        gpu_layers: int | None = None,
        chat_template: str | None = None,
        mmproj: c.StrPath | None = None,
        adapters: Mapping[str, c.StrPath] | None = None,
        progress: Callable[[Progress], object] | None = None,
    ) -> None:
        if speculate not in ("auto", "off"):
            raise ValueError(f'speculate must be "auto" or "off", not {speculate!r}')
        if cache_type not in ("f16", "q8_0"):
            raise ValueError(f'cache_type must be "f16" or "q8_0", not {cache_type!r}')
        options = load_options(kernels, threads, context, gpu_layers, progress)
        options.draft = None if draft is None else c.encode_path(draft)
        options.chat_template = None if chat_template is None else c.encode(chat_template)
        options.mmproj = None if mmproj is None else c.encode_path(mmproj)
        options.adapters = _adapter_list(adapters or {})
        options.flags |= (c.NO_SPECULATION if speculate == "off" else 0) | (c.DRAFT_ANYWAY if draft_anyway else 0)
        options.flags |= c.CACHE_Q8_0 if cache_type == "q8_0" else 0
        options.parallel = c.whole_number("parallel", parallel, 1)
        options.spare_slots = _SPARE_SLOTS
        name = c.encode_path(model)
        self._handle = Handle("model", c.engine_free).open(lambda out: c.engine_load(name, options, out))
        facts = self._handle.json(c.engine_describe)
        self.name: str = facts["model"]
        self.context: int = facts["context"]  # the most tokens in one request or sequence
        self.vocabulary_size: int = facts["vocabulary_size"]
        self.end_tokens: tuple[int, ...] = tuple(facts["end_tokens"])

    def __repr__(self) -> str:
        return f"surefoot.Model({self.name!r})"

    @overload
    def extract(
        self, output: type[T], messages: Messages, *, processor: LogitsProcessor | None = None, **fields: Any
    ) -> T: ...
    @overload
    def extract(
        self, output: Any, messages: Messages, *, processor: LogitsProcessor | None = None, **fields: Any
    ) -> Any: ...
    def extract(
        self, output: Any, messages: Messages, *, processor: LogitsProcessor | None = None, **fields: Any
    ) -> Any:
        """The answer as a value of `output`: a Pydantic model, another type that Pydantic knows, or a JSON Schema.

        It is greedy unless `temperature` says otherwise. An answer that was cut short raises IncompleteAnswer, and one
        that a validator of the type refuses raises pydantic.ValidationError.
        """
        _refuse(fields, "extract", "stream", "n", "stop", "tools", "json_schema", "field_details")
        schema, read = schema_and_reader(output)
        defaults = {"temperature": 0} if "max_completion_tokens" in fields else _EXTRACT_DEFAULTS
        body = _chat_body(messages, defaults | fields | {"json_schema": schema})
        response = Request(self._handle, c.request_chat, body, processor).finish()
        choice = response["choices"][0]
        text = choice["message"]["content"] or ""
        if choice["finish_reason"] != "stop":
            count = response["usage"]["completion_tokens"]
            cure = (
                "the model was caught in a loop; if the data really repeats, pass stop_loops=False"
                if choice.get("cut_reason") == "loop"
                else "raise max_tokens or the context, or bound the lengths of the strings and lists in the type"
            )
            raise IncompleteAnswer(f"the answer was cut short after {count} tokens; {cure}", text)
        return read(text)

    @overload
    def extract_documents(self, output: type[T], documents: Documents, **options: Any) -> Extraction[T]: ...
    @overload
    def extract_documents(self, output: Any, documents: Documents, **options: Any) -> Extraction[Any]: ...
    def extract_documents(self, output: Any, documents: Documents, **options: Any) -> Extraction[Any]:
        """An iterator with a record of `output`, or an error, for each document, in their order.

        `documents` is the path of a file or a folder, a list of paths, or a dict of texts by name. The `options` are
        those of `surefoot extract`, such as `system`, `quote`, `column` and `out`; docs/extract.md lists them.
        """
        return Extraction(self._handle, output, documents, options)

    @overload
    def chat(
        self, messages: Messages, *, stream: Literal[True], processor: LogitsProcessor | None = None, **fields: Any
    ) -> Stream[Json]: ...
    @overload
    def chat(
        self,
        messages: Messages,
        *,
        stream: Literal[False] = False,
        processor: LogitsProcessor | None = None,
        **fields: Any,
    ) -> Json: ...
    def chat(
        self, messages: Messages, *, stream: bool = False, processor: LogitsProcessor | None = None, **fields: Any
    ) -> Json | Stream[Json]:
        """A completion or its chunks, in OpenAI's shape. `fields` are the server's; a tool may be a function."""
        return self._generate(c.request_chat, _chat_body(messages, fields), stream, processor)

    @overload
    def complete(
        self, prompt: Prompt, *, stream: Literal[True], processor: LogitsProcessor | None = None, **fields: Any
    ) -> Stream[Json]: ...
    @overload
    def complete(
        self, prompt: Prompt, *, stream: Literal[False] = False, processor: LogitsProcessor | None = None, **fields: Any
    ) -> Json: ...
    def complete(
        self, prompt: Prompt, *, stream: bool = False, processor: LogitsProcessor | None = None, **fields: Any
    ) -> Json | Stream[Json]:
        """Continues a prompt with no chat template, as the server's /v1/completions does."""
        return self._generate(c.request_completion, {"prompt": prompt} | fields, stream, processor)

    def stream(self, messages: Messages, *, processor: LogitsProcessor | None = None, **fields: Any) -> Stream[str]:
        """The text of a chat reply, piece by piece."""
        _refuse(fields, "stream", "stream", "n")
        body = _chat_body(messages, fields) | {"stream": True}
        return Stream(Request(self._handle, c.request_chat, body, processor), _text_of)

    def score(self, text: str, *, adapter: str | None = None) -> Score:
        """The log-probabilities of a text of any length, read as it is, with no chat template."""
        found = self._score({"text": text, "adapter": adapter})
        tokens = [(token["token"], token["logprob"]) for token in found["tokens"]]
        return Score(found["logprob"], found["perplexity"], tokens)

    def probabilities(
        self, messages: Messages, choices: Iterable[str], *, adapter: str | None = None
    ) -> dict[str, float]:
        """How likely the reply is to begin with each of the choices, among them. They add up to one."""
        if isinstance(choices, str):
            raise TypeError("choices must be a list of texts, not one text")
        found = self._score(_chat_body(messages, {"choices": list(choices), "adapter": adapter}))
        return {each["choice"]: each["probability"] for each in found["choices"]}

    def sequence(self, content: str | Iterable[int] = (), **options: Any) -> Sequence:
        """A sequence that starts with `content`. `options` are a request's fields for sampling and constraints."""
        text = c.encode_json(options)
        handle = Handle("sequence", c.sequence_free).open(lambda out: self._handle.call(c.sequence_new, text, out))
        sequence = Sequence(handle)
        sequence.append(content)
        return sequence

    def resume(self, snapshot: Snapshot) -> Sequence:
        """A sequence that goes on as the frozen one would, without computing its tokens again."""

        def create(out: c_void_p) -> None:
            snapshot._handle.call(lambda frozen: self._handle.call(c.sequence_resume, frozen, out))

        return Sequence(Handle("sequence", c.sequence_free).open(create))

    def tokenize(self, text: str, *, controls: bool = False) -> list[int]:
        """Adds no BOS. The spelling of a control token becomes that token only with `controls`."""
        memory, count = c_void_p(), c_size_t()
        self._handle.call(c.engine_tokenize, c.encode(text), bool(controls), memory, count)
        return c.take_tokens(memory, count)

    def detokenize(self, tokens: Iterable[int]) -> str:
        """Control tokens are spelled out, and part of a character becomes U+FFFD."""
        memory, size = c_void_p(), c_size_t()
        self._handle.call(c.engine_detokenize, *c.encode_tokens(tokens), memory, size)
        return c.decode(c.take(memory, size.value))

    def _score(self, body: Json) -> Any:
        text, callback = c.encode_json(body), progress_callback(None)  # which ends the work after Ctrl-C
        return Relay(lambda: self._handle.json(c.engine_score, text, callback, None)).run()

    def _generate(
        self, start: Callable[..., bool], body: Json, stream: bool, processor: LogitsProcessor | None
    ) -> Json | Stream[Json]:
        request = Request(self._handle, start, body | {"stream": stream}, processor)
        return Stream(request, lambda chunk: chunk) if stream else request.finish()


@dataclasses.dataclass(frozen=True)
class Compat:
    """True if compatible. Otherwise `rule` is the first that failed, and `diagnostic` shows both sides' values."""

    compatible: bool
    rule: str
    diagnostic: str

    def __bool__(self) -> bool:
        return self.compatible


def _info_of(model: Model | c.StrPath) -> Handle:
    info = Handle("model", c.model_info_free)
    if isinstance(model, Model):
        return info.open(lambda out: model._handle.call(c.engine_model_info, out))
    path = c.encode_path(pull(model))
    return info.open(lambda out: c.model_info_open(path, out))


def compat(target: Model | c.StrPath, draft: Model | c.StrPath) -> Compat:
    """Whether `draft` can draft for `target`. Each is a loaded model or a model's name; no weights are read."""
    result = c.CompatResult(size=ctypes.sizeof(c.CompatResult))
    ours, theirs = _info_of(target), _info_of(draft)
    theirs.call(lambda other: ours.call(c.speculative_compat, other, result))
    return Compat(bool(result.compatible), c.decode(result.rule), c.decode(result.diagnostic))
