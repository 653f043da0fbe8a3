"""A loaded embedding or reranking model."""

import array
import ctypes
import dataclasses
import math
from collections.abc import Callable, Iterable
from ctypes import c_char_p, c_size_t, c_void_p
from typing import Any, Literal, overload

from . import _library as c
from ._handle import Handle, Resource
from ._model import Progress, load_options, progress_callback
from ._relay import Relay


@dataclasses.dataclass(frozen=True)
class Ranked:
    """A document's place in the list that was given, and the model's raw output for it."""

    index: int
    document: str
    logit: float

    @property
    def score(self) -> float:
        """The logit's sigmoid, from 0 to 1."""
        return math.exp(min(self.logit, 0)) / (1 + math.exp(-abs(self.logit)))


def _c_texts(texts: list[str]) -> Any:
    return (c_char_p * len(texts))(*map(c.encode, texts))


def _take_floats(memory: c_void_p, count: int) -> "array.array[float]":
    return array.array("f", c.take(memory, count * ctypes.sizeof(ctypes.c_float)))


class Embedder(Resource):
    """An embedding model or a reranker, named as for Model. Threads may share it, and then share its batches."""

    def __init__(
        self,
        model: c.StrPath,
        *,
        kernels: Literal["auto", "stock"] = "auto",
        threads: int | None = None,
        context: int | None = None,
        gpu_layers: int | None = None,
        progress: Callable[[Progress], object] | None = None,
    ) -> None:
        name, options = c.encode_path(model), load_options(kernels, threads, context, gpu_layers, progress)
        self._handle = Handle("embedder", c.embedder_free).open(lambda out: c.embedder_load(name, options, out))
        facts = self._handle.json(c.embedder_describe)
        self.name: str = facts["model"]
        self.kind: Literal["embedding", "reranking"] = facts["kind"]
        self.dimensions: int = facts["dimensions"]
        self.context: int = facts["context"]  # the most tokens in one input

    def __repr__(self) -> str:
        return f"surefoot.Embedder({self.name!r})"

    @overload
    def embed(  # type: ignore[overload-overlap]
        self, texts: str, *, truncate: bool = False, normalize: bool = False, dimensions: int | None = None
    ) -> list[float]: ...
    @overload
    def embed(
        self, texts: Iterable[str], *, truncate: bool = False, normalize: bool = False, dimensions: int | None = None
    ) -> list[list[float]]: ...
    def embed(
        self, texts: Iterable[str], *, truncate: bool = False, normalize: bool = False, dimensions: int | None = None
    ) -> list[float] | list[list[float]]:
        """The vector of one text, or of each of many. One that is too long raises Error, unless `truncate` is set.

        `normalize` scales them to length one even if the model does not. `dimensions` keeps the first so many.
        """
        listed = [texts] if isinstance(texts, str) else list(texts)
        options = self._options(truncate)
        options.flags |= c.NORMALIZE if normalize else 0
        options.dimensions = 0 if dimensions is None else c.whole_number("dimensions", dimensions, 1)
        memory, width = c_void_p(), c_size_t()
        self._run(c.embedder_embed, _c_texts(listed), len(listed), options, memory, width)
        values = _take_floats(memory, len(listed) * width.value)
        vectors = [values[at : at + width.value].tolist() for at in range(0, len(values), width.value)]
        return vectors[0] if isinstance(texts, str) else vectors

    def rerank(
        self, query: str, documents: Iterable[str], *, top_n: int | None = None, truncate: bool = False
    ) -> list[Ranked]:
        """The documents, the most relevant first."""
        if isinstance(documents, str):
            raise TypeError("documents must be a list of texts, not one text")
        listed, memory = list(documents), c_void_p()
        count = len(listed) if top_n is None else c.whole_number("top_n", top_n, 1)
        self._run(c.embedder_rerank, c.encode(query), _c_texts(listed), len(listed), self._options(truncate), memory)
        ranked = map(Ranked, range(len(listed)), listed, _take_floats(memory, len(listed)))
        return sorted(ranked, key=lambda each: -each.logit)[:count]

    @staticmethod
    def _options(truncate: bool) -> c.EmbedOptions:
        # The callback ends the work after Ctrl-C.
        size = ctypes.sizeof(c.EmbedOptions)
        return c.EmbedOptions(size=size, progress=progress_callback(None), flags=c.TRUNCATE if truncate else 0)

    def _run(self, function: Callable[..., bool], *arguments: object) -> None:
        Relay(lambda: self._handle.call(function, *arguments)).run()
