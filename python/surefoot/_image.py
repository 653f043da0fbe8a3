"""Pictures in messages."""

import base64
from pathlib import Path
from typing import Any

from ._library import StrPath


def image(source: StrPath | bytes) -> dict[str, Any]:
    """A part of a message's content, from the path or the bytes of a PNG, JPEG, WebP or GIF file."""
    data = source if isinstance(source, bytes) else Path(source).read_bytes()
    return {"type": "image_url", "image_url": {"url": "data:image/*;base64," + base64.b64encode(data).decode()}}
