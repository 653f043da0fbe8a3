"""What the tests of the Anthropic and Ollama APIs share: a task for each kind of reply, and strict validation."""

import contextlib
import json

from pydantic import BaseModel, ConfigDict, TypeAdapter

CAPITAL = "What is the capital of France? Answer in one sentence."
ADA = "Extract the person: Her name is Ada, and she is 36 years old."
WEATHER = "What is the weather in Paris?"
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOL = {"name": "get_weather", "description": "Get the weather in a city."}
# No answer can have three different items from two, which only the validator knows.
LETTER = {"type": "string", "pattern": "^[ab]$"}
CODES = {"type": "array", "items": LETTER, "uniqueItems": True, "minItems": 3, "maxItems": 3}
IMPOSSIBLE = {"type": "object", "properties": {"codes": CODES}, "required": ["codes"], "additionalProperties": False}


class Person(BaseModel):
    model_config = ConfigDict(extra="forbid")
    name: str
    age: int


def strictly(kind, value):
    """The SDKs themselves convert what they can, and Anthropic's checks nothing."""
    return TypeAdapter(kind).validate_json(json.dumps(value), strict=True)


def exchange(server, path, body, headers=None):
    """The status, the headers and the text of a response."""
    with contextlib.closing(server.send(path, body, headers)) as connection:
        response = connection.getresponse()
        return response.status, response.headers, response.read().decode()


def ignored(server, path, body):
    """The fields that the response to a good request names as ignored."""
    status, headers, text = exchange(server, path, body)
    assert status == 200, text
    return set(filter(None, headers.get("X-Surefoot-Ignored", "").split(", ")))
