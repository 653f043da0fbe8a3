"""What transformers and PEFT gave, as reference/record.py noted it."""

import json
from pathlib import Path

FOLDER = Path(__file__).parent / "reference"
ANSWERS = json.loads((FOLDER / "answers.json").read_text())


def agrees(text, tokens, near_tie):
    """Whether the text has the reference's tokens, until one that led by less than `near_tie` nats."""
    for piece, lead in tokens:
        if piece in ("<|im_end|>", "<end_of_utterance>") and not text:
            return True
        if not text.startswith(piece):
            return lead < near_tie
        text = text.removeprefix(piece)
    return True
