"""Generation one token at a time, and snapshots of it."""

from collections.abc import Callable, Iterable
from ctypes import c_int, c_int32, c_size_t, c_void_p
from typing import Any, Literal

from . import _library as c
from ._handle import Handle, Resource
from ._processor import LogitsProcessor, copy_tokens, process
from ._relay import Relay, Stopped

_FINISH_REASONS: dict[int, Literal["stop"] | None] = {0: None, 1: "stop"}


class Snapshot:
    """A sequence's tokens, options and cache at one moment. It comes from `Sequence.freeze` or `Snapshot.load`."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle

    @classmethod
    def load(cls, path: c.StrPath) -> "Snapshot":
        name = c.encode_path(path)
        return cls(Handle("snapshot", c.snapshot_free).open(lambda out: c.snapshot_load(name, out)))

    def save(self, path: c.StrPath) -> None:
        """Replaces the file in one step, or leaves it as it was."""
        self._handle.call(c.snapshot_save, c.encode_path(path))


class Sequence(Resource):
    """Tokens with a cache of their own. It comes from `Model.sequence` or `Model.resume`.

    Its output is what has been generated since the last append or change of options. The constraint, the stop strings
    and `max_tokens` apply to each output afresh.
    """

    def __init__(self, handle: Handle) -> None:
        self._handle = handle

    def set_options(self, **options: Any) -> None:
        """Replaces all of the options."""
        text = c.encode_json(options)
        Relay(lambda: self._handle.call(c.sequence_set_options, text), self._handle.cancel).run()

    def append(self, content: str | Iterable[int]) -> None:
        """Appends tokens or text. In text, the spelling of a control token is that token."""
        if isinstance(content, str):
            self._handle.call(c.sequence_append_text, c.encode(content))
        else:
            self._handle.call(c.sequence_append_tokens, *c.encode_tokens(content))

    def truncate(self, length: int) -> None:
        """Keeps the first `length` tokens."""
        self._handle.call(c.sequence_truncate, c.whole_number("length", length, 0))

    def generate_next_token(self) -> int:
        """Appends one token, and returns it."""
        token = c_int32()
        self._compute(c.sequence_generate, token)
        return token.value

    def generate_next_token_with(self, processor: LogitsProcessor) -> int:
        """The same, with one call of the processor on this thread. If that raises, the sequence stays as it was."""

        def on_logits(_user: int | None, address: int, size: int, tokens: int | None, count: int) -> int:
            token_bytes = copy_tokens(tokens, count)
            try:
                Relay.current().ask(lambda: process(processor, address, size, token_bytes))
            except Stopped:
                return 1
            return 0

        token = c_int32()
        self._compute(c.sequence_generate_with, c.ProcessorCallback(on_logits), None, token)
        return token.value

    def freeze(self) -> Snapshot:
        """The sequence stays usable."""
        snapshot = Handle("snapshot", c.snapshot_free)
        self._compute(lambda sequence: snapshot.call(lambda out: c.sequence_freeze(sequence, out)))
        return Snapshot(snapshot)

    def __len__(self) -> int:
        count = c_size_t()
        self._handle.call(c.sequence_tokens, None, count)
        return count.value

    @property
    def tokens(self) -> list[int]:
        """All of them, appended and generated."""
        memory, count = c_void_p(), c_size_t()
        self._handle.call(c.sequence_tokens, memory, count)
        return c.take_tokens(memory, count)

    @property
    def output(self) -> str:
        """The output's text, without its end token, its stop string or an unfinished character."""
        memory, size = c_void_p(), c_size_t()
        self._handle.call(c.sequence_output, memory, size)
        return c.decode(c.take(memory, size.value))

    @property
    def finish_reason(self) -> Literal["stop", "length"] | None:
        """None while the output can go on. With "stop" it is complete, and satisfies its constraint."""
        finish = c_int()
        self._handle.call(c.sequence_finish, finish)
        return _FINISH_REASONS.get(finish.value, "length")

    def _compute(self, function: Callable[..., bool], *arguments: object) -> None:
        """Prefills, and then calls `function`. Both may call back, if only to log, so they need a worker."""

        def work(sequence: c_void_p) -> None:
            relay = Relay.current()
            while not relay.stopped and not c.sequence_prefill(sequence, c.POLL_MS):
                pass
            if not relay.stopped:
                function(sequence, *arguments)

        Relay(lambda: self._handle.call(work), self._handle.cancel).run()
