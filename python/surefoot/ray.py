"""A stage for Ray Data that extracts a record from each row. It needs the extra `ray`.

dataset.map_batches(surefoot.ray.Extract, fn_constructor_args=(MODEL, Invoice), num_cpus=8, batch_size=32, ...)
"""

import json
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow  # type: ignore[import-untyped]
import ray

from . import _library as c
from ._extraction import Extraction, _record_in
from ._model import Model

__all__ = ["Extract"]

_ADDED = ("record", "fields", "error")


class Extract:
    """Keeps a batch's columns and adds three of text: `record` and `fields` in JSON, or else `error`.

    Each of Ray's actors loads `model` once, with `model_options`, on the CPUs that Ray gave it. `column` holds texts,
    or the bytes of files. `output` and the other options are those of `Model.extract_documents`.
    """

    def __init__(
        self,
        model: c.StrPath,
        output: Any,
        *,
        column: str = "text",
        model_options: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        for name in ("out", "format", "id_column"):
            if name in options:
                raise TypeError(f"Extract does not take {name}, since Ray reads and writes the rows")
        defaults: dict[str, Any] = {"parallel": 4}
        context: Any = ray.get_runtime_context() if ray.is_initialized() else None
        if context and context.get_actor_id():
            defaults["threads"] = max(1, int(context.get_assigned_resources().get("CPU", 1)))
        self._model = Model(model, **defaults | dict(model_options or {}))
        self._output, self._column, self._options = output, column, options
        self._model.extract_documents(output, {}, **options).close()  # a mistake shows now, and not in every batch

    def __call__(self, batch: Any) -> Any:
        """Takes a batch in any of Ray's formats, and returns the same format."""
        names = list(batch.column_names if isinstance(batch, pyarrow.Table) else batch.keys())
        if self._column not in names:
            raise KeyError(f"there is no column {self._column!r} among {names}; name the documents' with column=")
        if taken := [name for name in _ADDED if name in names]:
            raise ValueError(f"the columns {taken} would be overwritten; rename them first")
        documents = pyarrow.array(batch[self._column], from_pandas=True).to_pylist()
        rows = self._rows_for(documents)
        # With a type, or a batch without errors would have another schema than one with them.
        added = {name: pyarrow.array([row.get(name) for row in rows], pyarrow.string()) for name in _ADDED}
        if isinstance(batch, Mapping):
            return {**batch, **added}
        if not isinstance(batch, pyarrow.Table):
            return batch.assign(**{name: cells.to_pylist() for name, cells in added.items()}).astype(
                dict.fromkeys(_ADDED, "string")
            )
        for name, cells in added.items():
            batch = batch.append_column(name, cells)
        return batch

    def _rows_for(self, documents: list[Any]) -> list[dict[str, str]]:
        if all(isinstance(document, str | None) for document in documents):
            return self._extract({str(index): text or "" for index, text in enumerate(documents)})
        if not all(isinstance(document, bytes | None) for document in documents):
            raise TypeError(f"the column {self._column!r} must hold texts or bytes")
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder, str(index)) for index in range(len(documents))]
            for file, content in zip(files, documents, strict=True):
                file.write_bytes(content or b"")
            return self._extract(files)

    def _extract(self, documents: dict[str, str] | list[Path]) -> list[dict[str, str]]:
        with self._model.extract_documents(self._output, documents, **self._options) as extraction:
            return [_row_of(extraction, isinstance(documents, list)) for _ in documents]


def _row_of(extraction: Extraction[Any], from_file: bool) -> dict[str, str]:
    line = extraction._next_line()
    outcome = extraction._outcome_of(line)
    if outcome.error is None:
        return {"record": _record_in(line), "fields": json.dumps(json.loads(line)["fields"], ensure_ascii=False)}
    return {"error": str(outcome.error).replace(outcome.source, "the document") if from_file else str(outcome.error)}
