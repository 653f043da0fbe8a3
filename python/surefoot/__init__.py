"""Structured output, tool calls and agents from a local language model.

model = surefoot.Model("HuggingFaceTB/SmolLM2-1.7B-Instruct")
booking = model.extract(Booking, "Maria Santos stays 3 nights in Lisbon.")
"""

from . import _log
from ._agent import Agent, Outcome
from ._embedder import Embedder, Ranked
from ._errors import Error, IncompleteAnswer, ToolError
from ._extraction import Evidence, Extracted, Extraction
from ._image import image
from ._library import version as _version
from ._model import Compat, Model, Progress, compat, pull
from ._processor import Logits, LogitsProcessor, Tokens
from ._request import Stream
from ._schema import Schema, Violation
from ._score import Score
from ._sequence import Sequence, Snapshot

__all__ = [
    "Agent",
    "Compat",
    "Embedder",
    "Error",
    "Evidence",
    "Extracted",
    "Extraction",
    "IncompleteAnswer",
    "Logits",
    "LogitsProcessor",
    "Model",
    "Outcome",
    "Progress",
    "Ranked",
    "Schema",
    "Score",
    "Sequence",
    "Snapshot",
    "Stream",
    "Tokens",
    "ToolError",
    "Violation",
    "compat",
    "image",
    "pull",
]
__version__: str = _version

_log.connect()
